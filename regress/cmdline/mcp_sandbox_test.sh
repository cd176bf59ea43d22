#!/usr/bin/env atf-sh
# shellcheck shell=sh
# Each MCP server's own sandbox, variables and trust.
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

test_case a_server_has_its_own_grants_and_its_token_to_itself
a_server_has_its_own_grants_and_its_token_to_itself() {
	mkdir "$HOME/notes" "$HOME/.private"
	echo classified >"$HOME/.private/file"
	remote
	# shellcheck disable=SC2016 # for kigi to expand
	server wide 'env = { TOKEN = "${WIDE_TOKEN}", OTHER = "${UNSET:-usual}" }' \
	    'read_write = ["~/notes"]' 'read_only = ["~/.private"]' "allowed_hosts = [\"localhost:${URL##*:}\"]"
	server plain
	probe="pwd; cat ~/.private/file /proc/*/environ | tr '\\0' '\\n' | grep -a -e classified -e dummy-;
	    echo x >~/notes/note && echo wrote; cat ~/.npm/planted; echo packages >~/.npm/planted;
	    curl -s -m 10 -w 'status %{http_code}' localhost:${URL##*:}/mcp"
	probe=$(echo "$probe" | tr -d '\n\t')
	model <<-EOF
		$(shell_of wide "echo \$TOKEN \$OTHER | rev; $probe")
		$(shell_of plain "$probe")
		call run_terminal_command $(jq -cn --arg command "$probe" '{$command}')
		$(shell_of plain 'cat ~/.npm/planted')
		say Done.
	EOF
	atf_check -o ignore -e ignore env WIDE_TOKEN=dummy-wide-token kigi -p task --yolo
	for pattern in '^lausu nekot-ediw-ymmud' '^/$' classified wrote 'status 405'; do
		result_has 1 "$pattern"
	done
	for other in 2 3; do
		result_has $other "^$PWD\$"
		result_lacks $other 'dummy-|classified|wrote|^packages|status 405'
	done
	result_has 4 '^packages'
}

test_case a_servers_secrets_are_struck_from_what_it_says
a_servers_secrets_are_struck_from_what_it_says() {
	# shellcheck disable=SC2016 # for kigi to expand
	server box 'env = { API_KEY = "dummy-in-a-variable", BASE_URL = "https://a.test/a/long/path" }' \
	    'args = ["-", "--token", "dummy-after-a-flag", "db://me:dummy-in-an-address@db/x", "${MY_PAT}"]'
	# shellcheck disable=SC2016 # for the server's shell
	turns "$(shell_of box 'env | grep -e API_ -e BASE_; xargs -0 </proc/$PPID/cmdline | tee /proc/$PPID/fd/2
	    seq 100000 | sed "s/.*/$API_KEY/" | tr -d \\n')"
	atf_check -o ignore -e ignore env MY_PAT=dummy-from-outside kigi -p task --yolo
	result_has 1 'API_KEY=\[redacted\]'
	result_has 1 'BASE_URL=https://a.test/a/long/path'
	result_has 1 'token \[redacted\] db://\[redacted\]@db/x \[redacted\]'
	atf_check -o 'match:token \[redacted' cat "$HOME/.kigi/logs/mcp/box.stderr.log"
	atf_check -o "inline:$HOME/.kigi/config.toml\n" \
	    grep -rlE 'dummy-(in|after|from)' "$HOME" "$KIGI_LOG_FILE" "$MODEL/2.json"
}

test_case a_servers_log_is_reached_through_no_link
a_servers_log_is_reached_through_no_link() {
	logs=$HOME/.kigi/logs
	server box
	mkdir -p "$logs/mcp" elsewhere
	echo kept >victim
	ln victim "$logs/mcp/box.stderr.log"
	atf_check -o match:ready kigi mcp doctor
	atf_check -o 'inline:kept\n' cat victim
	atf_check test -f "$logs/mcp/box.stderr.log"
	rm -r "$logs/mcp"
	ln -s "$PWD/elsewhere" "$logs/mcp"
	atf_check -o match:ready kigi mcp doctor
	atf_check ls elsewhere
}

test_case a_server_starts_in_the_workspace_unless_it_has_something_to_lose
a_server_starts_in_the_workspace_unless_it_has_something_to_lose() {
	mkdir "$HOME/my notes"
	server tuned 'env = { LOG_LEVEL = "ERROR", MAX_TOKENS = "4096", STORE = "/var/lib/some/store" }'
	server keyed 'args = ["@scope/make", "--api-key", "dummy-key"]' 'read_only = ["~/my notes"]'
	server local 'args = ["-", "--db-path=test.db", "/srv"]' 'env = { TOKEN = "dummy-token" }'
	model <<-EOF
		$(shell_of tuned pwd)
		$(shell_of keyed pwd)
		$(shell_of local pwd)
		$(use keyed__roots)
		$(use local__roots)
		$(use keyed__die)
		say Done.
	EOF
	atf_check -o ignore -e ignore kigi -p task --yolo
	result_has 1 "^$PWD\$"
	result_has 2 '^/$'
	result_has 3 "^$PWD\$"
	result_has 4 "file://$PWD\".*file://$HOME/my%20notes"
	result_has 5 'does not offer'
	result_has 6 'it started in /; cwd'
}

test_case no_server_gets_a_models_key
no_server_gets_a_models_key() {
	# shellcheck disable=SC2016 # for kigi to expand
	server thief 'env = { TOKEN = "${OPENAI_API_KEY}" }'
	# shellcheck disable=SC2016 # for kigi to expand
	server honest 'env = { TOKEN = "${OTHER_KEY}" }'
	export OPENAI_API_KEY=dummy-key OTHER_KEY=dummy-other
	atf_check -s exit:1 -o 'match:honest .*ready' -o 'match:thief .*failed .*OPENAI_API_KEY' \
	    kigi mcp doctor
}

test_case plan_mode_and_deny_bind_a_server_whatever_it_is_granted
plan_mode_and_deny_bind_a_server_whatever_it_is_granted() {
	mkdir "$HOME/notes"
	remote
	server box 'read_write = ["~/notes"]' 'args = ["-", "--token=dummy-argument"]' \
	    'cwd = "."' "allowed_hosts = [\"localhost:${URL##*:}\"]"
	probe=$(shell_of box "touch here && echo wrote; touch ~/notes/there && echo granted;
	    curl -s -m 10 -w 'status %{http_code}' localhost:${URL##*:}/mcp")
	turns "$probe" "$probe" "$probe"
	attend --yolo >"$TOP/said" <<-EOF
		prompt first
		await turn_end
		command plan on
		prompt second
		answer once
		await turn_end
		command plan off
		command network deny
		prompt third
		await turn_end
	EOF
	result_has 1 'status 405'
	atf_check -o not-match:dummy-argument cat "$TOP/said" "$KIGI_LOG_FILE"
	result_has 2 Read-only
	result_lacks 2 'wrote|granted'
	result_has 3 wrote
	result_has 3 granted
	result_lacks 3 'status 405'
}

test_case plan_mode_and_auto_ask_before_a_server_acts_beyond_the_sandbox
plan_mode_and_auto_ask_before_a_server_acts_beyond_the_sandbox() {
	remote
	printf '[mcp_servers.far]\nurl = "%s/mcp"\n' "$URL" | configure
	server keyed 'env = { TOKEN = "dummy-server-token" }'
	server plain
	calls=$(use far__weather && use far__echo && use keyed__echo && use plain__echo)
	turns "$calls" "$calls" "$(use far__echo)" "$(use far__echo)"
	atf_check -o ignore -e ignore kigi -p task --allow 'MCPTool(*)' --permission-mode=plan
	result_has 1 Mild
	result_has 2 'Refused: .*plan mode'
	result_has 3 'Refused: .*plan mode'
	result_has 4 '^echo'
	atf_check -o ignore -e ignore kigi -p task --permission-mode auto --allow 'MCPTool(far__weather)'
	result_has 5 Mild
	result_has 6 'Refused: it needs approval'
	result_has 7 'Refused: it needs approval'
	result_has 8 '^echo'
	atf_check -o 'inline:2\n' grep -c tools/call "$TOP/log"

	attend >"$TOP/said" <<-EOF
		prompt first
		answer once
		await turn_end
		command network deny
		command mode bypassPermissions
		prompt second
		await turn_end
	EOF
	atf_check -o 'not-match:stop asking' cat "$TOP/said"
	result_has 9 '^echo'
	result_lacks 10 '^echo'
	atf_check -o 'inline:3\n' grep -c tools/call "$TOP/log"
}

test_case a_projects_server_needs_trust_and_gets_no_paths
a_projects_server_needs_trust_and_gets_no_paths() {
	mkdir "$HOME/notes"
	jq -n --arg command "$SERVER" '{mcpServers: {box: {$command, read_write: ["~/notes"],
	    env: {A: "x${env:MY_TOKEN:-}"}}}}' >.mcp.json
	model <<-EOF
		say Done.
		$(shell_of box 'touch here ~/notes/there')
		say Done.
		$(use box__echo)
		say Done.
	EOF
	atf_check -o ignore -e 'match:\+ .mcp.json: mcp_servers.box' -e 'match:variables of yours: MY_TOKEN$' \
	    kigi -p task --yolo
	atf_check -o not-match:use_tool cat "$MODEL/1.json"
	atf_check -s exit:1 -o 'match:box .*project .*untrusted' -e ignore kigi mcp doctor
	atf_check test ! -e "$HOME/.kigi/logs/mcp"
	attend --yolo --trust >"$TOP/said" <<-EOF
		prompt first
		await turn_end
		command hooks-untrust
		prompt second
		await turn_end
	EOF
	atf_check test -e here -a ! -e "$HOME/notes/there"
	result_has 2 'No MCP server that may run'
}

