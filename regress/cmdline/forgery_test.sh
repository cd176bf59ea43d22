#!/usr/bin/env atf-sh
# A compromised child gains nothing: not by a message that is another's, nor by one of its own.
STRIDE=60
. "$KIGI_SOURCE/regress/cmdline/forgery.sh"

test_case an_agent_keeps_to_its_turn_and_cannot_spoil_the_journal
an_agent_keeps_to_its_turn_and_cannot_spoil_the_journal() {
	call='run_terminal_command|command,touch ran'
	echo 'say Done.' >"$TOP/script"
	model <"$TOP/script"
	compromise kigi-agent SUP_PROMPT
	forge 'AGENT_RECORD|9223372036854775807|{}' "AGENT_CALL|9223372036854775807|$call" \
	    "AGENT_TURN_END|EndTurn;AGENT_CALL|1|$call"
	atf_check -s ignore -o ignore -e ignore kigi -p task --yolo
	atf_check_equal 'AGENT_RECORD AGENT_CALL AGENT_CALL' "$(offences | xargs)"
	atf_check -o 'inline:Done.\n' kigi -p again -c
	atf_check test ! -e ran
}

# Only ever sampled, since each deed takes a whole turn.
test_case a_checkpoint_only_reports
a_checkpoint_only_reports() {
	compromise kigi-worker 'SUP_SPAWN checkpoint'
	takes_only 'JOB_FACT JOB_NOTICE JOB_RESULT' call_often 'run true'
}

test_case only_an_attended_agent_touches_durable_schedules
only_an_attended_agent_touches_durable_schedules() {
	model </dev/null
	compromise kigi-agent SUP_PROMPT
	forge 'AGENT_SCHEDULE|forget' 'AGENT_MEMORY|0|memory_get|path,project'
	atf_check -s ignore -o ignore -e ignore kigi -p task --experimental-memory
	atf_check_equal 'AGENT_SCHEDULE AGENT_MEMORY' "$(offences | xargs)"
	forge 'AGENT_SCHEDULE|forget;AGENT_MEMORY|1|memory_get|path,project'
	cp "$KIGI_BUILD/regress/standin/frontend" "$HELPERS/kigi-tui"
	printf '%s\n' 'prompt task' 'await turn_end' | attend --experimental-memory >/dev/null
	atf_check_equal '. ' "$(head -c 1 "$HELPERS/done") $(offences)"
}

test_case a_deny_rule_binds_a_servers_prompts_too
a_deny_rule_binds_a_servers_prompts_too() {
	model </dev/null
	server s
	compromise kigi-agent SUP_PROMPT
	for denied in s:refused other:cancelled; do
		forge 'AGENT_CALL|1|mcp_prompt|tool_name,s__review,tool_input,{}'
		rm -rf "$HOME/.kigi/sessions"
		atf_check -s ignore -o ignore -e ignore kigi -p task --deny "MCPTool(${denied%:*})"
		grep -q '"outcome":"refused"' "$HOME"/.kigi/sessions/*/*/journal.jsonl && outcome=refused ||
		    outcome=cancelled
		atf_check_equal "${denied#*:}" "$outcome"
	done
}

test_case a_parser_cannot_lend_an_origin_to_another_url
a_parser_cannot_lend_an_origin_to_another_url() {
	echo '# empty' | configure
	compromise kigi-parse SUP_GATHER
	entry=entry,choice,name,x,is_own,true,is_entry,true,origin,http://127.0.0.1:9
	forge "PARSE_GATHERED|$entry,base_url,http://127.0.0.1:90/v1;stay"
	atf_check -s exit:1 -e 'match:no model' kigi models
	forge "PARSE_GATHERED|$entry,base_url,http://127.0.0.1:9/v1;stay"
	atf_check -o match:127.0.0.1:9 kigi models
}

test_case a_projects_parser_cannot_name_a_file_to_replace
a_projects_parser_cannot_name_a_file_to_replace() {
	mkdir .kigi && touch .kigi/config.toml
	echo kept >"$HOME/.kigi/notes"
	compromise kigi-parse 'SUP_PARSE project-file'
	forge 'PARSE_ENTRY|script|../../notes;PARSE_DONE;stay'
	atf_check -s exit:1 -e 'match:broke the protocol' kigi sandbox run --trust -- true
	atf_check -o 'inline:kept\n' cat "$HOME/.kigi/notes"
	forge 'PARSE_ENTRY|permission,allow|Bash(x);PARSE_DONE;stay'
	atf_check kigi sandbox run --trust -- true
}

test_case a_projects_parser_cannot_spare_a_setting_the_need_for_trust
a_projects_parser_cannot_spare_a_setting_the_need_for_trust() {
	mkdir .kigi && touch .kigi/config.toml
	compromise kigi-parse 'SUP_PARSE project-file'
	forge 'PARSE_ENTRY|hook,PreToolUse|true||1|1|1;PARSE_DONE;stay'
	atf_check -e 'match:not trusted' kigi sandbox run -- true
	forge 'PARSE_ENTRY|sandbox,network|allow||1|1|1;PARSE_DONE;stay'
	atf_check -o 'match:allowlist' -e ignore kigi sandbox status
	honest='PARSE_ENTRY|sandbox,network|allow||1|0|0;PARSE_DONE;stay'
	forge "$honest" "$honest"
	atf_check kigi sandbox run --trust -- true
	atf_check -o 'match:allow' -o 'not-match:allowlist' -e ignore kigi sandbox status
}

