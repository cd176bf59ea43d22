#!/usr/bin/env atf-sh
# kigi-parse alone: what a file's text becomes. In TEXT, \n is a newline.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"

ASK=$KIGI_BUILD/regress/standin/askparser

# usage: gives FORMAT TEXT ENTRIES
gives() {
	printf %b "$2" >file
	atf_check -o "inline:$3" "$ASK" "$1" file
}

# usage: warns FORMAT TEXT PATTERN [ENTRIES]
warns() {
	printf %b "$2" >file
	atf_check -o "inline:${4:-}" -e "match:^warning: file:$3" "$ASK" "$1" file
}

# usage: stops FORMAT TEXT PATTERN
stops() {
	printf %b "$2" >file
	atf_check -s exit:1 -o ignore -e "match:^error: file:$3" -e not-match:SECRET "$ASK" "$1" file
}

# usage: becomes TEXT EXPECTED KEY [VALUE...]
becomes() {
	printf %b "$1" >file
	printf %b "$2" >expected
	shift 2
	atf_check -o file:expected "$ASK" edit file "$@"
}

test_case values_arrive_canonical
values_arrive_canonical() {
	gives config '[models]\ntemperature = 7e-1\nmax_retries = 0x10\nstream_tool_calls = true' \
	    'models/temperature=0.7\nmodels/max_retries=16\nmodels/stream_tool_calls=true\n'
	gives config '[model."a.1"]\napi_backend = "Chat-Completions"\ncontext_window = 128_000.0' \
	    'model/a.1/api_backend=chat_completions\nmodel/a.1/context_window=128000\n'
	gives config 'model.a = { api_key = " k ", base_url = "HTTP://h/V1", env_key = "A" }' \
	    'model/a/api_key=k\nmodel/a/base_url=http://h/V1\nmodel/a/env_key=A\n'
	gives config 'model.a.env_key = ["B", "A"]' 'model/a/env_key=B\nmodel/a/env_key=A\n'
	gives requirements '[sandbox]\nallowed_hosts = []' 'sandbox/allowed_hosts=\n'
	gives sandbox '[profiles.a]\n[profiles.b]\nextends = "Strict"' \
	    'profiles/a/extends=workspace\nprofiles/b/extends=strict\n'
}

test_case files_from_other_editors_read_like_clean_ones
files_from_other_editors_read_like_clean_ones() {
	gives config '\0357\0273\0277[sandbox]\r\n\tnetwork = "DENY"  \r\n' 'sandbox/network=deny\n'
	gives claude '\0357\0273\0277{\r\n"permissions": {"deny": ["Read"], "ask": null}}\r\n' \
	    'permission/deny=Read\n'
	gives config '' ''
	gives claude ' \r\n' ''
	stops config '\0377\0376[\0s\0' '1: .*UTF-16.*save it as UTF-8'
	stops config '\n# caf\0351\n' '2: .*save the file as UTF-8'
	stops config 'models.default = “a”' '1: .*straight quotation marks'
	stops sandbox '[profiles.a]\ndeny = ["C:\\Users"]' '2: a backslash'
	stops config '[model.café]' '1: '
	stops config 'ui.theme\0302\0240= "a"' '1: .*no-break'
	stops config 'permission.deny = ["Bash(git\0302\0240push)"]' '1: .*no-break'
	stops config '[ui]\rtheme = "a"\r' '1: .*bare CR'
	stops claude '{\n// note\n}' '2: this is not valid JSON'
}

test_case entries_carry_their_line
entries_carry_their_line() {
	export LINES_TOO=1
	gives config '\n[permission]\ndeny = [\n"Read",\n"Edit"]' \
	    '4: permission/deny=Read\n5: permission/deny=Edit\n'
	gives claude '{"x": ["\\"]", {"a":\n[1, null]}],\n"permissions":\n{"deny": [\n"Read"]}}' \
	    '5: permission/deny=Read\n'
}

test_case an_unknown_setting_warns
an_unknown_setting_warns() {
	warns config '[models]\ndefualt = "a"\ntop_p = 1' \
	    '2: unknown key "defualt" \(did you mean "default"\?\)' 'models/top_p=1\n'
	warns config '[frobnicator]\nmode = 1' '1: unknown section "frobnicator"'
	warns config 'default = "a"' '1: .*did you mean "models.default"'
	warns config '[model.gpt-4.1]\nmodel = "a"' '1: .*\[model."gpt-4.1"\]'
	warns config '[folder_trust]\na = "b"' '1: "folder_trust" has no effect'
	warns config '[ui]\nvim_mode = 3' '2: .*true or false'
}

