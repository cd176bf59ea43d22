#!/usr/bin/env atf-sh
# The tool loop, and what the model and the person are told, on each protocol.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

PNG=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==

# Prints the bodies of the journal's records of one kind.
journal() {
	cat "$HOME"/.kigi/sessions/*/*/journal* | jq -c "select(.kind == \"$1\") | .body"
}

test_case takes_a_failing_test_to_a_passing_one
takes_a_failing_test_to_a_passing_one() {
	printf '#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(2, 3) == 5); }\n' \
	    >test.c
	printf 'check:\n\tcc -o test test.c add.c && ./test\n' >Makefile
	for protocol in $PROTOCOLS; do
		printf 'int add(int a, int b)\n{\n\treturn a - b;\n}\n' >add.c
		model "$protocol" <<-'EOF'
			run make check
			think The assertion is about add.
			+ call grep {"pattern":"int add"}
			+ call read_file {"target_file":"add.c"}
			call search_replace {"file_path":"add.c","old_string":"a - b","new_string":"a + b"}
			+ run make -s check && echo passes
			say add subtracted.
		EOF
		atf_check -o 'inline:add subtracted.\n' kigi -p 'make the failing test pass' --yolo
		result_has 1 'Assertion.*failed'
		result_has 2 'add\.c'
		result_has 3 'return a - b'
		result_has 5 '^passes'
		atf_check make -s check
		atf_check -o 'inline:1\n' sh -c "cut -d ' ' -f 2 '$MODEL/log' | sort -u"
	done
}

test_case the_request_is_small_and_only_grows
the_request_is_small_and_only_grows() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			think Step {n}.
			+ run echo {n}
			+ repeat 3
			say Done.
			say Again.
		EOF
		atf_check -o ignore kigi -p first --yolo
		atf_check -o ignore kigi -c -p second --yolo
		atf_check test "$(model_request 1 | wc -c)" -lt 16000
		# shellcheck disable=SC2016 # jq's variables
		atf_check -o ignore jq -es 'map(del(.. | .cache_control?) |
		    [.tools, .system, .instructions] + (.messages // .input)) |
		    .[-1] as $last | length == 5 and all(. == $last[:length])' "$MODEL"/?.json
	done
}

test_case messages_marks_the_system_prompt_and_the_last_two_inputs
messages_marks_the_system_prompt_and_the_last_two_inputs() {
	model messages <<-'EOF'
		run true
		+ run true
		+ repeat 3
		say Done.
	EOF
	atf_check -o ignore kigi -p task --yolo
	marks='[paths | select(.[-1] == "cache_control") | .[:-1] | join(".")]'
	request_is 1 "$marks"' == ["system.0", "messages.0.content.0"]'
	request_is 4 "$marks"' == ["system.0", "messages.4.content.1", "messages.6.content.1"]'
}

test_case reads_run_together_and_the_rest_in_order
reads_run_together_and_the_rest_in_order() {
	echo old | tee file >guarded
	printf '[permission]\nask = ["Read(guarded)"]\n' | configure
	model <<-'EOF'
		call read_file {"target_file":"guarded"}
		+ call read_file {"target_file":"file"}
		+ run sleep 0.1; echo new >file
		+ run cat file
		+ call read_file {"target_file":"file"}
		say Done.
	EOF
	# The second call must end while the first still waits for an answer.
	attend --yolo >screen <<-'EOF'
		prompt task
		await call_ended
		answer no
		await turn_end
	EOF
	atf_check_equal '2 1 3 4 5' "$(awk '$1 == "call_ended" { print $2 }' screen | xargs)"
	result_lacks 1 old
	result_has 2 old
	result_has 4 new
	result_has 5 new
}

test_case faulty_arguments_are_errors_and_never_run
faulty_arguments_are_errors_and_never_run() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			call run_terminal_command {"command":"touch ran"
			+ call run_terminal_command {"command":"true","command":"touch ran"}
			+ call run_terminal_command {"command":"touch ran\u0000 not"}
			+ call run_terminal_command {"cmd":"touch ran"}
			+ call run_terminal_command {"command":"touch ran","timeout":"5"}
			+ call run_terminal_command ["touch ran"]
			+ call shell.exec {"command":"touch ran"}
			+ call grep {"pattern":"x","output_mode":"all"}
			+ call run_terminal_command {"command":"echo fine","timeout":null,"cwd":"/"}
			say <tool_call>{"name":"run_terminal_command","arguments":{"command":"touch ran"}}</tool_call>
		EOF
		atf_check -o match:tool_call kigi -p task --yolo
		atf_check test ! -e ran
		result_has 1 'not valid JSON'
		result_has 2 'given twice'
		result_has 3 NUL
		result_has 4 '"command" is required'
		result_has 5 '"timeout" must be a JSON integer'
		result_has 6 'must be a JSON object'
		result_has 7 'no tool named.*run_terminal_command'
		result_has 8 'one of: content'
		result_has 9 '^fine'
		result_has 9 'ignored: cwd'
	done
}

