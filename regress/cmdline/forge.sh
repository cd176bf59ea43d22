# shellcheck shell=sh
# A private forge on the usual ports. regress/server/forge.py describes it.
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/origin.sh"

TOKEN=dummy/forge+token-1234
HOST=forge.example.test

# Starts it in a network namespace, which with_etc then enters. Also named other.example.test.
forge() {
	prepare_etc
	echo "127.0.0.2 $HOST other.example.test" >>"$TOP/hosts"
	ORIGIN=$TOP/origin
	FORGE=$(unshare --user --map-current-user --keep-caps --net sh -c \
	    'ip link set lo up && exec "$@"' sh "$KIGI_SOURCE/regress/server/forge.py" "$ORIGIN" "$TOKEN") ||
	    atf_fail "the forge did not start"
	sed -i "s/^exec /&nsenter -t $FORGE -U -n --preserve-credentials /" "$TOP/bin/with_etc"
	cp "$ORIGIN/ca.pem" "$HOME/forge-ca.pem"
	export SSL_CERT_FILE="$HOME/forge-ca.pem" CURL_CA_BUNDLE="$HOME/forge-ca.pem"
	git config --global user.name Tester
	git config --global user.email tester@example.test
	git config --global init.defaultBranch main
}

# Allows both names on these ports, besides 80 and 443.
# shellcheck disable=SC2120 # the ports are optional
allow_forge() {
	# shellcheck disable=SC2046 # a list of entries
	allow '*.example.test' 127.0.0.2 $(for port; do echo "*.example.test:$port 127.0.0.2:$port"; done)
}

# Configures the forge's credential, from a variable.
forge_credential() {
	export FORGE_TOKEN="$TOKEN"
	printf '[credentials."%s"]\nenv_key = "FORGE_TOKEN"\n' "$HOST" | configure
}

# Makes the repository $ORIGIN/git/repo.git, with one commit.
forge_repository() {
	git init -q --bare "$ORIGIN/git/repo.git"
	git init -q "$TOP/seed"
	forge_commit first
}

forge_commit() {
	git -C "$TOP/seed" commit -q --allow-empty -m "$1"
	git -C "$TOP/seed" push -q "$ORIGIN/git/repo.git" main
}

# Starts an SSH agent that holds a new key, ~/.ssh/work.
ssh_agent() {
	mkdir -p "$HOME/.ssh"
	ssh-keygen -q -t ed25519 -N '' -C work-key -f "$HOME/.ssh/work"
	eval "$(ssh-agent -a "$TOP/agent")" >/dev/null
	ssh-add -q "$HOME/.ssh/work"
}

# Scripts a model, within reach of with_etc, to run the commands on standard input, one a line.
# ATTENDED is then a kigi with the scripted front end.
model_runs() {
	{ sed 's/^/run /' && echo 'say Done.'; } >"$TOP/script"
	MODEL=$(mktemp -d "$TOP/model.XXXXXX")
	url=$(with_etc "$KIGI_SOURCE/regress/server/model.py" "$MODEL" --key "$MODEL_KEY" <"$TOP/script")
	cat >"$TOP/etc-kigi/managed_config.toml" <<-EOF
		models.default = "scripted"
		model.scripted = { model = "scripted", base_url = "$url", api_key = "$MODEL_KEY" }
	EOF
	ATTENDED=${ATTENDED:-$(kigi_with kigi-tui "$KIGI_BUILD/regress/standin/frontend")}
}

# Takes that turn while the person gives these answers, and checks that there was no other question.
converse() {
	model_runs
	{ echo 'prompt go' && for answer; do echo "answer $answer"; done && echo 'await turn_end'; } |
	    with_etc "$ATTENDED" --yolo >"$TOP/frames" &&
	    [ $# = "$(grep -c '^ask' "$TOP/frames")" ] && return
	grep '^ask' "$TOP/frames"
	cat "$MODEL"/result.*
	atf_fail "the turn failed, or had other questions than $#"
}

frames_have() { atf_check -o "match:$1" cat "$TOP/frames"; }
