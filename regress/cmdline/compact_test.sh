#!/usr/bin/env atf-sh
# Compaction, and changing the model of a session.
. "$KIGI_SOURCE/regress/cmdline/hook.sh"

# A model with a window of that many tokens, which its server enforces.
# usage: small_model PROTOCOL TOKENS <SCRIPT
small_model() {
	model "$1" --window "$2" --summary 'NOTE-{n}'
	echo "context_window = $2" | configure
}

last_has() { atf_check -o "match:$1" cat "$MODEL/$(model_count).text"; }
last_lacks() { atf_check -o "not-match:$1" cat "$MODEL/$(model_count).text"; }
never_rejected() { atf_check -s exit:1 -e ignore cat "$MODEL/rejected"; }
journal() { cat "$HOME"/.kigi/sessions/*/*/journal.jsonl; }

test_case three_hundred_calls_fit_a_small_window
three_hundred_calls_fit_a_small_window() {
	echo 'RULE: tabs only' >AGENTS.md
	seq 60 | sed 's/$/ is a line of the file/' >file
	for protocol in $PROTOCOLS; do
		small_model "$protocol" 8000 <<-'END'
			call todo_write {"todos":[{"content":"TODO-ITEM","status":"in_progress"}]}
			think Step {n} needs two looks.
			+ call read_file {"target_file":"file","limit":{n}}
			+ call list_dir {"target_directory":"."}
			+ repeat 150
			say Done.
		END
		atf_check -o save:"$TOP/events" kigi -p THE-TASK --output-format streaming-json
		never_rejected
		atf_check_equal 300 "$(grep -c '"tool_result".*"done"' "$TOP/events")"
		atf_check -o match:true jq -s 'map(select(.type == "auto_compact_completed")) |
		    length > 10 and all(.tokensAfter < .tokensBefore and .contextWindow == 8000)' \
		    "$TOP/events"
		atf_check -o match:auto_compact_started -o not-match:NOTE- cat "$TOP/events"
		for kept in THE-TASK 'RULE: tabs only' 'in_progress. TODO-ITEM' NOTE- '"limit": ?150'; do
			last_has "$kept"
		done
		last_lacks '"limit": ?1}'
	done
	atf_check_equal 903 "$(journal | grep -c '"body":{"type":"result"')"
}

test_case the_command_takes_a_focus_and_lasts_across_a_resume
the_command_takes_a_focus_and_lasts_across_a_resume() {
	small_model messages 50000 <<-'END'
		run echo $((6 * 7))-OUTPUT
		say OLD-ANSWER
		say Again.
	END
	work
	atf_check -e match:'compacted the conversation from' kigi -c -p '/compact keep the API'
	atf_check -o match:42-OUTPUT -o match:OLD-ANSWER -o match:'keep the API' \
	    cat "$MODEL/3.text"
	request_is 3 '.tools == null'
	atf_check -o inline:'Again.\n' kigi -c -p next
	atf_check -o match:NOTE-3 -o match:'^task$' -o not-match:42-OUTPUT -o 'not-match:keep the API' \
	    cat "$MODEL/4.text"
	journal | grep -q 42-OUTPUT || atf_fail "the history is gone from the journal"
}

test_case an_empty_conversation_has_nothing_to_compact
an_empty_conversation_has_nothing_to_compact() {
	model <<-'END'
		say A path.
	END
	atf_check -e match:'nothing to compact' kigi -p /compact
	atf_check_equal 0 "$(model_count)"
	atf_check -o inline:'A path.\n' kigi -p '/compaction/notes is what?'
}

test_case an_overflow_error_compacts_and_teaches_the_window
an_overflow_error_compacts_and_teaches_the_window() {
	seq 300 >file
	model chat_completions --window 8000 --summary NOTE <<-'END'
		call read_file {"target_file":"file"}
		+ repeat 40
		say Done.
	END
	atf_check -o inline:'Done.\n' kigi -p THE-TASK
	atf_check_equal 1 "$(grep -c 'too long' "$MODEL/rejected")"
	last_has THE-TASK
}

test_case a_result_larger_than_the_window_is_cut
a_result_larger_than_the_window_is_cut() {
	seq 1500 | sed 's/$/ é filler filler/' >file
	small_model responses 8000 <<-'END'
		call read_file {"target_file":"file"}
		say Done.
	END
	atf_check -o inline:'Done.\n' kigi -p task
	never_rejected
	last_has '^result:.*1 é filler'
	last_has 'bytes left out to fit'
}

test_case what_a_task_reported_reaches_the_summary
what_a_task_reported_reaches_the_summary() {
	small_model messages 50000 <<-'END'
		call monitor {"command":"echo $((6 * 7))-NEWS","description":"x"}
		say Seen.
		+ repeat 3
	END
	work
	atf_check -e ignore kigi -c -p /compact
	request_is "$(model_count)" '.tools == null'
	last_has 42-NEWS
}

test_case a_summary_counts_in_the_usage
a_summary_counts_in_the_usage() {
	model <<-'END'
		say One.
		+ usage 190000 10
		say NOTE
		+ usage 5000 300
		say Two.
		+ usage 1000 20
	END
	work
	atf_check -o save:"$TOP/out" -e ignore kigi -c -p next --output-format json
	atf_check -o inline:'6000 320\n' jq -r '.usage | "\(.input_tokens) \(.output_tokens)"' "$TOP/out"
}