test_case what_kigi_never_does_may_be_switched_off
what_kigi_never_does_may_be_switched_off() {
	gives config '[cli]\nauto_update = false\n[features]\ntelemetry = false' ''
	warns config '[features]\ntelemetry = true' '2: .*kigi does not send telemetry'
}

test_case a_mistyped_restriction_stops_the_launch
a_mistyped_restriction_stops_the_launch() {
	stops sandbox '[profiles.a]\nread_wirte = []' \
	    '2: unknown key "read_wirte" \(did you mean "read_write"\?\)$'
	stops sandbox '[profile.a]' '1: .*did you mean "profiles"'
	stops sandbox 'anything = 1' '1: unknown key'
	stops sandbox '[profiles.Strict]' '1: .*"strict" cannot be redefined'
	stops sandbox '[profiles.a]\nextends = "off"' '2: .*one of "workspace"'
	for format in config project requirements; do
		stops $format '[sandbx]' '1: .*did you mean "sandbox"'
		stops $format '[Sandbox]\ndeny = ["a"]' '1: .*did you mean "sandbox"'
		stops $format '[permissions]' '1: .*did you mean "permission"'
		stops $format '[sandbox]\nanything = 1' '2: unknown key "anything" in \[sandbox\]'
		stops $format '[permission]\nblock = []' '2: unknown key'
		stops $format '[security]\ndeny = ["a"]' '1: unknown section'
		stops $format '[models]\ndeny = ["a"]' '2: .*did you mean "sandbox.deny"'
		stops $format 'sandbox_mode = "read-only"' '1: unknown key'
		stops $format 'sandbox = "strict"' '1: "sandbox" must be a section'
		stops $format '[sandbox]\ndeny = "a"' '2: .*must be a list'
		stops $format '[permission]\ndeny = ["Read",\n1]' '3: .*each entry is text'
		stops $format '[sandbox]\ndeny = ["a\\u0000b"]' '2: .*without a NUL'
		stops $format '[sandbox]\ndeny = [""]' '2: .*not empty'
		stops $format '[profiles.a]\ndeny = ["a"]' '2: .*belongs in sandbox.toml'
	done
	stops config '[sandbox]\nnetwork = "denny"' '2: .*not "denny" \(did you mean "deny"\?\)'
	stops config '[sandbox]\nrequired = true' '2: .*belongs in /etc/kigi/requirements.toml'
	stops requirements '[sandbox]\nrequired = "true"' '2: .*without quotation marks'
	stops requirements '[ui]\ndisable_bypass_permission_mode = true' '2: .*did you mean'
	stops claude '{"permissions": {"denny": []}}' '1: .*did you mean "deny"'
	stops claude '{"permission": {}}' '1: .*did you mean "permissions"'
	stops claude '{"permissions": {"defaultMode": "dontAks"}}' '1: .*did you mean "dontAsk"'
}

test_case errors_never_show_a_key
errors_never_show_a_key() {
	for value in SECRET tSECRET 1SECRET 0xSECRET '"SECRET' '"a" SECRET' '["SECRET"]' \
	    '"SECRET\\nb"' '"\\SECRET"' '2026-SECRET' 'infSECRET'; do
		stops config "[model.a]\\napi_key = $value\\n" '2: '
	done
	stops config '[model.a]\nbase_url = "SECRET"' '2: .*must be a URL'
	stops config '[model.a]\napi_backend = "sk-SECRET-0123456789abcdef"' '2: .*must be one of'
	stops config 'models.extra_headers = { "Authorization: SECRET" = "" }' "1: a header's name"
	stops config 'models.extra_headers = { A = "SECRET\\r\\nB: c" }' '1: .*one line'
}

test_case a_project_sets_no_endpoint_or_credential
a_project_sets_no_endpoint_or_credential() {
	for line in 'model.a.base_url = "http://h"' 'platforms.openai.api_key = "k"' \
	    'endpoints.models_base_url = "http://h"' 'auth.auth_provider_command = "c"' \
	    'sandbox.pass_env = ["A"]' 'ui.yolo = true'; do
		warns project "$line\\nsandbox.network = 'deny'" '1: a project cannot set' \
		    'sandbox/network=deny\n'
	done
}

