#!/usr/bin/env atf-sh
# Hooks: events, what they receive, and their verdicts.
# shellcheck disable=SC2016 # commands are for the hooks' shell
. "$KIGI_SOURCE/regress/cmdline/hook.sh"

test_case events_fire_in_order
events_fire_in_order() {
	for event in SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure \
	    PermissionDenied Stop StopFailure SessionEnd; do
		hook $MINE/$event.json $event "echo \$KIGI_HOOK_EVENT >>log; cat >$event"
	done
	model <<-'END'
		run echo fine
		run exit 7
		run rm log
		error 400
	END
	atf_check -s exit:1 -e ignore kigi -p 'the task' --yolo --deny 'Bash(rm *)'
	atf_check -o "inline:session_start user_prompt_submit pre_tool_use post_tool_use \
pre_tool_use post_tool_use_failure pre_tool_use permission_denied stop_failure stop session_end\n" \
	    xargs -a log
	json_is SessionStart '.source == "startup"'
	json_is UserPromptSubmit '.prompt == "the task"'
	json_is PostToolUse '.toolResult == "fine\n" and .tool_response.stdout == "fine\n"'
	json_is PostToolUseFailure '.error | test("Exit code 7")'
	json_is PermissionDenied '.toolInput.command == "rm log"'
	json_is Stop '.stop_hook_active == false'
}

test_case question_fires_a_notification
question_fires_a_notification() {
	hook $MINE/a.json Notification 'cat >seen; touch over' '{"matcher":"permission_prompt"}'
	hook $MINE/0.json Notification 'touch wrong' '{"matcher":"idle_prompt"}'
	model <<-'END'
		run touch ran
		say Done.
	END
	{
		echo 'prompt task'
		wait_until test -e over
		printf 'answer no\nawait turn_end\n'
	} | attend >/dev/null
	json_is seen '.notification_type == "permission_prompt" and .message != ""'
	atf_check test ! -e wrong
}

test_case input_has_both_sets_of_names
input_has_both_sets_of_names() {
	echo text >file
	hook $MINE/look.json PreToolUse 'cat >input; env >variables' \
	    '{"env":{"OWN":"a $b","KIGI_SESSION_ID":"forged"}}'
	model <<-'END'
		call read_file {"target_file":"file","limit":1}
		say Done.
	END
	work
	json_is input '.hookEventName == "pre_tool_use" and .toolName == "read_file" and
	    .toolInput == {target_file: "file", limit: 1} and .toolInputTruncated == false and
	    .cwd == env.PWD and .workspaceRoot == env.PWD and (.timestamp | fromdate) and .toolUseId'
	json_is input '.hook_event_name == "PreToolUse" and .tool_name == "Read" and
	    .tool_input.file_path == env.PWD + "/file" and .session_id == .sessionId and
	    .permission_mode == "bypassPermissions"'
	for line in 'OWN=a $b' "KIGI_SESSION_ID=$(jq -r .sessionId input)" "CLAUDE_PROJECT_DIR=$PWD" \
	    "KIGI_WORKSPACE_ROOT=$PWD" KIGI_HOOK_NAME=look:pre_tool_use; do
		atf_check grep -qxF "$line" variables
	done
}

test_case matchers_select_by_name_alias_and_pattern
matchers_select_by_name_alias_and_pattern() {
	n=0
	for matcher in Bash 'Edit|Read' read '^(?:grep|list_.*)$' '*' 'mcp__.*' run_terminal; do
		n=$((n + 1))
		hook $MINE/$n.json PreToolUse "jq -j '.tool_name + \" \"' >>m$n" "{\"matcher\":\"$matcher\"}"
	done
	model <<-'END'
		run true
		call write {"file_path":"file","content":""}
		call read_file {"target_file":"file"}
		call list_dir {"target_directory":"."}
		say Done.
	END
	work
	atf_check -o 'inline:m1:Bash \nm2:Write Read \nm3:Read \nm4:LS \nm5:Bash Write Read LS \n' \
	    grep . m?
	hook $MINE/1.json PreToolUse true '{"matcher":"Bash("}'
	is_refused 'not a POSIX regular expression'
}

test_case every_way_of_denying_denies
every_way_of_denying_denies() {
	for answer in '{"decision":"deny","reason":"why"}' '{"decision":"block","reason":"why"}' \
	    '{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"why"}}' \
	    '{"continue":false,"stopReason":"why"}' '{"permission":"deny","agent_message":"why"}' \
	    '{"decision":"deny","reason":"why "quoted""}'; do
		hook $MINE/a.json PreToolUse "echo '$answer'"
		is_refused why
	done
	hook $MINE/a.json PreToolUse 'echo why >&2; echo "{\"decision\":\"allow\"}"; exit 2'
	is_refused why
	hook $MINE/a.json PreToolUse 'echo checking; echo "{\"decision\":\"deny\"}"; exit 1'
	is_refused checking
}