test_case a_failed_summary_loses_nothing
a_failed_summary_loses_nothing() {
	model <<-'END'
		say OLD-ANSWER
		+ usage 190000 10
		error 400 No summaries today
		think Nothing to say.
		say Done.
	END
	work
	atf_check -s exit:1 -e match:'No summaries today' kigi -c -p /compact
	atf_check -o match:auto_compact_failed -o match:Done -e match:'wrote no summary' \
	    kigi -c -p next --output-format streaming-json
	last_has OLD-ANSWER
}

test_case the_threshold_is_a_setting
the_threshold_is_a_setting() {
	model chat_completions --summary NOTE <<-'END'
		say OLD-ANSWER
		+ usage 110000 10
		+ repeat 3
	END
	work
	work -c
	last_lacks NOTE
	printf '[session]\nauto_compact_threshold_percent = 50\n' | configure
	work -c
	last_has NOTE
}

test_case old_results_are_pruned_once_the_window_is_half_full
old_results_are_pruned_once_the_window_is_half_full() {
	for name in A B C; do seq -f "$name-%g-filler" 900 >$name; done
	printf '[compaction.pruning]\nkeep_last_n_turns = 2\nhard_clear_age_turns = 3\n' | configure
	model messages <<-'END'
		call read_file {"target_file":"A"}
		+ run echo SHORT-$((6 * 7))
		say One.
		call read_file {"target_file":"B"}
		say Two.
		call read_file {"target_file":"C"}
		say Three.
		+ usage 30000 10
		say Four.
		say Five.
	END
	echo 'context_window = 50000' | configure
	printf 'prompt %s\nawait turn_end\n' 1 2 3 4 | attend --yolo >"$TOP/seen"
	atf_check -o match:A-450- -o match:B-450- cat "$MODEL/6.text"
	work -c
	for request in 7 8; do
		atf_check -o not-match:A-1- -o match:'was cleared' -o match:SHORT-42 -o match:B-1- \
		    -o not-match:B-450- -o match:B-900- -o match:C-450- cat "$MODEL/$request.text"
	done
	never_rejected
	journal | grep -q A-450- || atf_fail "the history is gone from the journal"
}

test_case hooks_run_before_and_after
hooks_run_before_and_after() {
	hook "$MINE/before.json" PreCompact 'cat >>events'
	hook "$MINE/after.json" PostCompact 'cat >>events'
	echo '{"hooks":{"PreCompact":[{"matcher":"auto","hooks":[{"type":"command",
	    "command":"touch automatic"}]}]}}' >"$MINE/auto.json"
	small_model chat_completions 50000 <<-'END'
		say One.
		say Two.
		+ usage 49000 10
		say Three.
	END
	work
	atf_check -e ignore kigi -c -p '/compact the API'
	atf_check -o inline:'PreCompact manual the API\nPostCompact manual the API\n' \
	    jq -r '"\(.hook_event_name) \(.trigger) \(.custom_instructions)"' events
	atf_check test ! -e automatic
	work -c
	work -c
	atf_check test -e automatic
}

test_case cancelling_leaves_the_conversation_whole
cancelling_leaves_the_conversation_whole() {
	model <<-END
		say OLD-ANSWER
		say Half a summ
		+ touch $TOP/summarising
		+ stall
		say Done.
	END
	{
		printf 'prompt task\nawait turn_end\nprompt /compact\n'
		wait_until test -e "$TOP/summarising"
		printf 'cancel\nawait turn_end\nprompt next\nawait turn_end\n'
	} | attend >"$TOP/seen"
	atf_check -o match:'"status":"cancelled"' -o not-match:'Half a' cat "$TOP/seen"
	last_has OLD-ANSWER
}

test_case a_session_moves_between_protocols_and_to_a_smaller_window
a_session_moves_between_protocols_and_to_a_smaller_window() {
	seq 900 >file
	for name in $PROTOCOLS small; do
		backend=$name window=200000
		[ "$name" != small ] || backend=messages window=8000
		model_serve --window "$window" --summary NOTE <<-END
			think Reasoning of $name.
			+ call read_file {"target_file":"file"}
			+ repeat 3
			say Answer of $name.
		END
		ln -s "$MODEL" "$TOP/$name"
		configure <<-EOF
			[model.$name]
			base_url = "$MODEL_URL"
			api_key = "$MODEL_KEY"
			api_backend = "$backend"
			context_window = $window
		EOF
	done
	for name in $PROTOCOLS small; do
		printf 'command model %s\nprompt TASK-%s\nawait turn_end\n' "$name" "$name"
	done | attend -m chat_completions >"$TOP/seen"
	atf_check_equal 4 "$(grep -c '^turn_end EndTurn' "$TOP/seen")"
	atf_check -o empty find -L "$TOP" -maxdepth 2 -name rejected
	atf_check -o match:'Answer of chat_completions' -o match:'Answer of responses' \
	    cat "$TOP/messages/1.text"
	last_has TASK-chat_completions
	last_has TASK-small
}
