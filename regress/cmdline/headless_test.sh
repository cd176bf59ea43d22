#!/usr/bin/env atf-sh
# kigi -p: output formats, flags, exit statuses and signals.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# usage: output_is JQ_OPTION... EXPRESSION
output_is() {
	jq -e "$@" "$TOP/out" >/dev/null || atf_fail "not true of $(cat "$TOP/out"): $*"
}

# Starts kigi in the background, with SIGINT not ignored, and sets KIGI_PID.
start() {
	env --default-signal=INT kigi "$@" <"${INPUT:-/dev/null}" >"$TOP/out" 2>"$TOP/err" &
	KIGI_PID=$!
}

# usage: stops_with SIGNAL STATUS
stops_with() {
	kill -s "$1" "$KIGI_PID"
	wait "$KIGI_PID"
	atf_check_equal "$2" $?
}

test_case plain_prints_only_the_final_message
plain_prints_only_the_final_message() {
	model <<-'END'
		think Look first.
		+ say Let me look.
		+ call list_dir {"target_directory":"."}
		say "It is empty.\n\nNothing to do."
	END
	atf_check -o 'inline:It is empty.\n\nNothing to do.\n' kigi -p look
}

test_case json_has_the_answer_and_the_spend
json_has_the_answer_and_the_spend() {
	model <<-'END'
		think First.
		+ say Looking.
		+ call list_dir {"target_directory":"."}
		+ usage 100 10
		think Second.
		+ say Done.
		+ usage 20 5 100
	END
	atf_check -o "save:$TOP/out" kigi -p look --output-format json
	output_is -s 'length == 1'
	output_is '.text == "Done." and .thought == "First.\n\nSecond." and .stopReason == "EndTurn"'
	output_is '.requestId != "" and .num_turns == 2 and (has("total_cost_usd") | not)'
	output_is '.usage == {input_tokens: 120, cache_read_input_tokens: 100, output_tokens: 15,
	    reasoning_tokens: .usage.reasoning_tokens, total_tokens: 235}'
	output_is '.modelUsage == {scripted: {inputTokens: 120, outputTokens: 15,
	    cacheReadInputTokens: 100, modelCalls: 2}}'
	atf_check test -d "$HOME"/.kigi/sessions/*/"$(jq -r .sessionId "$TOP/out")"
}

test_case json_has_a_cost_only_when_it_is_complete
json_has_a_cost_only_when_it_is_complete() {
	priced='data {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],'
	priced=$priced'"usage":{"prompt_tokens":9000,"completion_tokens":1,"cost":0.25}}'
	model <<-END
		$priced
		call list_dir {"target_directory":"."}
		$priced
	END
	atf_check -o "save:$TOP/out" kigi -p whole --output-format json
	output_is '.total_cost_usd == 0.25 and .total_cost_usd_ticks == 2500000000 and
	    .modelUsage.scripted.costUSD == 0.25'
	atf_check -o "save:$TOP/out" kigi -p partial --output-format json
	output_is '.cost_is_partial and .total_cost_usd == null and .modelUsage.scripted.costUSD == null'
}

test_case streaming_json_reports_events_as_they_happen
streaming_json_reports_events_as_they_happen() {
	model <<-END
		think Hmm.
		+ run echo hello
		say Early
		+ wait $TOP/go
		+ say " and late."
	END
	start -p task --yolo --output-format streaming-json
	wait_until grep -q '"type":"text"' "$TOP/out"
	touch "$TOP/go"
	wait "$KIGI_PID" || atf_fail "kigi failed: $(cat "$TOP/err")"
	output_is -s 'map(select(.type == "text").data) | add == "Early and late."'
	output_is -s 'map(select(.type == "thought").data) | add == "Hmm."'
	output_is -s 'map(select(.type | startswith("tool_")) | .subject // .outcome) ==
	    ["echo hello", "done"]'
	output_is -s 'last | .type == "end" and .stopReason == "EndTurn" and .num_turns == 2 and
	    .sessionId != "" and .usage.total_tokens > 0'
}

test_case a_retry_voids_the_partial_reply
a_retry_voids_the_partial_reply() {
	model <<-'END'
		think Lost.
		+ say Half an ans
		+ overload
		say Whole.
		say Half
		+ overload
		say Whole.
	END
	atf_check -o "save:$TOP/out" -e match:kigi: kigi -p task --output-format json
	output_is '.text == "Whole." and .thought == null'
	atf_check -o "save:$TOP/out" -e ignore kigi -p task --output-format streaming-json
	output_is -s '.[map(.type) | rindex("retry"):] | map(.data) | add == "Whole."'
}

test_case a_failed_turn_is_an_error_in_every_format
a_failed_turn_is_an_error_in_every_format() {
	model <<-'END'
		say Working.
		+ call list_dir {"target_directory":"."}
		error 400 out of cheese
		call list_dir {"target_directory":"."}
		error 400 out of cheese
		error 400 out of cheese
	END
	atf_check -s exit:1 -e match:cheese kigi -p task
	atf_check -s exit:1 -o "save:$TOP/out" -e match:cheese kigi -p task --output-format json
	output_is -s 'length == 1 and (first | .type == "error" and (.message | test("cheese")) and
	    .sessionId != "" and .usage.total_tokens > 0)'
	atf_check -s exit:1 -o "save:$TOP/out" -e match:cheese \
	    kigi -p task --output-format streaming-json
	output_is -s 'map(.type) == ["error", "end"] and last.stopReason == "Error"'
}

test_case a_failed_start_is_an_error_object
a_failed_start_is_an_error_object() {
	echo '[models' | configure
	atf_check -s exit:1 -o "save:$TOP/out" -e match:config.toml:1 kigi -p task --output-format json
	output_is '.type == "error" and (.message | test("config.toml:1")) and .usage == null'
	rm "$HOME/.kigi/config.toml"
	for flags in '-p task' '-p task --cwd missing' '--prompt-file missing'; do
		# shellcheck disable=SC2086 # a list of flags
		atf_check -s exit:1 -o "save:$TOP/out" -e match:kigi: kigi --output-format json $flags
		output_is '.type == "error"'
	done
}

test_case a_failed_write_is_an_error
a_failed_write_is_an_error() {
	model <<-'END'
		say Lost.
		say Lost.
		+ stall
	END
	for format in plain streaming-json; do
		atf_check -s exit:1 -e 'match:standard output: No space' \
		    sh -c "kigi -p task --output-format $format >/dev/full"
	done
}

test_case a_long_answer_reaches_a_slow_nonblocking_pipe
a_long_answer_reaches_a_slow_nonblocking_pipe() {
	model <<-'END'
		flood 20000 0123456789
	END
	atf_check -o 'inline:200001\n' sh -c \
	    '{ dd oflag=nonblock count=0 status=none; kigi -p task; } | { sleep 0.5; wc -c; }'
}

test_case a_cut_off_answer_is_printed_with_a_warning
a_cut_off_answer_is_printed_with_a_warning() {
	model <<-'END'
		say The first half
		+ finish length
	END
	atf_check -o "save:$TOP/out" -e 'match:cut off' kigi -p task --output-format json
	output_is '.text == "The first half" and .stopReason == "MaxTokens"'
}

test_case max_turns_stops_the_loop
max_turns_stops_the_loop() {
	model <<-'END'
		call list_dir {"target_directory":"."}
		+ repeat 5
	END
	atf_check -s exit:1 -o "save:$TOP/out" -e match:max-turns \
	    kigi -p task --max-turns 2 --output-format streaming-json
	atf_check_equal 2 "$(model_count)"
	output_is -s '.[-2].type == "max_turns_reached" and last.stopReason == "MaxTurns"'
}

test_case commands_and_edits_need_approval
commands_and_edits_need_approval() {
	model <<-'END'
		run touch by-shell
		+ call write {"file_path":"by-tool","content":"x"}
		say Refused.
	END
	atf_check -o 'inline:Refused.\n' -e 'match:touch by-shell' -e match:by-tool -e match:yolo \
	    kigi -p task
	atf_check ls
	result_has 1 '[Rr]efused|not (run|approved)'
	for flag in --yolo --always-approve; do
		model <<-END
			run touch by-shell$flag
			+ call write {"file_path":"by-tool$flag","content":"x"}
			say Done.
		END
		atf_check -o 'inline:Done.\n' kigi -p task "$flag"
		atf_check rm "by-shell$flag" "by-tool$flag"
	done
}

test_case sandbox_flag_decides_what_a_command_may_write
sandbox_flag_decides_what_a_command_may_write() {
	model <<-'END'
		run touch ../outside
		say Tried.
		run touch ../outside
		say Tried.
	END
	atf_check -o ignore -e ignore kigi -p task --yolo --sandbox workspace
	atf_check test ! -e ../outside
	atf_check -o ignore -e ignore kigi -p task --yolo --sandbox off
	atf_check test -e ../outside
}

test_case cwd_moves_the_workspace_but_not_the_prompt_file
cwd_moves_the_workspace_but_not_the_prompt_file() {
	mkdir ../other
	echo 'the task' >prompt
	model <<-'END'
		run pwd >where
		say Done.
	END
	atf_check -o ignore kigi --prompt-file prompt --cwd ../other --yolo
	atf_check -o "inline:$HOME/other\n" cat ../other/where
}

test_case flags_shape_the_request
flags_shape_the_request() {
	model <<-'END'
		say ok
		+ repeat 4
	END
	configure <<-END
		[model.second]
		model = "second-id"
		base_url = "$MODEL_URL"
		api_key = "$MODEL_KEY"
	END
	atf_check -o ignore kigi -p task -m second --effort low --rules 'Mind the gap.'
	request_is 1 '.model == "second-id" and .reasoning_effort == "low"'
	request_is 1 '.messages[0].content | tostring | test("Mind the gap") and length > 200'
	atf_check -o ignore kigi --single task --system-prompt-override 'Only this.'
	request_is 2 '.messages[0].content | tostring | test("Only this") and length < 200'
	atf_check -o ignore kigi -p task --tools read_file,grep,list_dir --disallowed-tools grep
	request_is 3 '[.tools[].function.name] | sort == ["list_dir", "read_file"]'
	atf_check -o ignore -e match:hammer kigi -p task --disallowed-tools run_terminal_cmd,hammer
	request_is 4 '[.tools[].function.name] | index("write") and (index("run_terminal_command") | not)'
}

test_case session_flags_carry_the_conversation
session_flags_carry_the_conversation() {
	id=0190a5b2-7c3d-7e4f-8a1b-2c3d4e5f6a7b
	model <<-'END'
		say Answer {n}.
		+ repeat 4
	END
	atf_check -o "match:\"sessionId\":\"$id\"" kigi -p first -s $id --output-format json
	atf_check -o 'inline:Answer 2.\n' kigi -p unrelated
	atf_check -o 'inline:Answer 3.\n' kigi -p third -r $id
	atf_check -o 'inline:Answer 4.\n' kigi -p fourth -c
	atf_check -o match:first -o match:third -o not-match:unrelated cat "$MODEL/4.text"
}

test_case bad_flags_are_named
bad_flags_are_named() {
	model </dev/null
	atf_check -s exit:1 -e match:--frobnicate kigi -p task --frobnicate
	atf_check -s exit:1 -e match:streaming-json kigi -p task --output-format yaml
	atf_check -s exit:1 -e match:--max-turns kigi -p task --max-turns 0
	atf_check -s exit:1 -e match:--effort kigi -p task --effort heroic
	atf_check -s exit:1 -e match:nonesuch kigi -p task -m nonesuch
	atf_check -s exit:1 -e 'match:needs a value' kigi -p
	atf_check_equal 0 "$(model_count)"
}

test_case sigint_ends_the_command_and_the_session_resumes
sigint_ends_the_command_and_the_session_resumes() {
	model <<-'END'
		run flock lock sh -c 'touch started; sleep 60'
		say Resumed.
	END
	start -p task --yolo --output-format json
	wait_until test -e started
	stops_with INT 130
	output_is -s 'length == 1 and first.stopReason == "Cancelled"'
	wait_until flock -n lock true
	atf_check -o 'inline:Resumed.\n' kigi -p 'go on' -r "$(jq -r .sessionId "$TOP/out")"
}

test_case sigterm_ends_a_stalled_reply
sigterm_ends_a_stalled_reply() {
	model <<-'END'
		say Half
		+ stall
	END
	start -p task --output-format streaming-json
	wait_until grep -q text "$TOP/out"
	stops_with TERM 143
	output_is -s 'last | .type == "end" and .stopReason == "Cancelled"'
}

test_case a_signal_ends_the_wait_for_input
a_signal_ends_the_wait_for_input() {
	model </dev/null
	mkfifo "$TOP/idle"
	exec 9<>"$TOP/idle"
	INPUT=$TOP/idle start -p task
	wait_until grep -q 'waiting for the end of standard input' "$TOP/err"
	stops_with INT 130
	atf_check cat "$TOP/out"
}

test_case a_signal_ends_a_run_whose_reader_is_stuck
a_signal_ends_a_run_whose_reader_is_stuck() {
	model <<-END
		flood 4000 0123456789
		+ touch $TOP/sent
		+ stall
	END
	mkfifo "$TOP/out"
	exec 9<>"$TOP/out"
	start -p task --output-format streaming-json
	wait_until test -e "$TOP/sent"
	stops_with TERM 143
}

test_case the_log_file_gets_no_key
the_log_file_gets_no_key() {
	model <<-'END'
		say ok
	END
	atf_check -o 'inline:ok\n' kigi -p task
	atf_check -o match:kigi -o "not-match:$MODEL_KEY" cat "$KIGI_LOG_FILE"
}