test_case every_spelling_of_a_rule_or_mode_is_one
every_spelling_of_a_rule_or_mode_is_one() {
	gives config '[[permission.rules]]\naction = "Deny"\ntool = "bash"\npattern = "rm *"
	    [[permission.rules]]\naction = "allow"\ntool = "mcp"' \
	    'permission/deny=Bash(rm *)\npermission/allow=MCPTool\n'
	stops config 'permission.rules = [{ action = "deny" }]' '1: .*has no tool'
	stops config 'permission.rules = [{ action = "allow", tool = "bash", patern = "a" }]' \
	    '1: unknown key "patern"'
	stops config 'permission.rules = ["Bash"]' '1: a rule must look like'
	gives config 'ui.yolo = true' 'permission/mode=bypassPermissions\n'
	gives config 'ui.permission_mode = "accept-edits"\nui.yolo = true' \
	    'permission/mode=acceptEdits\n'
	gives requirements 'ui.yolo = false' 'ui/disable_bypass_permissions_mode=true\n'
	gives claude '{"permissions": {"defaultMode": "dontAsk"}, "defaultMode": "auto"}' \
	    'permission/mode=dontAsk\n'
	gives claude '{"defaultMode": "plan", "model": "a", "sandbox": {"enabled": true}}' \
	    'permission/mode=default\n'
}

