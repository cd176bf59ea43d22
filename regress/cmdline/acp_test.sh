#!/usr/bin/env atf-sh
# `kigi agent stdio`.
. "$KIGI_SOURCE/regress/cmdline/acp.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

test_case malformed_messages_are_answered_with_errors
malformed_messages_are_answered_with_errors() {
	editor <<-END
		call early session/list
		raw {"jsonrpc":
		raw [{"jsonrpc":"2.0","id":1,"method":"initialize"}]
		raw {"jsonrpc":"1.0","id":"old","method":"initialize"}
		raw {"jsonrpc":"2.0","id":{},"method":"initialize"}
		raw {"jsonrpc":"2.0","id":"nameless"}
		pad 50400000
		call version initialize
		$INITIALIZE
		notify no/such/thing {}
		call unknown x.ai/fs/list
		call array session/new []
		call relative session/new {"cwd":"project"}
		call gone session/new {"cwd":"/no/such/place"}
		call meta session/new {"cwd":"@cwd","_meta":{"rules":1}}
		call stranger session/prompt {"sessionId":"x","prompt":[]}
		call missing session/load {"sessionId":"00000000-0000-0000-0000-000000000000","cwd":"@cwd"}
		$NEW
	END
	seen '[.[] | select(.id == null).error.code] == [-32700, -32600, -32600, -32600]'
	refused early -32600 initialize
	refused old -32600
	refused nameless -32600
	refused version -32602
	result init '.protocolVersion == 1'
	refused unknown -32601
	for id in array relative gone meta; do refused $id -32602; done
	refused stranger -32002
	refused missing -32002
	refused new -32000 'kigi login'
}

test_case a_turn_shows_its_calls_and_asks_with_the_diff
a_turn_shows_its_calls_and_asks_with_the_diff() {
	printf 'one\ntwo' >list
	model <<-'END'
		think Look first.
		+ call todo_write {"todos":[{"id":"1","content":"Edit","status":"in_progress"}]}
		+ call search_replace {"file_path":"list","old_string":"two","new_string":"2"}
		run touch refused
		run touch ~/outside; echo '```' ready; until [ -e go ]; do sleep 0.02; done
		say Done.
	END
	editor <<-END
		call init initialize {"protocolVersion":1,"clientCapabilities":{"terminal":true,"fs":{"writeTextFile":true}}}
		call new session/new {"cwd":"@cwd","mcpServers":[],"_meta":{"systemPromptOverride":"You are a test."}}
		send turn session/prompt {"sessionId":"@session","prompt":[{"type":"text","text":"task"},{"type":"image","mimeType":"image/png","data":"aGk="},{"type":"resource","resource":{"uri":"file:///n","text":"embedded"}}]}
		answer once
		answer no-such-option
		answer once
		until ready\\n
		call second session/prompt {"sessionId":"@session","prompt":[{"type":"text","text":"more"}]}
		touch go
		wait turn
	END
	result turn '.stopReason == "end_turn" and (._meta.edited[0] | endswith("/list"))'
	refused second -32600 'under way'
	diff="[{type: \"diff\", path: \"$PWD/list\", oldText: \"one\ntwo\", newText: \"one\n2\"}]"
	seen "asked[0].toolCall | .toolCallId == \"2\" and .content == $diff"
	seen "[updates[] | select(.toolCallId == \"2\")][-1] | .status == \"completed\" and .content == $diff"
	seen 'asked[1] | (.toolCall.title | endswith("touch refused")) and .options[-1].kind == "reject_once"'
	seen 'any(updates[]; .content[0]?.content.text // "" | startswith("````\n"))'
	seen '["plan", "agent_thought_chunk", "available_commands_update"] - [updates[].sessionUpdate] == []'
	seen 'all(updates[]; .sessionUpdate != "user_message_chunk") and (said | endswith("Done."))'
	seen 'at(.id == "new") < at(.method == "session/update")'
	seen '[.[].method // empty] | unique == ["session/request_permission", "session/update"]'
	atf_check -o inline:'one\n2' cat list
	atf_check test ! -e refused -a ! -e "$HOME/outside"
	atf_check -o match:'You are a test' -o match:embedded \
	    -o match:'data:image/png;base64,aGk=' cat "$MODEL/1.json"
}

test_case sessions_are_listed_loaded_and_resumed
sessions_are_listed_loaded_and_resumed() {
	mkdir ../other
	model <<-'END'
		call write {"file_path":"made","content":"x\n"}
		say First answer.
		say Second answer.
	END
	atf_check -o ignore -e ignore kigi -p 'first task' --yolo
	id=$(kigi sessions --json | jq -r '.sessions[0].id')
	editor <<-END
		$INITIALIZE
		call all session/list
		call none session/list {"cwd":"$HOME/other"}
		call load session/load {"sessionId":"$id","cwd":"@cwd","mcpServers":[]}
		call close session/close {"sessionId":"$id"}
		call closed session/prompt {"sessionId":"$id","prompt":[]}
		call resume session/resume {"sessionId":"$id","cwd":"@cwd"}
		call turn session/prompt {"sessionId":"$id","prompt":[{"type":"text","text":"go on"}]}
	END
	result all "[.sessions[] | [.sessionId, .cwd, .title]] == [[\"$id\", \"$PWD\", \"first task\"]]"
	result none '.sessions == []'
	seen '.[:at(.id == "load")] | updates[0].content.text == "first task" and said == "First answer."'
	seen 'any(updates[]; .content[0]? | .type == "diff" and .oldText == null and .newText == "x\n")'
	refused closed -32002
	seen '.[at(.id == "load"):] | said == "Second answer."'
	atf_check -o match:'First answer' cat "$MODEL/3.text"
}

test_case a_stalled_session_delays_no_other_and_can_be_cancelled
a_stalled_session_delays_no_other_and_can_be_cancelled() {
	mkdir ../other
	model <<-'END'
		run touch never
		run pwd
		say Done.
	END
	editor --rules 'Be kind.' <<-END
		$INITIALIZE
		$NEW
		prompt stalled one
		until request_permission
		call other session/new {"cwd":"$HOME/other","mcpServers":[],"_meta":{"sandbox":"strict","rules":"Be terse."}}
		call mode session/set_mode {"sessionId":"@session","modeId":"auto"}
		prompt quick two
		wait quick
		notify session/cancel {"sessionId":"@session1"}
		wait stalled
	END
	option new sandbox workspace
	option other sandbox strict
	result quick '.stopReason == "end_turn"'
	result stalled '.stopReason == "cancelled"'
	result_has 1 "^$HOME/other"
	atf_check test ! -e never
	atf_check -o match:'Be kind' -o not-match:'Be terse' cat "$MODEL/1.json"
	atf_check -o match:'Be kind.*Be terse' cat "$MODEL/2.json"
}

test_case modes_options_and_commands_change_the_session
modes_options_and_commands_change_the_session() {
	mkdir .kigi && printf '[permission]\nallow = ["Bash(touch *)"]\n' >.kigi/config.toml
	model <<-'END'
		run touch made
		error 400 {"error":{"message":"no such thing"}}
	END
	printf '[model.second]\nmodel = "two"\nbase_url = "%s"\napi_key = "%s"\n' "$MODEL_URL" "$MODEL_KEY" | configure
	set='session/set_config_option {"sessionId":"@session","configId"'
	editor <<-END
		$INITIALIZE
		$NEW
		call plan session/set_mode {"sessionId":"@session","modeId":"plan"}
		call bad session/set_mode {"sessionId":"@session","modeId":"reckless"}
		call mode $set:"mode","value":"default"}
		call model $set:"model","value":"second"}
		call sandbox $set:"sandbox","value":"strict"}
		call typo $set:"sandbox","value":"stritc"}
		prompt trust /hooks-trust
		answer yes
		wait trust
		prompt turn task
		wait turn
	END
	result new '[.configOptions[] | select(.id == "model").options[].value] | sort == ["scripted", "second"]'
	seen 'said | test("not trusted")'
	seen '[updates[].currentModeId // empty] == ["plan", "default"]'
	refused bad -32602 'not a mode'
	option mode mode default
	option model model second
	option sandbox sandbox strict
	refused typo -32602 stritc
	refused turn -32603 'no such thing'
	request_is 1 '.model == "two"'
	atf_check test -e made
	status_is profile=workspace
}

