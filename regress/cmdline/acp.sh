# shellcheck shell=sh
# Clients of `kigi agent`. regress/server/acp.py describes their scripts.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

ACP_CLIENT=$KIGI_SOURCE/regress/server/acp.py
SECRET=dummy-agent-secret
# shellcheck disable=SC2034 # for scripts
INITIALIZE='call init initialize {"protocolVersion":1}'
# shellcheck disable=SC2034
NEW='call new session/new {"cwd":"@cwd","mcpServers":[]}'

# Runs the script on standard input, and keeps what the client got for the checks below.
client() {
	"$ACP_CLIENT" "$@" >"$TOP/seen" || atf_fail "the client failed after: $(tail -n 3 "$TOP/seen")"
}

# usage: editor [FLAG...] <SCRIPT
editor() { client kigi agent "$@" stdio; }
remote() { client "$URL" "Authorization: Bearer $SECRET"; }

# Starts a server, and sets URL and SERVER, its process id. What it prints is in $TOP/server.
# usage: serve COMMAND... (such as kigi --yolo)
serve() {
	rm -f "$TOP/server"
	"$@" agent serve --bind 127.0.0.1:0 2>"$TOP/server" </dev/null &
	SERVER=$!
	wait_until grep -qs 'listening on' "$TOP/server"
	URL=$(sed -n 's/.*listening on //p' "$TOP/server")
}

stop_server() {
	kill "$SERVER"
	wait "$SERVER"
	atf_check_equal 143 $?
}

# Checks that a jq expression is true of the array of all messages.
seen() {
	jq -es 'def updates: [.[].params.update // empty]; def asked: [.[].params | select(.options)];
	    def said: [updates[] | select(.sessionUpdate == "agent_message_chunk").content.text] | add;
	    def at(f): map(f) | index(true); '"$1" "$TOP/seen" >/dev/null ||
	    { cut -c 1-600 "$TOP/seen"; atf_fail "not true of the messages: $1"; }
}

# usage: result ID EXPRESSION; refused ID CODE [PATTERN]
result() { seen "first(.[] | select(.id == \"$1\")).result | . != null and ($2)"; }
refused() {
	seen "first(.[] | select(.id == \"$1\")).error | .code == $2 and (.message | test(\"${3:-}\"))"
}
option() { result "$1" ".configOptions[] | select(.id == \"$2\").currentValue == \"$3\""; }
session_id() { jq -rs '[.[].result.sessionId // empty][0]' "$TOP/seen"; }
