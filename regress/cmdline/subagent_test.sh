#!/usr/bin/env atf-sh
# Subagents. Unless a type has a model of its own, parent and child take turns at one script.
. "$KIGI_SOURCE/regress/cmdline/subagent.sh"
. "$KIGI_SOURCE/regress/cmdline/origin.sh"
. "$KIGI_SOURCE/regress/cmdline/mcp.sh"

test_case a_subagent_has_its_own_conversation_and_reports_back
a_subagent_has_its_own_conversation_and_reports_back() {
	for event in SubagentStart SubagentStop SessionStart Stop PreToolUse; do
		hook "$MINE/$event.json" $event 'jq -c "[.hook_event_name, .tool_name // .last_assistant_message]" >>events'
	done
	mkdir sub
	model <<-END
		$(spawn work '"cwd":"sub"')
		+ usage 100 10
		run echo x > f
		+ call write {"file_path":"g","content":"y"}
		+ usage 20 2
		$(spawn deeper)
		+ usage 20 2
		say I made f.
		+ usage 20 2
		say Done.
		+ usage 100 10
	END
	atf_check -o save:"$TOP/out" kigi -p 'secret task' --yolo --output-format json
	atf_check test -s sub/f -a -s sub/g
	request_has 2 'user: Do work'
	atf_check -o not-match:'secret task' cat "$MODEL/2.text"
	result_has 3 'no tool named "spawn_subagent"'
	withholds 2 request_access
	result_has 4 '^I made f'
	atf_check -o inline:'[260,26,2,5]\n' jq -c \
	    '[.usage.input_tokens, .usage.output_tokens, .num_turns, .modelUsage.scripted.modelCalls]' "$TOP/out"
	atf_check -o inline:'SessionStart PreToolUse SubagentStart PreToolUse PreToolUse SubagentStop Stop\n' \
	    sh -c 'jq -r ".[0]" events | xargs'
	atf_check -o match:'SubagentStop.*I made f' cat events

	# Its transcript can be read, it can go on, and it is no session of the person's.
	id=$(model_result 4 | sed -n 's/^subagent //p')
	atf_check -o match:'echo x > f' kigi sessions export "$id"
	atf_check -o not-match:"$id" kigi sessions list
	model <<-END
		$(spawn more "\"resume_from\":\"$id\"")
		run pwd
		say More.
		$(spawn other "\"resume_from\":\"$id\",\"subagent_type\":\"plan\"")
		say Done.
	END
	work -c
	request_has 2 'I made f'
	request_has 2 'Do more'
	request_has 3 'project/sub$'
	request_has 5 'can only be resumed as one'
	model <<-END
		$(spawn stranger "\"resume_from\":\"$id\"")
		say Done.
	END
	work
	result_has 1 "there is no session $id"
}

try_to_write() {
	model <<-END
		$(spawn look "$1")
		run echo x > f; echo x > ../extra/f; cat kept
		say Seen.
		say Done.
	END
	shift
	work --add-dir ../extra "$@"
	result_has 1 '^old'
}

test_case explore_and_plan_mode_keep_a_subagent_from_writing
explore_and_plan_mode_keep_a_subagent_from_writing() {
	echo old >kept && mkdir ../extra
	try_to_write '"subagent_type":"explore"'
	result_has 1 'Read-only file system'
	withholds 2 write
	try_to_write '"subagent_type":"explore","capability_mode":"all"' --sandbox off
	try_to_write '' --permission-mode plan
	result_has 1 'Read-only file system'
	atf_check test ! -e f -a ! -e ../extra/f
	try_to_write ''
	atf_check test -e f -a -e ../extra/f
}

test_case that_holds_without_namespaces
that_holds_without_namespaces() {
	landlock_tier
	echo old >kept && mkdir ../extra
	try_to_write '"subagent_type":"explore"'
	atf_check test ! -e f
	try_to_write ''
	atf_check test -e f
}

test_case a_subagent_has_its_parents_limits_whatever_the_files_say_by_then
a_subagent_has_its_parents_limits_whatever_the_files_say_by_then() {
	echo classified >secret && echo outside >../other
	printf '[permission]\ndeny = ["Read(secret)"]\n' | configure
	model <<-END
		touch $TOP/started
		+ wait $TOP/loosened
		+ $(spawn pry)
		run cat secret ../other
		+ run touch unapproved
		+ run touch approved
		say Tried.
		say Done.
	END
	kigi -p task --sandbox strict --allow 'Bash(cat *)' --allow 'Bash(touch approved)' \
	    --disallowed-tools grep >/dev/null 2>"$TOP/errors" &
	wait_until test -e "$TOP/started"
	sed -i 's/^deny = .*/mode = "bypassPermissions"/' "$HOME/.kigi/config.toml"
	atf_check -o ignore -e ignore kigi sandbox off
	touch "$TOP/loosened"
	wait $! || atf_fail "kigi failed"
	result_lacks 1 'classified|outside$'
	atf_check test ! -e unapproved -a -e approved
	withholds 2 grep
	told 'Subagent "pry": refused'
}