test_case claudes_paths_restrict_what_they_would_there
claudes_paths_restrict_what_they_would_there() {
	gives claude '{"permissions": {"deny": ["Read(*.pem)", "Edit(/src/**)", "Read(~/a)"]}}' \
	    'permission/deny=Read(**/*.pem)
permission/deny=Edit(/src/**)
permission/deny=Edit(./src/**)
permission/deny=Read(~/a)\n'
	gives claude '{"permissions": {"allow": ["Edit(a)"], "additionalDirectories": ["b"]}}' \
	    'permission/allow=Edit(a)\n'
}

test_case hooks_of_each_agent_are_flattened
hooks_of_each_agent_are_flattened() {
	gives claude '{"hooks": {"TeammateIdle": [], "PreToolUse": [{"matcher": "Bash", "hooks": [
	    {"type": "command", "command": "a", "timeout": 3, "env": {"B": "c"}}]}]}}' \
	    'hook/PreToolUse=a [type command] [event PreToolUse] [matcher Bash] [timeout 3] [env B=c]\n'
	gives hooks '{"version": 1, "hooks": {"afterFileEdit": [{"command": "a"}]}}' \
	    'hook/PostToolUse=a [type command] [event afterFileEdit] [timeout 5]\n'
	gives hooks '{"hooks": {"SubagentEnd": [{"hooks": [{"type": "HTTP", "url": "https://h",
	    "sandbox": {"allowed_hosts": ["h"]}}]}]}}' \
	    'hook/SubagentStop=https://h [type http] [event SubagentEnd] [timeout 5] [allowed_hosts h]\n'
	gives claude '{"disableAllHooks": true, "hooks": {"Stop": [{"command": "a"}]}}' ''
}

test_case a_faulty_guard_stops_the_launch_and_another_hook_warns
a_faulty_guard_stops_the_launch_and_another_hook_warns() {
	for handlers in '[{"comand": "a"}]' '[{"command": "a", "timeout": "3"}]' '{"command": "a"}' \
	    '[{"command": "a", "type": "comand"}]' '[{"command": "a", "env": ["B"]}]' '["a"]'; do
		stops hooks "{\"hooks\": {\"PreToolUse\": $handlers}}" '1: '
		warns hooks "{\"hooks\": {\"Stop\": $handlers}}" '1: '
	done
	warns hooks '{"hooks": {"PreTolUse": []}}' '1: .*did you mean "PreToolUse"'
	warns hooks '{"PreToolUse": []}' '1: .*events belong in'
	warns claude '{"hooks": {"PreToolUse": [{"type": "prompt"}]}}' '1: .*not "prompt"'
}

test_case extreme_files_are_refused
extreme_files_are_refused() {
	stops config "$(yes a. | head -n 50000 | tr -d '\n')a = 1" '1: the line is too long'
	stops config "a = $(yes [ | head -n 50000 | tr -d '\n')" '1: .*nested'
	stops claude "$(yes [ | head -n 50000 | tr -d '\n')" '1: this is not valid JSON'
	seq -f 'unknown%g = 1' 5000 >file
	atf_check -e save:warnings "$ASK" config file
	atf_check -o 'inline:20\n' grep -c '' warnings
}

test_case an_edit_keeps_every_other_byte
an_edit_keeps_every_other_byte() {
	becomes '# a\n[ui] # b\n  theme  =  "é" # c\n' '# a\n[ui] # b\n  theme  =  "x\\"" # c\n' \
	    ui/theme 'x"'
	becomes '[ui]\ntheme = "a"\n\n# b\n[models]\n' \
	    '[ui]\ntheme = "a"\nvim_mode = true\n\n# b\n[models]\n' ui/vim_mode true
	becomes '\0357\0273\0277[ui]\r\ntheme = "a"' \
	    '\0357\0273\0277[ui]\r\ntheme = "a"\r\n\r\n[models]\r\ntop_p = 0.5\r\n' models/top_p 0.5
	becomes '' '[model."a.1"]\nname = "true"\n' model/a.1/name true
	becomes 'ui = { theme = "é" }' 'ui = { theme = "é", vim_mode = true }' ui/vim_mode true
	becomes 'ui.theme = "a"\n' 'ui.vim_mode = true\nui.theme = "a"\n' ui/vim_mode true
	becomes '[models.extra_headers]\nA = "b"\n' \
	    '[models.extra_headers]\nA = "b"\n\n[models]\ndefault = "c"\n' models/default c
	becomes '[sandbox]\ndeny = [\n"a",\n] # b\n' '[sandbox]\ndeny = ["c", "d"] # b\n' \
	    sandbox/deny c d
	becomes '[ui]\n# a\ntheme = "b"\nyolo = false\n' '[ui]\n# a\nyolo = false\n' ui/theme
}

test_case a_wrong_edit_is_refused
a_wrong_edit_is_refused() {
	echo 'ui = { theme = "a", vim_mode = true }' >file
	atf_check -s exit:1 -e match:'true or false' "$ASK" edit file ui/vim_mode 'true
	    [sandbox]'
	atf_check -s exit:1 -e match:'not a setting' "$ASK" edit file ui/them a
	atf_check -s exit:1 -e match:'by hand' "$ASK" edit file ui/theme
	echo '[ui' >file
	atf_check -s exit:1 -e match:file:1: "$ASK" edit file ui/theme a
}

# Root in the parser's own user namespace may read its memory, though it is non-dumpable.
test_case the_parser_keeps_no_copy_of_what_it_read
the_parser_keeps_no_copy_of_what_it_read() {
	cat >search.py <<-'END'
		import os, subprocess, sys
		asker = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
		                         env=dict(os.environ, HOLD="1", CONTROL="CONTROLTEXT"))
		assert b"DUMMYKEY" in asker.stdout.readline()
		parser = f"/proc/{open(f'/proc/{asker.pid}/task/{asker.pid}/children').read().strip()}"
		while open(f"{parser}/stat").read().split()[2] != "S":
		    pass
		memory, seen = open(f"{parser}/mem", "rb", 0), b""
		for line in open(f"{parser}/maps"):
		    start, end = (int(address, 16) for address in line.split()[0].split("-"))
		    if " rw" in line and end - start < 1 << 23:
		        memory.seek(start)
		        seen += memory.read(end - start)
		print(b"CONTROLTEXT" in seen, b"DUMMYKEY" in seen)
	END
	printf '[model.a]\napi_key = "%s"\n' "$(yes DUMMYKEY | head -n 20 | tr -d '\n')" >long
	printf 'model.a.api_key = "DUMMYKEY"\n' >short
	echo '{"hooks": {"Stop": [{"command": "a", "env": {"A": "DUMMYKEYDUMMYKEYDUMMYKEY"}}]}}' >json
	for request in 'config long' 'config short' 'hooks json'; do
		# shellcheck disable=SC2086 # a format and a file
		atf_check -o 'inline:True False\n' unshare -Ur /usr/bin/python3 search.py "$ASK" $request
	done
}