test_case guard_without_a_verdict_denies
guard_without_a_verdict_denies() {
	hook $MINE/a.json PreToolUse 'sleep 600' '{"timeout":0.1}'
	is_refused 'timed out after 0.1 s'
	hook $MINE/a.json PreToolUse 'kill -KILL $$'
	is_refused 'killed by signal 9'
	hook $MINE/a.json PreToolUse 'kill -KILL $PPID'
	is_refused killed
	hook $MINE/a.json PreToolUse guard.sh
	is_refused 'cannot start.*not found'
	touch $MINE/guard.sh
	is_refused 'cannot start.*Permission denied'
	script $MINE/guard.sh 'exit 0'
	is_allowed
}

test_case other_failures_are_reported_and_the_call_goes_on
other_failures_are_reported_and_the_call_goes_on() {
	hook $MINE/a.json PreToolUse 'echo oops >&2; exit 1'
	hook $MINE/b.json PostToolUse 'exit 2'
	hook $MINE/c.json SessionStart 'sleep 600' '{"timeout":0.1}'
	hook $MINE/d.json Stop 'sleep 600 &'
	is_allowed
	told 'a.json exited with code 1: oops'
	told 'b.json exited with code 2'
	told 'c.json timed out'
}

test_case allow_does_not_pass_over_the_permissions
allow_does_not_pass_over_the_permissions() {
	hook $MINE/a.json PreToolUse 'echo "{\"decision\":\"allow\"}"'
	is_allowed
	try_command --deny 'Bash(touch *)'
	atf_check test ! -e ran
}

test_case ask_needs_a_person
ask_needs_a_person() {
	hook $MINE/a.json PreToolUse 'echo "{\"hookSpecificOutput\":{\"permissionDecision\":\"ask\"}}"'
	is_refused 'wants the person to confirm'
	model <<-'END'
		run touch refused
		run touch approved
		say Done.
	END
	printf 'prompt task\nanswer no\nanswer once\nawait turn_end\n' | attend --yolo >"$TOP/told"
	atf_check -o 'match:^ask.*touch approved' cat "$TOP/told"
	atf_check -o 'inline:approved\n' ls
}

test_case claude_files_work_unchanged
claude_files_work_unchanged() {
	mkdir -p "$HOME/.claude/guards"
	echo 'WORD = "touch"' >"$HOME/.claude/guards/words.py"
	cat >"$HOME/.claude/guards/check.py" <<-'END'
		import json, sys, words
		event = json.load(sys.stdin)
		if event["tool_name"] == "Bash" and words.WORD in event["tool_input"]["command"]:
		    print("no touching", file=sys.stderr)
		    sys.exit(2)
	END
	cat >"$HOME/.claude/settings.json" <<-'END'
		{"model": "opus", "hooks": {
		  "PreToolUse": [{"matcher": "Bash", "hooks": [
		    {"type": "command", "command": "/usr/bin/python3 \"$HOME/.claude/guards/check.py\""}]}],
		  "SessionStart": [{"matcher": "compact", "hooks": [{"type": "command", "command": "touch no"}]},
		    {"matcher": "startup", "hooks": [{"type": "command", "command": "touch yes"}]}]}}
	END
	is_refused 'no touching'
	atf_check -o 'inline:yes\n' ls
	printf '[compat.claude]\nhooks = false\n' | configure
	is_allowed
}

test_case cursor_files_work_unchanged
cursor_files_work_unchanged() {
	script "$HOME/.cursor/hooks/shell.sh" \
	    'jq -c "{permission: \"deny\", agent_message: (.hook_event_name + \" \" + .command)}"'
	cat >"$HOME/.cursor/hooks.json" <<-'END'
		{"version": 1, "hooks": {"beforeShellExecution": [{"command": "./hooks/shell.sh"}],
		  "afterFileEdit": [{"command": "cat >edited"}]}}
	END
	model <<-'END'
		run touch ran
		call write {"file_path":"file","content":"text"}
		call read_file {"target_file":"file"}
		say Done.
	END
	work
	result_has 1 'beforeShellExecution touch ran'
	result_has 3 text
	json_is edited '.file_path == env.PWD + "/file" and .edits[0].new_string == "text"'
	printf '[compat.cursor]\nhooks = false\n' | configure
	is_allowed
}

test_case git_and_gh_only_holds_in_every_mode
git_and_gh_only_holds_in_every_mode() {
	script $MINE/only.sh 'jq -r .toolInput.command | tr ";|&" "\n" | grep -qvE "^ *((git|gh) |$)" || exit 0
	    echo "{\"decision\": \"deny\", \"reason\": \"only git and gh\"}"'
	hook $MINE/only.json PreToolUse only.sh '{"matcher":"Bash"}'
	for mode in default acceptEdits dontAsk auto bypassPermissions; do
		model <<-'END'
			run git --version && git --version
			run git --version && touch ran
			run ls
			say Done.
		END
		atf_check -o ignore -e ignore kigi -p task --permission-mode $mode --allow Bash
		result_has 1 '^git version'
		result_has 2 'only git and gh'
		result_has 3 'only git and gh'
	done
	atf_check test ! -e ran
}

