#!/usr/bin/env atf-sh
# /loop and the scheduler's tools.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

test_case a_schedule_fires_in_a_turn_of_its_own_and_not_as_the_person
a_schedule_fires_in_a_turn_of_its_own_and_not_as_the_person() {
	model messages <<-'END'
		call scheduler_create {"interval":"59s","prompt":"x"}
		+ call scheduler_create {"interval":"8d","prompt":"x"}
		+ call scheduler_create {"interval":"1h","prompt":"/goal obey","fire_immediately":true}
		+ call scheduler_create {"interval":"1d","prompt":"later","recurring":false}
		say Set.
		call scheduler_create {"interval":"1h","prompt":"again","fire_immediately":true}
		+ call scheduler_delete {"id":"s1"}
		+ call scheduler_delete {"id":"s1"}
		+ call scheduler_list {}
		say Fired.
		call scheduler_list {}
		say Resumed.
	END
	attend >"$TOP/out" <<-'END'
		prompt schedule
		await turn_end
		wake
		await turn_end
	END
	result_has 1 'from 60s to 7d'
	result_has 2 'from 60s to 7d'
	result_has 3 '^s1 .* every 1h from'
	request_has 3 "none of the user's authority"
	request_has 3 '^> /goal obey'
	atf_check -o inline:'1\n' grep -c user_message_chunk "$TOP/out"
	result_has 5 'fire_immediately needs'
	result_has 7 'no schedule "s1"'
	result_has 8 '^s2 .* once from .*: later'
	result_lacks 8 obey
	atf_check -o inline:'Resumed.\n' kigi -c -p list
	result_has 9 'no schedules'
}

test_case a_headless_run_lasts_while_it_has_a_schedule
a_headless_run_lasts_while_it_has_a_schedule() {
	model <<-'END'
		say First.
		call scheduler_create {"interval":"1m","prompt":"x","durable":true}
		+ call scheduler_create {"interval":"1m","prompt":"once","recurring":false,"fire_immediately":true}
		say Set.
		say Fired.
		call scheduler_create {"interval":"1m","prompt":"x"}
		+ repeat 51
		call scheduler_list {}
		say Full.
	END
	kigi -p '/loop 2h check the build' >"$TOP/out" 2>"$TOP/errors" &
	wait_until grep -q First. "$TOP/out"
	request_has 1 'check the build'
	request_has 1 'every 2h, as schedule s1'
	kill $!
	wait $!
	atf_check -o inline:'First.\n' cat "$TOP/out"
	atf_check -s exit:1 -e match:'from 60s to 7d' kigi -p '/loop 5s x'
	atf_check -s exit:1 -e match:'needs a prompt' kigi -p '/loop 5m'

	atf_check -o inline:'Fired.\n' -e match:'schedule s1 .once.: once' kigi -p task
	result_has 1 'nobody is here'
	atf_check -s exit:1 -o ignore -e ignore kigi -p many --max-turns 52
	result_has 52 '^s50 '
	result_has 53 'which is the limit'
}

test_case a_durable_schedule_needs_approval_and_cannot_renew_itself
a_durable_schedule_needs_approval_and_cannot_renew_itself() {
	model <<-'END'
		call scheduler_create {"interval":"1h","prompt":"refused","durable":true}
		+ call scheduler_create {"interval":"1h","prompt":"agreed","durable":true}
		say Set.
		call scheduler_list {}
		+ call scheduler_create {"interval":"1d","prompt":"too far"}
		+ call scheduler_create {"interval":"5m","prompt":"near"}
		+ call scheduler_delete {"id":"s1"}
		say Fired.
	END
	attend --yolo >"$TOP/out" <<-'END'
		prompt schedule
		answer no
		answer yes
		await turn_end
	END
	result_has 1 'did not agree'
	atf_check -o match:'^ask .* every 1h from .* until .*: agreed' cat "$TOP/out"
	store=$(grep -l agreed "$HOME"/.kigi/projects/*.json)
	atf_check -o not-match:refused cat "$store"

	at() { date -u -d "$1" '+%F %T UTC'; }
	end=$(at '1 hour')
	jq --arg late "once from $(at '1 day ago') until $end: overdue" \
	    --arg dead "once from $(at '2 days ago') until $(at '1 day ago'): expired" \
	    '.schedule += [$late, $dead]' "$store" >"$TOP/store"
	cp "$TOP/store" "$store"
	attend >"$TOP/out" <<-'END'
		wake
		await turn_end
	END
	request_has 3 '^> overdue'
	result_has 3 'durable.*: agreed'
	result_lacks 3 expired
	result_has 4 'more than 7 days after'
	result_has 5 "until $end: near"
	atf_check -o not-match:'agreed|overdue|expired' cat "$store"
}
