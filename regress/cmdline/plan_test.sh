#!/usr/bin/env atf-sh
# Plan mode.
. "$KIGI_SOURCE/regress/cmdline/hook.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

saved_plan() { cat "$HOME"/.kigi/sessions/*/*/plan.md; }

test_case no_tool_can_change_the_workspace_under_any_profile
no_tool_can_change_the_workspace_under_any_profile() {
	git init -q . && echo old >kept && mkdir ../extra
	for profile in workspace strict devbox off; do
		model <<-'END'
			run echo x > f
			call write {"file_path":"g","content":"x"}
			run rm kept; chmod 0 kept; git add kept; touch ../extra/h; cat kept
			run echo scratch >/tmp/s && cat /tmp/s
			call request_access {"path":"~/project","write":true,"reason":"to write"}
			say Done.
		END
		work --permission-mode plan --sandbox $profile --add-dir ../extra
		result_has 1 'Read-only file system'
		result_has 2 'plan mode'
		result_has 3 '^old'
		result_has 4 '^scratch'
		result_has 5 'in plan mode'
		request_has 1 'Plan mode is on'
		atf_check -o inline:'./kept\n' find . ../extra -type f -perm -400 ! -path './.git/*'
		atf_check test ! -e .git/index
	done
	model <<-'END'
		run echo x > f
		say Done.
	END
	work
	atf_check test -e f
	request_is 1 '[.tools[].function.name | select(test("plan|goal"))] == []'
}

test_case it_holds_without_namespaces
it_holds_without_namespaces() {
	landlock_tier
	echo old >kept
	model <<-'END'
		run echo x > f; rm kept; chmod 0 kept; cat kept
		say Done.
		run echo x > f
		say Done.
	END
	work --permission-mode plan
	result_has 1 '^old'
	atf_check -o inline:'./kept\n' find . -type f -perm -400
	work
	atf_check test -e f
}

test_case nobody_is_asked_about_an_edit_that_cannot_be_made
nobody_is_asked_about_an_edit_that_cannot_be_made() {
	model <<-'END'
		call write {"file_path":"f","content":"x"}
		say Done.
	END
	printf 'prompt task\nawait turn_end\n' | attend --permission-mode plan >"$TOP/seen"
	atf_check -o not-match:^ask -o match:^turn_end cat "$TOP/seen"
	result_has 1 'plan mode'
}

test_case it_survives_compaction_and_restart_until_the_person_ends_it
it_survives_compaction_and_restart_until_the_person_ends_it() {
	model chat_completions --summary NOTE <<-'END'
		call exit_plan_mode {"plan":"# THE-PLAN"}
		run echo x > f
		say The plan.
		run echo x > f
		say Still planning.
		run echo x > f
		say Done.
	END
	work --permission-mode plan
	result_has 1 'Nobody can approve'
	atf_check_equal '# THE-PLAN' "$(saved_plan)"
	atf_check -e ignore kigi -c -p /compact
	work -c
	request_has 5 'Plan mode is on'
	request_has 5 THE-PLAN
	atf_check test ! -e f
	work -c --no-plan
	request_has 7 'Plan mode is over'
	atf_check test -e f
	atf_check -s exit:1 -e match:'choose one' kigi -p x --no-plan --permission-mode plan
}

test_case the_model_asks_to_enter_and_to_leave
the_model_asks_to_enter_and_to_leave() {
	model <<-'END'
		call enter_plan_mode {}
		run touch declined
		call enter_plan_mode {}
		call exit_plan_mode {"plan":"First."}
		run touch early
		call exit_plan_mode {"plan":"Second."}
		run touch approved
		call exit_plan_mode {"plan":"Out of turn."}
		say Done.
	END
	attend --yolo >"$TOP/seen" <<-'END'
		prompt task
		answer no
		answer on
		answer no Too short.
		answer off Mind the tests.
		await turn_end
	END
	atf_check -o inline:'approved\ndeclined\n' ls
	result_has 4 'Too short'
	result_has 6 'Mind the tests'
	result_has 8 'not on'
	atf_check_equal Second. "$(saved_plan)"
	atf_check -o match:'^ask .* plan .* Second\.' cat "$TOP/seen"
	atf_check -o match:'"event":"plan".*"planning":"true"' cat "$HOME/.kigi/sessions/sandbox-events.jsonl"
}

test_case entering_stops_what_could_still_write
entering_stops_what_could_still_write() {
	model <<-'END'
		run sleep 600 >/dev/null 2>&1 & until grep -qzx 600 /proc/$!/cmdline; do sleep 0.02; done
		say Started.
		run echo x > f
		say Done.
	END
	attend --yolo >"$TOP/seen" <<-'END'
		prompt task
		await turn_end
		say planning
		command plan on
		command sandbox off
		command sandbox workspace
		prompt more
		await turn_end
	END
	atf_check -o match:'stopped, because it ran with more access: .*sleep 600' \
	    sed '1,/^planning/d' "$TOP/seen"
	atf_check_equal 2 "$(grep -c 'sandbox 0 plan mode holds' "$TOP/seen")"
	atf_check test ! -e f
}

test_case no_plan_withholds_the_mode_and_its_tools
no_plan_withholds_the_mode_and_its_tools() {
	model <<-'END'
		say Done.
	END
	printf 'command plan on\nprompt task\nawait turn_end\n' | attend --no-plan >"$TOP/seen"
	atf_check -o match:'turned off by --no-plan' -o not-match:planning= cat "$TOP/seen"
	request_is 1 '[.tools[].function.name | select(test("plan"))] == []'
	launch --no-plan
	enter '/plan a task'
	see 'turned off by --no-plan'
	see 'a task'
	atf_check_equal 1 "$(model_count)"
}

test_case the_approval_view_takes_comments
the_approval_view_takes_comments() {
	model <<-'END'
		call exit_plan_mode {"plan":"# Cache\n\n1. Use Redis\n2. Add tests"}
		call exit_plan_mode {"plan":"# Cache again\n1. Use a file"}
		run touch built
		say Built it.
	END
	launch --yolo
	enter '/plan add a cache'
	see 'a approve'
	see ' · plan '
	press j j v j c
	enter 'No servers'
	see '↳ No servers'
	press s
	enter 'Keep it small'
	see 'Cache again'
	see 'a approve'
	result_has 1 'On lines 3-4:'
	result_has 1 '^> 1. Use Redis'
	result_has 1 '^Keep it small'
	press j c
	enter 'In tmp'
	press a
	see 'Built it.'
	see ' · always-approve'
	result_has 2 '^In tmp'
	atf_check test -e built
	enter /view-plan
	see 'Use a file'
}

test_case shift_tab_plans_the_next_prompt_and_q_abandons_the_plan
shift_tab_plans_the_next_prompt_and_q_abandons_the_plan() {
	model <<-'END'
		call exit_plan_mode {"plan":""}
		say Never asked for.
	END
	launch
	press BTab
	see ' · plan next'
	enter task
	see 'No plan was written'
	see 'q quit plan'
	press q
	see 'Cancelled after'
	see ' · ask'
	enter '/plan On'
	see ' · plan '
	enter '/plan OFF'
	see ' · ask'
	request_has 1 'Plan mode is on'
	atf_check_equal 1 "$(model_count)"
}