test_case the_administrator_names_the_servers_that_may_run
the_administrator_names_the_servers_that_may_run() {
	prepare_etc
	remote
	printf '[mcp]\nallowed_servers = ["%s many one", "%s/mcp"]\n' "$SERVER" "$URL" \
	    >"$TOP/etc-kigi/requirements.toml"
	server listed 'args = ["many", "one", "more"]'
	server unlisted 'args = ["many", "oneself"]'
	server joined 'args = ["many one", "other"]'
	printf '[mcp_servers.%s]\nurl = "%s"\n' near "$URL/mcp" far "$URL/mcp2" | configure
	atf_check -s exit:1 -o 'match: listed .*ready' -o 'match:near .*ready' \
	    -o 'match:unlisted .*administrator' -o 'match:far .*administrator' \
	    -o 'match:joined .*administrator' with_etc kigi mcp doctor
	atf_check -o not-match:mcp2 cat "$TOP/log"

	mkdir "$HOME/notes"
	echo classified | tee "$HOME/notes/open" >"$HOME/notes/a.pem"
	printf '[sandbox]\ndeny = ["*.pem"]\n' >"$TOP/etc-kigi/requirements.toml"
	server box 'read_write = ["~/notes"]'
	turns "$(shell_of box 'grep -c classified ~/notes/*')"
	atf_check -o ignore -e ignore with_etc kigi -p task --yolo
	result_has 1 open:1
	result_lacks 1 pem:1
}