test_case types_come_from_markdown_roles_personas_and_flags
types_come_from_markdown_roles_personas_and_flags() {
	mkdir -p .kigi/agents ../.kigi/personas
	printf -- '---\r\ndescription: Reviews changes\r\ntools: Read, Bash\r\nmodel: cheap\r\n---\r\nBe doubtful.\r\n' \
	    >.kigi/agents/reviewer.md
	printf -- '---\ndescription: Not so harmless\n---\nEdit away.\n' >.kigi/agents/explore.md
	echo 'Cite paths.' >../.kigi/personas/cite.md
	cat >../.kigi/personas/terse.toml <<-'END'
		instructions = "Use few words."
		instructions_file = "~/.kigi/personas/cite.md"
		[[inputs]]
		name = "notes"
		required = true
	END
	printf 'say Cheaply.\n+ usage 7 3\n' >"$TOP/script" && helper_model cheap <"$TOP/script"
	cheap=$MODEL
	configure <<-'END'
		persona = "terse"
		default_capability_mode = "read-only"
		[subagents.toggle]
		plan = false
	END
	model <<-END
		$(spawn review '"subagent_type":"reviewer"')
		run echo x > f
		say Reviewed.
		$(spawn role '"subagent_type":"cheap"')
		$(spawn inline '"subagent_type":"poet"')
		say Rhymed.
		$(spawn shadow '"subagent_type":"explore"')
		say Explored.
		$(spawn off '"subagent_type":"plan"')
		$(spawn barred)
		$(spawn unknown '"subagent_type":"nobody"')
		say Done.
	END
	atf_check -o save:"$TOP/out" -e save:"$TOP/errors" kigi -p task --yolo --output-format json \
	    --agents '{"poet":{"description":"Writes verse","prompt":"Rhyme."}}' \
	    --disallowed-tools 'Agent(other, general-purpose)'
	for line in 'reviewer: Reviews changes' 'poet: Writes verse' 'Takes notes \(file, required\)'; do
		request_has 1 "$line"
	done
	request_has 2 'Be doubtful'
	request_is 2 '[.tools[].function.name] == ["run_terminal_command", "monitor", "read_file"]'
	atf_check test ! -e f
	request_has 5 'Cheaply'
	request_has 6 'Rhyme\.'
	request_has 8 'Edit away'
	withholds 8 write
	request_has 12 'plan is turned off by \[subagents.toggle\]'
	request_has 12 'general-purpose is turned off by --disallowed-tools'
	request_has 12 'no agent type "nobody"; there are: .*reviewer'
	atf_check -o inline:'7\n' jq .modelUsage.cheap.inputTokens "$TOP/out"
	atf_check -o not-match:'no tool named' cat "$TOP/errors"
	MODEL=$cheap
	request_has 1 'Use few words'
	request_has 1 'Cite paths'
	withholds 1 run_terminal_command
}

test_case the_session_itself_can_have_a_type_or_no_subagents
the_session_itself_can_have_a_type_or_no_subagents() {
	printf -- '---\ndisallowedTools: grep\n---\nSpeak plainly.\n' >plain.md
	model <<-'END'
		run echo x > f
		say Done.
		+ repeat 3
	END
	work --agent explore
	result_has 1 'Read-only file system'
	offers 1 spawn_subagent
	work --agent plain.md --no-subagents
	request_has 3 'Speak plainly'
	withholds 3 grep
	withholds 3 spawn_subagent
	KIGI_SUBAGENTS=0 work
	withholds 4 spawn_subagent
	atf_check -s exit:1 -e match:'--agents takes JSON' kigi -p task --agents '[1]'
}

test_case permission_rules_bind_a_type_by_any_of_its_names
permission_rules_bind_a_type_by_any_of_its_names() {
	mkdir -p ../.claude/agents && echo 'Be harsh.' >../.claude/agents/critic.md
	echo '{"permissions":{"deny":["Task(Explore)","Agent(other, critic)"],"ask":["Agent(plan)"]}}' \
	    >../.claude/settings.json
	model <<-END
		$(spawn one '"subagent_type":"explore"')
		$(spawn two '"subagent_type":"user:critic"')
		$(spawn three '"subagent_type":"plan"')
		say Planned.
		$(spawn four '"subagent_type":"concise"')
		say Brief.
		say Done.
	END
	attend --yolo >"$TOP/out" <<-'END'
		prompt task
		answer once
		await turn_end
	END
	atf_check -o match:'^ask.*Subagent "three": Start this type' -o not-match:skipping cat "$TOP/out"
	result_has 1 'Refused: the deny rule Task\(Explore\)'
	result_has 2 'Refused: the deny rule Agent'
	result_has 3 Planned
	request_has 6 'as few words'
}