test_case the_end_of_input_answers_what_was_asked_and_ends_every_process
the_end_of_input_answers_what_was_asked_and_ends_every_process() {
	echo 'say Unused.' >"$TOP/script" && model <"$TOP/script"
	printf '%s\r\n\n%s' '{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":7}}' \
	    "{\"jsonrpc\":\"2.0\",\"id\":\"new\",\"method\":\"session/new\",\"params\":{\"cwd\":\"$PWD\"}}" >"$TOP/input"
	atf_check -o save:"$TOP/seen" kigi agent stdio <"$TOP/input"
	result init '.protocolVersion == 1'
	result new .sessionId
	is_gone "$(helper_pid kigi-agent)" || atf_fail "the agent is still there"
	atf_check -s exit:1 -e match:'kigi trust' kigi agent --trust stdio
	atf_check -s exit:1 -e match:'stdio|serve|headless' kigi agent sdtio
}

test_case a_client_gives_an_agent_type_and_is_offered_skills
a_client_gives_an_agent_type_and_is_offered_skills() {
	mkdir -p "$HOME/.kigi/skills/greet"
	printf -- '---\ndescription: Greets\n---\nSay good morning.\n' >"$HOME/.kigi/skills/greet/SKILL.md"
	model <<-'END'
		say Done.
	END
	editor <<-END
		$INITIALIZE
		call named session/new {"cwd":"@cwd","mcpServers":{},"_meta":{"agentProfile":"explore"}}
		call typo session/new {"cwd":"@cwd","_meta":{"agentProfile":"exploer"}}
		call new session/new {"cwd":"@cwd","_meta":{"agentProfile":{"prompt":"You only read.","tools":["read_file"]}}}
		prompt turn /greet
		wait turn
	END
	option named mode plan
	refused typo -32603 exploer
	seen '["greet", "compact", "sandbox"] - [updates[].availableCommands[]?.name] == []'
	request_is 1 '[.tools[].function.name] == ["read_file"]'
	atf_check -o match:'You only read' -o match:'Say good morning' cat "$MODEL/1.json"
}

