# shellcheck shell=sh
# A scripted model for tests. regress/server/model.py describes the script and the options:
#
#	model <<-'END'
#		run echo hello >greeting
#		think Both files matter.
#		+ call read_file {"target_file":"greeting"}
#		+ call list_dir {"target_directory":"."}
#		say Done.
#	END
#	atf_check -o 'inline:Done.\n' kigi -p task --yolo
#	atf_check -o match:hello cat "$MODEL/result.2"

MODEL_KEY=dummy-model-key
# shellcheck disable=SC2034 # for tests that run on each
PROTOCOLS='chat_completions responses messages'

# Starts a server on the script on standard input. Sets MODEL_URL, and MODEL to the directory of
# its records. The server ends with the test.
# usage: model_serve [OPTION...]
model_serve() {
	MODEL=$(mktemp -d "$TOP/model.XXXXXX")
	MODEL_URL=$("$KIGI_SOURCE/regress/server/model.py" "$MODEL" --key "$MODEL_KEY" "$@") ||
	    atf_fail "the model server did not start"
}

# Starts a server and makes it the default model, "scripted", in place of any earlier one. The rest
# of the configuration stays. Settings given to configure straight afterwards are the model's.
# usage: model [PROTOCOL [OPTION...]]
# shellcheck disable=SC2120 # the arguments are optional
model() {
	model_protocol=${1:-chat_completions}
	[ $# = 0 ] || shift
	model_serve "$@"
	touch "$HOME/.kigi/config.toml"
	awk '/^\[/ { old = /^\[(models|model\.scripted)\]/ } !old' "$HOME/.kigi/config.toml" \
	    >"$MODEL/config"
	cat "$MODEL/config" - >"$HOME/.kigi/config.toml" <<-EOF
		[models]
		default = "scripted"
		[model.scripted]
		model = "scripted"
		base_url = "$MODEL_URL"
		api_key = "$MODEL_KEY"
		api_backend = "$model_protocol"
	EOF
}

# Each prints the Nth of its kind that the server saw, the first by default.
model_result() { cat "$MODEL/result.${1:-1}"; }
model_request() { cat "$MODEL/${1:-1}.json"; }
model_headers() { cat "$MODEL/${1:-1}.head"; }
# The conversation of the Nth request, as "ROLE: TEXT" whatever the protocol.
model_text() { cat "$MODEL/${1:-1}.text"; }

# Prints the number of inference requests so far.
model_count() {
	find "$MODEL" -name '[0-9]*.json' | wc -l
}

# Has the model do its script, which must end well. What kigi complains of is left in $TOP/errors.
# usage: work [FLAG...]
work() { atf_check -o ignore -e "save:$TOP/errors" kigi -p task --yolo "$@"; }

# Each checks the Nth tool result, or the conversation of the Nth request.
# usage: result_has N PATTERN (an extended regular expression)
result_has() { atf_check -o "match:$2" cat "$MODEL/result.$1"; }
result_lacks() { atf_check -o "not-match:$2" cat "$MODEL/result.$1"; }
request_has() { atf_check -o "match:$2" cat "$MODEL/$1.text"; }
request_lacks() { atf_check -o "not-match:$2" cat "$MODEL/$1.text"; }

# Checks that a jq expression is true of the Nth request.
# usage: request_is N EXPRESSION
request_is() {
	jq -e "$2" "$MODEL/$1.json" >/dev/null || atf_fail "not true of request $1: $2"
}