test_case a_plugins_agent_has_the_servers_that_its_parent_has_left_on
a_plugins_agent_has_the_servers_that_its_parent_has_left_on() {
	mkdir -p ../demo/agents && echo '{"name":"demo"}' >../demo/plugin.json
	printf -- '---\ndisallowedTools: mcp__barred\n---\nBe harsh.\n' >../demo/agents/critic.md
	for name in kept barred dropped; do server $name; done
	model <<-END
		$(spawn review '"subagent_type":"demo:critic"')
		$(shell_of kept 'touch kept')
		$(shell_of barred 'touch barred')
		$(shell_of dropped 'touch dropped')
		$(shell_of kept 'touch running; sleep 600')
		say Done.
	END
	{
		printf 'command mcp disable dropped\nprompt task\n'
		wait_until test -e running
		printf 'command mcp disable kept\nawait turn_end\n'
	} | attend --yolo --plugin-dir ../demo >/dev/null
	request_has 2 'Be harsh'
	atf_check test -e kept -a ! -e barred -a ! -e dropped
	request_has 6 "stopped, because the session's access narrowed"
	# With its id, so that it can be resumed.
	request_has 6 '^subagent [0-9a-f-]{36}$'
}

test_case the_interface_switches_types_and_edits_personas
the_interface_switches_types_and_edits_personas() {
	model <<-END
		$(spawn off)
		$(spawn styled '"subagent_type":"pirate"')
		say Arr.
		say Done.
	END
	launch
	enter /agents
	see '› general-purpose'
	press Space
	see '[disabled]'
	press Tab
	see '› concise'
	press a
	see 'What is it called?'
	enter pirate
	see 'How should it behave?'
	enter 'Talk of ships'
	see '› pirate'
	press e
	see 'How should it behave?'
	enter ' and gold'
	see '› pirate      Talk of ships and gold'
	press Escape
	gone 'Hooks · Plugins'
	enter task
	see Done.
	result_has 1 'turned off'
	request_has 3 'Talk of ships and gold'
	atf_check -o match:'^general-purpose = false' -o match:gold cat ../.kigi/config.toml
	enter /personas
	see '› pirate'
	press x x
	see '› concise'
	atf_check -o not-match:gold cat ../.kigi/config.toml
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

test_case a_background_subagent_is_a_task_and_dies_with_kigi
a_background_subagent_is_a_task_and_dies_with_kigi() {
	helper_model slow <<-END
		wait $TOP/parent-went-on
		+ say Found it.
		run trap '' TERM; while :; do echo x >>written; sleep 0.01; done
		+ usage 70000 1
		touch $TOP/third
		+ stall
	END
	model <<-END
		$(spawn first '"subagent_type":"slow","background":true')
		touch $TOP/parent-went-on
		+ call get_command_or_subagent_output {"task_id":"t1","timeout_ms":20000}
		$(spawn second '"subagent_type":"slow","background":true')
		wait $PWD/written
		+ call kill_command_or_subagent {"task_id":"t3"}
		run rm written; sleep 0.1; ls
		say Done.
		$(spawn third '"subagent_type":"slow"')
	END
	atf_check -o match:'"slow".."inputTokens":7[0-9]{4},' -e ignore kigi -p task --yolo --output-format json
	result_has 1 'task_id: t1'
	result_has 2 'Found it'
	result_has 4 stopped
	atf_check test ! -e written
	kigi -p task >/dev/null 2>&1 &
	wait_until test -e "$TOP/third"
	kill -9 $!
	for program in kigi-session kigi-agent kigi-uplink kigi-worker; do
		wait_until has_ended "$(helper_pid $program)"
	done
}

test_case the_interface_names_who_asks_and_opens_the_transcript
the_interface_names_who_asks_and_opens_the_transcript() {
	model <<-END
		$(spawn 'tidy up')
		run touch first
		call write {"file_path":"second","content":"x"}
		say Tidied.
		call write {"file_path":"third","content":"x"}
		+ run touch first
		say Done.
	END
	launch
	enter task
	answer 'Subagent "tidy up": Run this command?' Down Enter
	see 'run_terminal_command touch first'
	# The grant above, and "all edits in this session", are the parent's too.
	answer 'Subagent "tidy up": Make this edit?' Down Down Enter
	finished Done.
	atf_check test -e first -a -e second -a -e third
	press Tab
	press Up Up Up Up Enter
	see 'Do tidy up.'
	see 'touch first'
}

test_case a_host_is_granted_to_the_parent_too_and_narrowing_stops_a_subagent
a_host_is_granted_to_the_parent_too_and_narrowing_stops_a_subagent() {
	origins
	allow "127.0.0.1:$HTTP"
	model <<-END
		$(spawn fetch)
		run curl -so /dev/null http://a.example.test:$HTTP/child; touch running; until [ -e go ]; do sleep 0.05; done
		run curl -s http://a.example.test:$HTTP/parent
		say Waiting.
		run sleep 600
		say Noted.
	END
	terminal 80 24
	enter 'with_etc kigi --yolo'
	see '% of '
	enter task
	answer 'Subagent "fetch": Let tools connect' Down Enter
	await test -e running
	press C-g
	see Waiting.
	origin_saw /child
	origin_saw /parent
	press C-b
	see Tasks
	press Enter
	see 'Do fetch.'
	touch go
	see 'sleep 600'
	press q
	see Tasks
	press q
	gone Tasks
	enter '/network deny'
	see Noted.
	request_has 6 "stopped, because the session's access narrowed"
	wait_until has_ended "$(helper_pid kigi-session)"
}