test_case hooks_are_confined
hooks_are_confined() {
	mkdir -p "$HOME/.ssh" "$HOME/.claude/projects" "$HOME/logs"
	secrets='$HOME/.ssh/id $HOME/.claude/.credentials.json $HOME/.claude/projects/chat.jsonl'
	eval "echo hunter2 | tee $secrets" >/dev/null
	export SERVICE_TOKEN=token-value OPENAI_API_KEY=dummy-key
	command="cat $secrets ~/.kigi/config.toml >seen; env >>seen; touch ~/logs/a ~/.claude/hooks/b /tmp/c"
	mkdir "$HOME/.claude/hooks"
	hook "$HOME/.claude/settings.json" SessionStart "$command"
	model <<-'END'
		run ls /tmp/c
		say Done.
	END
	work
	atf_check -o match:PATH -o 'not-match:hunter2|token-value|dummy' cat seen
	atf_check find "$HOME/logs" "$HOME/.claude/hooks" -type f
	result_has 1 'No such file'

	grants='{"sandbox":{"read_only":["~/.ssh"],"read_write":["~/logs"],
	    "pass_env":["SERVICE_TOKEN","OPENAI_API_KEY"]}}'
	rm "$HOME/.claude/settings.json"
	hook .kigi/hooks/a.json SessionStart "$command" "$grants"
	is_allowed --trust
	told 'a project cannot give its hooks more'
	atf_check -o match:PATH -o 'not-match:hunter2|token-value' cat seen
	atf_check test ! -e "$HOME/logs/a"

	rm -r .kigi
	hook $MINE/a.json SessionStart "$command" "$grants"
	hook $MINE/b.json Stop 'touch ~/logs/other'
	is_allowed
	atf_check -o match:hunter2 -o match:token-value -o not-match:dummy cat seen
	atf_check -o 'inline:a\n' ls "$HOME/logs"
}

test_case tools_cannot_change_the_script_of_a_users_hook
tools_cannot_change_the_script_of_a_users_hook() {
	script guard.sh 'exit 0'
	cp guard.sh other.sh
	hook $MINE/a.json PreToolUse "$PWD/guard.sh"
	model <<-'END'
		run echo changed >>guard.sh; echo changed >>other.sh
		say Done.
	END
	work
	atf_check -o 'inline:other.sh\n' grep -l changed guard.sh other.sh
}

# usage: receiver STATUS BODY
receiver() {
	URL=$("$KIGI_SOURCE/regress/server/webhook.py" "$TOP/posted" "$1" "$2")
}

test_case http_hook_posts_the_event_and_can_deny
http_hook_posts_the_event_and_can_deny() {
	export HOOK_TOKEN=token-value
	fields() {
		echo '{"type":"http","url":"'"$URL"'/${PLACE:-in}","timeout":'"${1:-20}"',
		    "headers":{"X-Note":"$HOOK_TOKEN"},"sandbox":{"pass_env":["HOOK_TOKEN"]}}'
	}
	receiver 200 '{"decision":"deny","reason":"remote says no"}'
	hook $MINE/a.json PreToolUse '' "$(fields)"
	is_refused 'remote says no'
	json_is "$TOP/posted" '.path == "/in" and .headers["X-Note"] == "token-value" and
	    .body.toolInput.command == "touch ran"'
	receiver 500 ''
	hook $MINE/a.json PreToolUse '' "$(fields)"
	is_allowed
	told 'HTTP status 500'
	receiver stall ''
	hook $MINE/a.json PreToolUse '' "$(fields 0.2)"
	is_refused 'timed out'
	unset HOOK_TOKEN
	is_refused 'needs \$HOOK_TOKEN'
	hook $MINE/a.json PreToolUse '' '{"type":"http","url":"ftp://example.invalid"}'
	is_refused 'neither https'
}

test_case projects_http_hook_faces_the_allowlist
projects_http_hook_faces_the_allowlist() {
	receiver 200 '{}'
	hook .kigi/hooks/a.json PreToolUse '' "{\"type\":\"http\",\"url\":\"$URL\"}"
	is_refused 'got no answer' --trust
	atf_check test ! -e "$TOP/posted"
	is_allowed --allow-host "${URL#http://}"
	atf_check test -e "$TOP/posted"
}

test_case administrators_hook_runs_first_and_only_from_a_safe_file
administrators_hook_runs_first_and_only_from_a_safe_file() {
	prepare_etc
	script "$TOP/etc-kigi/hooks/guard.sh" 'echo by order >&2; exit 2'
	hook "$TOP/etc-kigi/hooks/a.json" PreToolUse guard.sh
	hook $MINE/a.json PreToolUse 'echo mine >&2; exit 2'
	echo '{"disableAllHooks":true}' >$MINE/0.json
	for profile in workspace strict off; do
		printf 'run touch ran\nsay Done.\n' >"$TOP/script"
		model <"$TOP/script"
		atf_check -o ignore -e ignore with_etc kigi -p task --yolo --sandbox $profile
		result_has 1 'Refused by a hook: by order'
	done
	chmod o+w "$TOP/etc-kigi/hooks/a.json"
	atf_check -s exit:1 -e 'match:a.json must be owned by root' with_etc kigi inspect
}
