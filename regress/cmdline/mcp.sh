# shellcheck shell=sh
# MCP servers for tests: regress/server/mcp.py describes them.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

SERVER=$KIGI_SOURCE/regress/server/mcp.py

# Configures a stdio server. Each further argument is a line of its settings.
# usage: server NAME [LINE...]
server() {
	server_name=$1
	shift
	printf '%s\n' "[mcp_servers.$server_name]" "command = \"$SERVER\"" "$@" | configure
}

# Starts a remote server, whose log is $TOP/log, and sets URL to its origin.
# usage: remote [PEM]
# shellcheck disable=SC2120 # the argument is optional
remote() {
	# shellcheck disable=SC2034 # for the tests
	URL=$("$SERVER" http "$TOP" "$@") || atf_fail "the MCP server did not start"
}

# Makes a browser that follows redirects, as an issuer that asks nothing sends them.
use_browser() {
	# shellcheck disable=SC2016 # for the script
	printf '#!/bin/sh\nexec curl -sL -o /dev/null "$1"\n' >"$TOP/browser"
	chmod +x "$TOP/browser"
	export BROWSER="$TOP/browser"
}

# Prints a line of a model's script.
# usage: use TOOL [JSON]; shell_of SERVER COMMAND
use() {
	printf 'call use_tool {"tool_name":"%s","tool_input":%s}\n' "$1" "${2:-"{}"}"
}
shell_of() {
	use "$1__sh" "$(jq -cn --arg command "$2" '{$command}')"
}

# Starts a model that makes each of the calls in a turn of its own.
# usage: turns CALL...
turns() {
	printf '%s\nsay Done.\n' "$@" >"$TOP/script"
	model <"$TOP/script"
}