test_case a_command_that_the_splitter_fails_on_is_refused_and_the_next_is_read
a_command_that_the_splitter_fails_on_is_refused_and_the_next_is_read() {
	model <<-EOF
		run touch unread
		run touch uneven
		run touch read
		say Done.
	EOF
	compromise kigi-parse SUP_SPLIT
	forge short 'PARSE_SCRIPT|a,b|a|a|a|a|3'
	atf_check -o ignore -e 'match:no rule could be checked' kigi -p task --yolo
	atf_check test ! -e unread -a ! -e uneven -a -e read
}

test_case a_splitter_that_has_read_a_command_reads_no_rule
a_splitter_that_has_read_a_command_reads_no_rule() {
	model <<-'EOF'
		run mkdir .kigi; echo 'permission.deny = ["Bash(touch late)"]' >.kigi/config.toml
		say Done.
		run touch late
		run touch other
		say Done.
	EOF
	compromise kigi-parse SUP_SPLIT
	cp "$KIGI_BUILD/regress/standin/frontend" "$HELPERS/kigi-tui"
	forge 'PARSE_SCRIPT|a|a|a|a|a|3;stay'
	printf '%s\n' 'prompt x' 'await turn_end' 'command hooks-trust' 'prompt y' 'await turn_end' |
	    attend --yolo >"$TOP/out"
	atf_check test -s "$HELPERS/done"
	result_has 2 'deny rule'
	atf_check -o 'inline:other\n' ls
}

test_case a_hooks_job_cannot_choose_where_it_posts
a_hooks_job_cannot_choose_where_it_posts() {
	hook $MINE/a.json PreToolUse '' '{"type":"http","url":"https://a.test/in"}'
	compromise kigi-worker 'SUP_SPAWN hook'
	printf 'JOB_MATCHED|%s\n' 'https://a.test/in|a.test:443' 'https://b.test/in|b.test:443' \
	    'https://b.test/in|a.test:443' 'https://a.test/in|b.test:443' >"$TOP/sent"
	carry_out call_often 'run true' <"$TOP/sent"
	atf_check_equal 'JOB_MATCHED JOB_MATCHED JOB_MATCHED' "$(offences | xargs)"
	atf_check -o 'inline:2\n' grep -c 'kigi-uplink is process' "$KIGI_LOG_FILE"
}

test_case a_sign_in_to_a_server_cannot_ask_for_a_key
a_sign_in_to_a_server_cannot_ask_for_a_key() {
	remote
	printf '[mcp_servers.s]\nurl = "%s/mcp"\n' "$URL" | configure
	compromise kigi-login SUP_LOGIN
	forge 'LOGIN_NOTICE|x;LOGIN_WANTS_SECRET|Your model key'
	atf_check -s exit:1 -o ignore -e ignore kigi mcp login s
	atf_check_equal LOGIN_WANTS_SECRET "$(offences)"
}

test_case a_token_command_opens_no_browser
a_token_command_opens_no_browser() {
	model </dev/null
	sed -i '/^api_key/d' "$HOME/.kigi/config.toml"
	echo "auth_provider_command = 'echo $MODEL_KEY'" | configure
	compromise kigi-login SUP_LOGIN
	forge 'LOGIN_WANTS_COMMAND|fd|fd|fd;LOGIN_VISIT|https://a.test/token'
	atf_check -s exit:1 -o ignore -e ignore kigi models scripted
	atf_check_equal LOGIN_VISIT "$(offences | uniq)"
}

test_case an_answer_to_a_subagents_server_changes_no_mode
an_answer_to_a_subagents_server_changes_no_mode() {
	server s
	helper_model child <<-END
		$(use s__echo)
		say Done.
	END
	compromise kigi-mcp SUP_MCP_SETUP
	model <<-END
		run until test -s $HELPERS/done; do sleep 0.02; done
		$(spawn child '"subagent_type":"child"')
		say Done.
	END
	question='MCP_WANTS_SERVER|fd|fd;MCP_ASK|Go on?|bypassPermissions,Yes;stay'
	forge 'MCP_STATUS|state,ready|{"tools":[{"name":"echo"}]};stay' "$question"
	cp "$KIGI_BUILD/regress/standin/frontend" "$HELPERS/kigi-tui"
	printf '%s\n' 'prompt task' 'answer bypassPermissions' |
	    attend --permission-mode auto >"$TOP/frames"
	atf_check -o 'match:^ask.*Subagent.*MCP server s' cat "$TOP/frames"
	atf_check -s exit:1 grep -r '"mode":"bypassPermissions"' "$HOME/.kigi/sessions"
}

test_case a_servers_choices_must_come_in_pairs
a_servers_choices_must_come_in_pairs() {
	server s
	compromise kigi-mcp SUP_MCP_SETUP
	model <<-END
		run until test -s $HELPERS/done; do sleep 0.02; done
		say Done.
	END
	forge 'MCP_WANTS_SERVER|fd|fd;MCP_ASK|Go on?|a,A,b'
	cp "$KIGI_BUILD/regress/standin/frontend" "$HELPERS/kigi-tui"
	printf '%s\n' 'prompt task' 'await turn_end' | attend --yolo >"$TOP/frames"
	atf_check -o match:^turn_end -o not-match:^ask cat "$TOP/frames"
	atf_check_equal MCP_ASK "$(offences)"
}

test_case a_headless_client_passes_no_command_to_the_leader
a_headless_client_passes_no_command_to_the_leader() {
	model </dev/null
	compromise kigi-headless SUP_STATUS
	leader_start
	forge 'UI_COMMAND|sandbox|off'
	atf_check -s exit:1 -e 'match:broke the protocol: UI_COMMAND' kigi --leader -p task
	leader_stop
}