test_case a_background_task_starts_a_turn_which_a_prompt_waits_for
a_background_task_starts_a_turn_which_a_prompt_waits_for() {
	model <<-END
		call run_terminal_command {"command":"until [ -e go ]; do sleep 0.02; done","background":true}
		say Started.
		touch $TOP/woken
		+ wait $TOP/asked
		+ say Noticed.
		say Answered.
	END
	editor --yolo <<-END
		$INITIALIZE
		$NEW
		prompt first task
		wait first
		touch go
		exists $TOP/woken
		prompt second more
		call sync session/list
		touch $TOP/asked
		wait second
	END
	seen '.[at(.id == "first"):at(.id == "second")] | said | endswith("Noticed.Answered.")'
}

test_case reauth_signs_in_before_the_first_message
reauth_signs_in_before_the_first_message() {
	model <<-'END'
		say Done.
	END
	sed -i "s/^api_key = .*/auth_provider_command = \"echo $MODEL_KEY\"/" "$HOME/.kigi/config.toml"
	{
		echo scripted
		echo '{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":1}}'
	} >"$TOP/input"
	atf_check -o save:"$TOP/seen" -e match:'signed in to' kigi agent --reauth stdio <"$TOP/input"
	result init '.protocolVersion == 1'
	atf_check test -s "$HOME/.kigi/auth.json"
}

test_case a_clients_mcp_server_is_confined_and_its_session_alone_has_it
a_clients_mcp_server_is_confined_and_its_session_alone_has_it() {
	model <<-'END'
		call use_tool {"tool_name":"editorial__sh","tool_input":{"command":"test $TOKEN = dummy-editor-token && echo given; touch ~/outside"}}
		say Done.
		say Done.
	END
	server="{\"name\":\"editorial\",\"command\":\"$KIGI_SOURCE/regress/server/mcp.py\",\"args\":[],\"env\":[{\"name\":\"TOKEN\",\"value\":\"dummy-editor-token\"}]}"
	editor <<-END
		$INITIALIZE
		call new session/new {"cwd":"@cwd","mcpServers":[$server]}
		prompt turn task
		answer once
		wait turn
		call other session/new {"cwd":"@cwd","mcpServers":[]}
		prompt plain task
		wait plain
	END
	seen 'asked[0].toolCall | .toolCallId == "1" and (.content[0].content.text | contains("echo given"))'
	seen 'any(updates[]; .status == "completed" and (.content[0].content.text | test("given\n")))'
	atf_check test ! -e "$HOME/outside"
	atf_check -o match:editorial cat "$MODEL/2.json"
	atf_check -o not-match:editorial -o not-match:use_tool cat "$MODEL/3.json"
}

