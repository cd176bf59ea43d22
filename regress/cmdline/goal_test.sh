#!/usr/bin/env atf-sh
# /goal and --check.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

test_case the_model_is_sent_back_until_the_goal_is_met
the_model_is_sent_back_until_the_goal_is_met() {
	model messages <<-'END'
		run touch one
		say That is a start.
		run touch two
		say Some more.
		call update_goal {"status":"complete","reason":"Both exist."}
		say All done.
		say Hello.
	END
	atf_check -o inline:'All done.\n' -e match:'Goal complete.*make two files' \
	    kigi --yolo -p '/goal make two files'
	atf_check test -e two
	atf_check -o inline:'Hello.\n' kigi -c -p hello
	request_is 7 '[.tools[].name] | index("update_goal") == null'
	atf_check -o match:'no goal' kigi -c -p '/goal Clear'
	atf_check -s exit:1 -e match:'no goal' kigi -c -p '/goal resume'
}

test_case the_budget_stops_it_until_more_is_given
the_budget_stops_it_until_more_is_given() {
	model chat_completions --summary NOTE <<-'END'
		run true
		+ usage 900 100 5000
		+ repeat 9
	END
	atf_check -s exit:1 -o match:'"stopReason":"GoalBudget"' -e match:'3000 of 2500 tokens' \
	    kigi --yolo -p '/goal never enough --budget 2.5k' --output-format json
	atf_check_equal 3 "$(model_count)"
	atf_check -o inline:'Goal out of budget, 3000 of 2500 tokens spent: never enough\n' \
	    kigi -c -p '/goal status'
	atf_check -s exit:1 -e match:'budget is spent' kigi -c -p '/goal resume'
	atf_check -e ignore kigi -c -p /compact
	atf_check -s exit:1 -e match:'5000 of 5000' kigi --yolo -c -p '/goal resume --budget=2000'
	atf_check -o match:'<goal>' cat "$MODEL/6.text"
	atf_check -s exit:1 -e match:'number of tokens' kigi -p '/goal --budget lots x'
}

test_case a_model_that_only_talks_pauses_it
a_model_that_only_talks_pauses_it() {
	model <<-'END'
		say Hm.
		+ repeat 9
	END
	atf_check -o ignore -e match:'Goal paused.* a --budget flag' \
	    kigi -p '/goal think of a --budget flag'
	atf_check_equal 3 "$(model_count)"
	atf_check -s exit:1 -e match:'needs the tool' kigi -p '/goal think' --tools grep
}

test_case a_goal_waits_for_a_task_that_the_model_waits_for
a_goal_waits_for_a_task_that_the_model_waits_for() {
	mkfifo go
	model <<-'END'
		call run_terminal_command {"command":"read -r x <go; echo $((6 * 7))-BUILT","background":true}
		say I am waiting.
		+ repeat 2
		call update_goal {"status":"complete","reason":"It builds."}
		say Done.
	END
	kigi --yolo -p '/goal build it' >"$TOP/out" 2>"$TOP/errors" &
	wait_until grep -q 'Waiting for background' "$TOP/errors"
	echo >go
	wait $! || atf_fail "kigi failed"
	atf_check -o match:42-BUILT cat "$MODEL/4.text"
	atf_check -o match:'Goal complete' cat "$TOP/errors"
}

test_case check_adds_one_pass
check_adds_one_pass() {
	model <<-'END'
		say It surely works.
		run touch tested
		say It works.
	END
	atf_check -o inline:'It works.\n' -e match:Checking kigi --yolo -p task --check
	atf_check -o match:'verify your work' cat "$MODEL/2.text"
	atf_check test -e tested
}
