# shellcheck shell=sh
# What the tests of hooks share.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# shellcheck disable=SC2034 # for the tests
MINE=../.kigi/hooks

# Writes a file with one hook. FIELDS is JSON with more of the handler's fields.
# usage: hook FILE EVENT COMMAND [FIELDS]
hook() {
	mkdir -p "$(dirname "$1")"
	jq -n --arg event "$2" --arg command "$3" --argjson more "${4:-null}" \
	    '{hooks: {($event): [{hooks: [{type: "command", command: $command} + $more]}]}}' >"$1"
}

# Writes an executable shell script.
# usage: script FILE TEXT
script() {
	mkdir -p "$(dirname "$1")"
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

told() {
	atf_check -o "match:$1" cat "$TOP/errors"
}

# Has the model run one command, which makes the file "ran".
try_command() {
	rm -f ran
	model <<-'END'
		run touch ran
		say Done.
	END
	work "$@"
}

is_allowed() {
	try_command "$@"
	atf_check test -e ran
}

# usage: is_refused REASON [FLAG...]
is_refused() {
	reason=$1
	shift
	try_command "$@"
	result_has 1 "Refused by a hook: .*$reason"
	atf_check test ! -e ran
}

# usage: json_is FILE EXPRESSION
json_is() {
	jq -e "$2" "$1" >/dev/null || atf_fail "not true: $2: $(cat "$1")"
}