test_case only_the_chosen_tools_are_offered
only_the_chosen_tools_are_offered() {
	model <<-'EOF'
		run touch ran
		say Done.
	EOF
	atf_check -o ignore kigi -p task --yolo --tools read_file,grep
	request_is 1 '[.tools[].function.name] == ["read_file", "grep"]'
	result_has 1 'no tool named'
	atf_check test ! -e ran
}

test_case calls_of_a_reply_that_ran_out_of_tokens_are_not_run
calls_of_a_reply_that_ran_out_of_tokens_are_not_run() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			run touch ran
			+ finish length
			+ repeat 3
			run touch ran
			+ finish refusal
		EOF
		atf_check -o match:MaxTokens -e ignore kigi -p task --yolo --output-format json
		result_has 1 'output limit'
		atf_check -o match:Refusal -e ignore kigi -c -p more --yolo --output-format json
		atf_check test ! -e ran
	done
}

test_case max_turns_stops_the_loop
max_turns_stops_the_loop() {
	model <<-'EOF'
		run touch {n}
		+ repeat 3
	EOF
	atf_check -s exit:1 -o match:MaxTurns -e ignore \
	    kigi -p task --yolo --max-turns 2 --output-format json
	atf_check -o 'inline:1\n2\n' ls
}

test_case images_reach_the_model_from_prompts_and_tools
images_reach_the_model_from_prompts_and_tools() {
	echo "$PNG" | base64 -d >dot.png
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			call read_file {"target_file":"dot.png"}
			say Seen.
		EOF
		atf_check -o 'inline:Seen.\n' kigi --prompt-json '[{"type":"text","text":"Compare"},
		    {"type":"image","mimeType":"image/png","data":"'"$PNG"'"},
		    {"type":"resource","resource":{"uri":"file:///a.c","text":"int attached;"}},
		    {"type":"resource_link","name":"b.c","uri":"file:///b.c"}]'
		atf_check -o 'match:int attached;' -o 'match:file:///b.c' cat "$MODEL/1.text"
		atf_check_equal 2 "$(model_request 2 | grep -oF "$PNG" | wc -l)"
	done
	atf_check -s exit:1 -e match:image/tiff \
	    kigi --prompt-json '[{"type":"image","mimeType":"image/tiff","data":"AAAA"}]'
}

test_case rules_join_or_replace_the_system_prompt
rules_join_or_replace_the_system_prompt() {
	printf '\357\273\277Use tabs.\r\nBe kind.\r\n' >AGENTS.md
	model <<-'EOF'
		say Done.
		+ repeat 2
	EOF
	atf_check -o ignore kigi -p task --rules 'No gotos.'
	request_is 1 '.messages[0].content | contains("\">\nUse tabs.\nBe kind.\n</rules>") and
	    contains("<human_rules>\nNo gotos.\n</human_rules>") and contains("profile workspace")'
	request_is 1 '.messages[1].content == "task"'
	atf_check -o ignore kigi -p task --rules 'No gotos.' --system-prompt-override 'Be a poet.'
	request_is 2 '.messages[0].content == "Be a poet." and (tostring | contains("gotos") | not)'
	request_is 2 '.messages[1].content | contains("Use tabs.") and endswith("task")'
}

test_case a_sandbox_change_is_told_without_touching_the_prefix
a_sandbox_change_is_told_without_touching_the_prefix() {
	model <<-'EOF'
		say Done.
		+ repeat 3
	EOF
	attend >screen <<-'EOF'
		prompt one
		await turn_end
		command sandbox read-only
		prompt two
		await turn_end
		prompt three
		await turn_end
	EOF
	request_is 3 '.messages | map(.content | contains("profile read-only")) | indices(true) == [3]'
	atf_check_equal "$(jq '.messages[0]' "$MODEL/1.json")" "$(jq '.messages[0]' "$MODEL/3.json")"
}

test_case the_display_shows_and_keeps_each_thing_once
the_display_shows_and_keeps_each_thing_once() {
	echo text >file
	model <<-'EOF'
		think Plan it first.
		+ call todo_write {"todos":[{"content":"Read","status":"in_progress"}]}
		+ call todo_write {"todos":[{"content":"Read","status":"maybe"}]}
		+ call read_file {"target_file":"file"}
		+ usage 100 20
		say "One half, "
		+ say and the other.
		+ usage 30 5 120
	EOF
	atf_check -o save:events kigi -p task --output-format streaming-json
	atf_check -o ignore jq -es '(map(select(.type == "text").data) | add) ==
	    "One half, and the other."
	    and (.[-1].usage | [.input_tokens, .cache_read_input_tokens, .output_tokens]) ==
	    [130, 120, 25]' events
	journal display | jq -c '[.sessionUpdate, .toolCallId, .status, .title, .kind, .used,
	    .content?.text?, .entries[0].content, .locations[0].path] | map(values)' >kept
	cat >expected <<-EOF
		["user_message_chunk","task"]
		["agent_thought_chunk","Plan it first."]
		["tool_call","1","pending","Update the to-do list","think"]
		["tool_call","2","pending","Update the to-do list","think"]
		["tool_call","3","pending","Read file","read","$PWD/file"]
		["usage_update",120]
		["plan","Read"]
		["tool_call_update","1","completed"]
		["tool_call_update","2","failed"]
		["tool_call_update","3","completed"]
		["agent_message_chunk","One half, and the other."]
		["usage_update",155]
	EOF
	atf_check -o file:expected cat kept
}