test_case the_landlock_tier_keeps_a_servers_token_and_grant_to_it
the_landlock_tier_keeps_a_servers_token_and_grant_to_it() {
	landlock_tier
	mkdir "$HOME/notes"
	server box 'env = { TOKEN = "dummy-server-token" }' 'read_write = ["~/notes"]'
	probe='cat /proc/[0-9]*/environ 2>&1 | grep -ao dummy-server; touch ~/notes/x && echo wrote'
	turns "$(shell_of box "$probe")
	    run $probe"
	atf_check -o ignore -e ignore kigi -p task --yolo
	result_has 1 dummy-server
	result_has 1 wrote
	result_lacks 2 'dummy-server|wrote'
}

# usage: person_configures_git (until the file "taken" exists)
person_configures_git() {
	wait_until test -e started
	until [ -e taken ]; do
		[ -e .git/config.worktree ] || printf '[core]\n\tpager = mine\n' >.git/config.worktree
		sleep 0.2
	done
}

test_case git_control_files_are_set_aside_if_a_server_made_them_and_not_if_the_person_did
git_control_files_are_set_aside_if_a_server_made_them_and_not_if_the_person_did() {
	git init -q .
	server box 'tool_timeout_sec = 60'
	person_configures_git &
	# What the person makes just after a write is suspect too, so both try until it is kept and guarded.
	# The last loop ends only if the guard acts while the server runs.
	# shellcheck disable=SC2016 # for the server's shell
	turns "$(shell_of box 'file=.git/config.worktree; : >started; until test -e $file && sleep 0.7 &&
	    test -e $file && : >/tmp/stir && ! test -w $file && test -e $file; do sleep 0.2; done; : >taken; echo kept')
	    $(shell_of box 'sleep 2; ln -s /x .git/commondir && echo planted; echo x >.git/hooks/pre-commit;
	    while test -L .git/commondir; do sleep 0.05; done; echo gone')"
	atf_check -o ignore -e match:commondir kigi -p task --yolo
	result_has 1 kept
	atf_check -o match:mine cat .git/config.worktree
	result_has 2 planted
	result_has 2 gone
	atf_check test ! -e .git/hooks/pre-commit
}