test_case the_first_prompt_asks_for_trust_and_other_launch_questions_name_the_way_on
the_first_prompt_asks_for_trust_and_other_launch_questions_name_the_way_on() {
	mkdir .kigi && printf '[permission]\nallow = ["Bash(touch *)"]\n' >.kigi/config.toml
	model <<-'END'
		run touch refused
		say Done.
		run touch made
		say Done.
	END
	editor <<-END
		$INITIALIZE
		call home session/new {"cwd":"$HOME"}
		$NEW
		prompt dropped task
		until request_permission
		notify session/cancel {"sessionId":"@session"}
		wait dropped
		prompt wary task
		answer no
		wait wary
		call other session/new {"cwd":"@cwd"}
		prompt trusting task
		answer yes
		wait trusting
	END
	refused home -32603 'start kigi in a project, or pass --allow-home'
	result dropped '.stopReason == "cancelled"'
	seen '[asked[].toolCall._meta.question] == ["trust", "command", "trust"]'
	seen 'asked[0] | .options[0].kind == "allow_always" and (.toolCall.content | tostring | contains("touch"))'
	atf_check test -e made -a ! -e refused
	host_refuses
	editor <<-END
		$INITIALIZE
		$NEW
	END
	refused new -32603 'run .kigi doctor. in a terminal'
}

test_case sessions_are_renamed_and_deleted_live_or_stored
sessions_are_renamed_and_deleted_live_or_stored() {
	mkdir ../other
	model <<-'END'
		say Done.
		+ repeat 2
	END
	atf_check -o ignore -e ignore kigi -p stored --cwd ../other
	id=$(kigi sessions --all --json | jq -r '.sessions[0].id')
	editor <<-END
		$INITIALIZE
		$NEW
		prompt turn live
		wait turn
		call stored session/set_title {"sessionId":"$id","title":"--all of it\\nand more"}
		call live session/set_title {"sessionId":"@session","title":" Named"}
		call blank session/set_title {"sessionId":"@session","title":" "}
		call both session/list
		call first session/delete {"sessionId":"$id"}
		call second session/delete {"sessionId":"@session"}
		call again session/delete {"sessionId":"$id"}
		call gone session/set_title {"sessionId":"$id","title":"x"}
		call none session/list
	END
	result stored '.title == "--all of it"'
	result both '[.sessions[].title] | sort == ["--all of it", "Named"]'
	seen '[updates[] | select(.sessionUpdate == "session_info_update").title] == ["Named"]'
	refused blank -32602
	for call in first second again; do result $call '. == {}'; done
	refused gone -32002
	result none '.sessions == []'
}

test_case commands_rewind_and_stop_tasks
commands_rewind_and_stop_tasks() {
	model <<-'END'
		say Kept.
		run echo fresh >made
		say Dropped.
		call run_terminal_command {"command":"sleep 600","background":true}
		say Started.
		say Stopped.
	END
	editor --yolo <<-END
		$INITIALIZE
		$NEW
		prompt one first
		wait one
		prompt two second
		wait two
		prompt list /rewind
		wait list
		prompt diff /diff
		wait diff
		prompt back /rewind 2
		answer yes
		wait back
		call load session/load {"sessionId":"@session","cwd":"@cwd"}
		prompt three third
		wait three
		prompt tasks /tasks
		wait tasks
		prompt typo /stop-task 99
		wait typo
		prompt stop /stop-task 2
		wait stop
	END
	seen '.[at(.id == "two"):at(.id == "diff")] | said | test("1. first\n2. second\n") and contains("+fresh")'
	seen '.[at(.id == "diff"):at(.id == "back")] | said | test("1 file changed") and (test("Kept") | not)'
	seen '.[at(.id == "back"):at(.id == "load")] | said == "Kept."'
	seen '.[at(.id == "three"):at(.id == "stop")] | said | test("2. sleep 600.*Not done.*Done"; "p")'
	atf_check test ! -e made
	atf_check -o not-match:Dropped cat "$MODEL/4.text"
}

test_case a_subagent_and_an_mcp_server_reach_the_person
a_subagent_and_an_mcp_server_reach_the_person() {
	model <<-'END'
		call spawn_subagent {"prompt":"Make it.","description":"maker"}
		run touch made
		say Made.
		call use_tool {"tool_name":"box__ask","tool_input":{}}
		say Done.
	END
	printf '[mcp_servers.box]\ncommand = "%s"\n' "$KIGI_SOURCE/regress/server/mcp.py" | configure
	editor --allow 'MCPTool(box__*)' <<-END
		call init initialize {"protocolVersion":1,"clientCapabilities":{"elicitation":{"form":{}}}}
		$NEW
		prompt turn task
		answer once
		answer fill
		type Ada
		answer _words
		type 36
		answer keep
		answer 0
		answer accept
		wait turn
	END
	seen 'asked[0].toolCall.title | test("maker.*touch made")'
	seen 'all(asked[1:][].options[]; .kind != "allow_always")'
	atf_check test -e made
	atf_check -o match:'"name": "Ada"' -o match:'"age": 36' cat "$MODEL/5.text"
}
