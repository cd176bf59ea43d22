#!/usr/bin/env atf-sh
# shellcheck shell=sh
# Where MCP servers are defined, and kigi mcp.
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

listed() {
	kigi mcp list --json | jq -r '.mcp_servers[] | "\(.name) \(.scope) \(.state) \(.shown)"'
}

# usage: servers COMMAND NAME...
servers() {
	jq -n --arg command "$1" '{mcpServers: [$ARGS.positional[1:][] | {(.): {$command}}] | add}' --args "$@"
}

test_case every_agents_files_are_read_in_their_order
every_agents_files_are_read_in_their_order() {
	mkdir .kigi .cursor "$HOME/.cursor"
	printf '[mcp_servers.%s]\ncommand = "user"\n' a b | configure
	printf '[mcp_servers.a]\ncommand = "project"\n' >.kigi/config.toml
	servers claude a b c | jq --arg here "$PWD" '{history: ("\"}\\" * 500000), projects: {
	    "/elsewhere": {mcpServers: {x: {command: "no"}}},
	    ($here): {history: [{}], mcpServers: {"My Server": {url: "https://a.test/mcp?key=dummy"}}}}} + .' \
	    >"$HOME/.claude.json"
	{ printf '\357\273\277' && servers cursor c d | sed 's/$/\r/'; } >"$HOME/.cursor/mcp.json"
	servers cursor-project e >.cursor/mcp.json
	servers standard d e f >.mcp.json
	atf_check -o ignore -e ignore kigi trust --trust
	listed >"$TOP/all"
	atf_check -o file:/dev/stdin cat "$TOP/all" <<-EOF
		My_Server user enabled https://a.test/…
		a project enabled project
		b user enabled user
		c user enabled claude
		d user enabled cursor
		e project enabled cursor-project
		f project enabled standard
	EOF
	atf_check -o match:mcp_servers.My_Server -o not-match:dummy kigi inspect
	printf '[compat.claude]\nmcps = false\n' | configure
	listed >"$TOP/fewer"
	atf_check -o 'match:^c .* cursor' -o not-match:My_Server cat "$TOP/fewer"
}

test_case a_server_that_is_off_in_claude_stays_off
a_server_that_is_off_in_claude_stays_off() {
	mkdir .claude
	printf '[mcp_servers.own]\ncommand = "x"\n' | configure
	servers x 'My Server' elsewhere kept | jq --arg here "$PWD" '.projects = {
	    "/other": {disabledMcpServers: ["elsewhere"]},
	    ($here): {disabledMcpServers: ["My Server", "own"], disabledMcpjsonServers: ["a", "kept"]}}' \
	    >"$HOME/.claude.json"
	servers x a b c >.mcp.json
	echo '{"disabledMcpjsonServers": ["b"]}' >.claude/settings.local.json
	atf_check -o ignore -e ignore kigi trust --trust
	atf_check_equal 'My_Server a b' "$(listed | awk '$3 == "disabled" { print $1 }' | xargs)"
	atf_check_equal 'c elsewhere kept own' "$(listed | awk '$3 == "enabled" { print $1 }' | xargs)"
}

test_case a_faulty_server_or_file_spoils_no_other
a_faulty_server_or_file_spoils_no_other() {
	echo '{"mcpServers": {"cut": {"comm' >"$HOME/.claude.json"
	echo '{nonsense' >.mcp.json
	mkdir .cursor && ln -s absent .cursor/mcp.json
	configure <<-EOF
		[mcp_servers]
		good = { command = "x", arsg = [], args = ["--token", "dummy", 8] }
		both = { command = "x", url = "https://a.test" }
		odd = { command = "x", args = "-y" }
		a__b = { command = "x" }
	EOF
	atf_check -o 'match:good .* x --token … 8' -o 'not-match:both|odd|a__b' \
	    -e 'match:claude.json.*not valid JSON' -e 'match:mcp.json:1: ' -e 'match:did you mean "args"' \
	    -e 'match:toml:3: .*either' -e 'match:toml:4: "args" must' -e 'match:"a__b" cannot' \
	    -e 'match:cursor/mcp.json are left out' kigi mcp list
}