test_case cancelling_keeps_the_conversation_valid
cancelling_keeps_the_conversation_valid() {
	for protocol in $PROTOCOLS; do
		model "$protocol" <<-'EOF'
			run sleep 60
			+ run touch ran
			think Half a thought
			+ say Half an answer
			+ stall
			say Done.
		EOF
		: >screen
		# shellcheck disable=SC2094 # the script follows the screen
		{
			printf '%s\n' 'prompt one' 'await call_started' cancel 'await turn_end' 'prompt two'
			wait_until grep -q 'message_chunk.*Half an answer' screen
			printf '%s\n' cancel 'await turn_end' 'prompt three' 'await turn_end'
		} | attend --yolo >screen
		atf_check_equal 'Cancelled Cancelled EndTurn' \
		    "$(awk '$1 == "turn_end" { print $2 }' screen | xargs)"
		result_has 2 'Not run'
		atf_check test ! -e ran
		atf_check -o 'match:Half an answer' -o 'not-match:Half a thought' cat "$MODEL/3.json"
	done
}

test_case a_killed_session_resumes_with_its_reasoning
a_killed_session_resumes_with_its_reasoning() {
	for protocol in $PROTOCOLS; do
		rm -f runs
		model "$protocol" <<-'EOF'
			think This must come back.
			+ run echo ran >>runs; sleep 60
			+ run echo ran >>runs
			say Resumed.
		EOF
		kigi -p task --yolo >/dev/null &
		wait_until test -s runs
		kill -9 $!
		wait $!
		atf_check -o 'inline:Resumed.\n' kigi -c -p 'go on' --yolo
		result_has 1 Interrupted
		result_has 2 Interrupted
		atf_check -o 'match:This must come back' cat "$MODEL/2.json"
		atf_check -o 'inline:ran\n' cat runs
	done
}

test_case a_turn_outlives_its_agent_and_its_uplink
a_turn_outlives_its_agent_and_its_uplink() {
	for helper in kigi-agent kigi-uplink; do
		rm -f runs asked
		model messages <<-'EOF'
			think Keep me.
			+ run echo ran >>runs
			touch asked
			+ stall
			say Done.
		EOF
		kigi -p task --yolo >answer 2>errors &
		wait_until test -e asked
		kill -9 "$(pgrep -P $! -x $helper)"
		wait $! || atf_fail "kigi failed: $(cat errors)"
		atf_check -o 'inline:Done.\nran\n' cat answer runs
		atf_check cmp "$MODEL/2.json" "$MODEL/3.json"
	done
}

test_case a_session_can_change_protocol
a_session_can_change_protocol() {
	resume=
	for protocol in $PROTOCOLS chat_completions; do
		model "$protocol" <<-EOF
			think Private to $protocol.
			+ run echo from $protocol
			say Done.
		EOF
		atf_check -o 'inline:Done.\n' kigi $resume -p task --yolo -m scripted
		atf_check -o not-match:Private cat "$MODEL/1.json"
		resume=-c
	done
	result_has 2 'from responses'
	result_has 3 'from messages'
}

test_case the_agent_cannot_open_a_file_or_a_socket
the_agent_cannot_open_a_file_or_a_socket() {
	atf_check cc -D_GNU_SOURCE -shared -fPIC -o "$TOP/probe.so" \
	    "$KIGI_SOURCE/regress/cmdline/agent_probe.c"
	cat >"$TOP/agent" <<-EOF
		#!/bin/sh
		export LD_PRELOAD="$TOP/probe.so" ASAN_OPTIONS=verify_asan_link_order=0
		exec "$KIGI_BUILD/libexec/kigi/kigi-agent"
	EOF
	chmod +x "$TOP/agent"
	echo 'say Done.' >script
	model <script
	atf_check -o 'inline:Done.\n' "$(kigi_with kigi-agent "$TOP/agent")" -p task
	atf_check -o 'match:before main: file=1 inet=1 unix=1 fork=1' \
	    -o 'match:at first input: file=0 inet=0 unix=0 fork=0' cat "$KIGI_LOG_FILE"
}