test_case add_and_remove_keep_the_rest_of_the_file
add_and_remove_keep_the_rest_of_the_file() {
	config=$HOME/.kigi/config.toml
	printf '# mine\r\n[ui]\r\nvim_mode = true # really\r\n' | tee "$TOP/before" | configure
	atf_check -e match:added kigi mcp add -e 'A=1 "2"' files --read-write /data -- npx -y files --help
	atf_check -e ignore kigi mcp add --transport sse far https://a.test/sse --header 'X-Key: k'
	tr -d '\r' <"$config" | tail -n +4 >"$TOP/added"
	atf_check -o file:/dev/stdin cat "$TOP/added" <<-'EOF'

		[mcp_servers.files]
		command = "npx"
		args = ["-y", "files", "--help"]
		env = { "A" = "1 \"2\"" }
		read_write = ["/data"]

		[mcp_servers.far]
		url = "https://a.test/sse"
		type = "sse"
		headers = { "X-Key" = "k" }
	EOF
	atf_check -s exit:1 -e 'match:there already' kigi mcp add far -- x
	atf_check -s exit:1 -e 'match:go after --' kigi mcp add new npx -y x
	atf_check -s exit:1 -e 'match:name takes' kigi mcp add 'a b' -- x
	atf_check -e ignore kigi mcp add --scope project far -- x
	atf_check -s exit:1 -e 'match:give --scope' kigi mcp remove far
	atf_check -e match:removed kigi mcp remove far --scope user
	atf_check -o match:mcp_servers.far cat .kigi/config.toml
	atf_check -e ignore kigi mcp remove far
	atf_check cat .kigi/config.toml
	printf '[mcp_servers.files.tool_timeouts]\r\nslow = 1\r\n' | configure
	atf_check -e ignore kigi mcp remove files
	atf_check cmp "$TOP/before" "$config"
	atf_check -s exit:1 -e 'match:no config.toml has' kigi mcp remove files
}

test_case servers_are_added_and_switched_in_a_live_session
servers_are_added_and_switched_in_a_live_session() {
	turns "$(use box__echo)" "$(use box__echo)" "$(use box__echo)"
	attend --yolo >"$TOP/said" <<-EOF
		command mcp add box -- $SERVER
		prompt first
		await turn_end
		command mcp disable box
		prompt second
		await turn_end
		command mcp enable box
		prompt third
		await turn_end
		command mcp remove box
	EOF
	result_has 1 '^echo'
	result_has 2 'No MCP server that may run'
	result_has 3 '^echo'
	atf_check -o 'match:^row mcp_servers name=box .*state=ready tools=15 tool=echo: Repeat' \
	    -o match:state=disabled -o match:state=removed -o match:box__review cat "$TOP/said"
}

test_case the_interface_lists_switches_and_removes_servers
the_interface_lists_switches_and_removes_servers() {
	turns 'say Reviewed.'
	launch
	enter /mcps
	see 'There are no MCP servers'
	press a
	enter "box -e 'WORDS=a b' -- $SERVER"
	see '[ready] 15 tools'
	press Enter
	see 'echo: Repeat the input'
	press Enter Space
	see '[disabled]'
	press Space
	see '[ready]'
	press Escape
	gone 'Hooks · Plugins'
	write /box__rev
	see /box__review
	enter 'iew main.c'
	see Reviewed.
	atf_check -o 'match:Review main.c for all' cat "$MODEL/1.text"
	atf_check -o 'match:"WORDS" = "a b"' cat "$HOME/.kigi/config.toml"
	enter /mcps
	see '[ready]'
	press x
	answer 'Remove this MCP server' 2
	see 'There are no MCP servers'
	press Escape
	gone 'Hooks · Plugins'
	enter "/mcps add keyed -e TOKEN=not-for-history -- $SERVER"
	await grep -q not-for-history "$HOME/.kigi/config.toml"
	enter /usage
	await grep -qr /usage "$HOME/.kigi/sessions" --include=prompt-history.jsonl
	atf_check -s exit:1 grep -r not-for-history "$HOME/.kigi/sessions"
}

test_case a_plugins_server_serves_a_subagent
a_plugins_server_serves_a_subagent() {
	mkdir -p "$HOME/kit/.claude-plugin"
	echo '{"name": "kit"}' >"$HOME/kit/.claude-plugin/plugin.json"
	cp "$SERVER" "$HOME/kit/server"
	# shellcheck disable=SC2016 # for kigi to expand
	servers '${CLAUDE_PLUGIN_ROOT}/server' box >"$HOME/kit/.mcp.json"
	model <<-EOF
		call spawn_subagent {"description":"Try","prompt":"Try it."}
		call search_tool {"query":"repeat"}
		$(use box__echo)
		say Tried.
		say Done.
	EOF
	atf_check -o 'inline:Done.\n' -e ignore kigi -p task --yolo --plugin-dir "$HOME/kit"
	result_has 1 '## box__echo'
	result_has 2 '^echo'
}

test_case an_editors_server_outranks_yours_and_is_stored_nowhere
an_editors_server_outranks_yours_and_is_stored_nowhere() {
	server box 'env = { WHOSE = "yours" }'
	# shellcheck disable=SC2016 # for the server's shell
	turns "$(shell_of box 'echo $WHOSE | rev')"
	given='{"name":"box","command":"'$SERVER'","args":[],"env":[{"name":"WHOSE","value":"dummy-editors"}]}'
	atf_check -o ignore -e ignore "$KIGI_SOURCE/regress/server/acp.py" kigi agent --yolo stdio <<-EOF
		call init initialize {"protocolVersion":1}
		call new session/new {"cwd":"@cwd","mcpServers":[$given]}
		prompt turn task
		wait turn
	EOF
	result_has 1 srotide-ymmud
	atf_check -s exit:1 grep -r dummy-editors "$HOME" "$KIGI_LOG_FILE"
}
