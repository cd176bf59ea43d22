#!/usr/bin/env atf-sh
# Changing a live session's sandbox, and remembering the choice.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

preference() {
	echo "$HOME/.local/state/kigi-sandbox-preference/$(printf %s "$PWD" | sha256sum | cut -d' ' -f1).json"
}

snapshot() {
	echo "$HOME"/.kigi/sessions/*/*/sandbox.json
}

# A session that takes its steps from tell_session, and prints to $TOP/out.
open_session() {
	mkfifo "$TOP/steps"
	attend --yolo "$@" <"$TOP/steps" >"$TOP/out" &
	exec 8>"$TOP/steps"
	marks=0
	tell_session
}

tell_session() {
	marks=$((marks + 1))
	printf '%s\n' "$@" "say mark $marks" >&8
	wait_until grep -qx "mark $marks" "$TOP/out"
}

probing_model() {
	model <<-'END'
		run touch ../outside-1
		say Done.
		run touch ../outside-2
		say Done.
		run touch ../outside-3
		say Done.
	END
}

test_case toggle_acts_from_the_next_call
toggle_acts_from_the_next_call() {
	probing_model
	attend --yolo >"$TOP/out" <<-'END'
		prompt x
		await turn_end
		command sandbox
		prompt x
		await turn_end
		command sandbox
		prompt x
		await turn_end
	END
	atf_check -o "inline:../outside-2\n" -x 'ls ../outside-*'
	atf_check -o 'inline:true\nfalse\ntrue\n' -x "sed -n 's/^status.* enabled=\([a-z]*\).*/\1/p' $TOP/out"
	atf_check -o 'inline:2\n' grep -c '"event":"toggle"' "$HOME/.kigi/sessions/sandbox-events.jsonl"
}

test_case choice_is_remembered_for_that_directory_alone
choice_is_remembered_for_that_directory_alone() {
	probing_model
	echo 'command sandbox off --session' | attend >/dev/null
	status_is enabled=true source=default
	echo 'command sandbox' | attend >/dev/null
	atf_check -o 'inline:{"version":1,"enabled":false}\n' cat "$(preference)"
	atf_check -o ignore -e 'match:sandbox is off, as remembered' kigi -p x --yolo
	atf_check test -e ../outside-1
	mkdir below
	status_is --cwd=below enabled=true
	ln -s "$PWD" ../alias
	status_is --cwd=../alias enabled=false
	atf_check -e ignore kigi sandbox reset
	status_is enabled=true source=default
}

test_case off_and_on_again_keeps_a_strict_profile
off_and_on_again_keeps_a_strict_profile() {
	probing_model
	printf 'command sandbox %s\n' strict off on | attend >"$TOP/out"
	atf_check -o match:profile=strict -x "grep ^status $TOP/out | tail -n 1"
	atf_check -e ignore kigi sandbox off
	echo 'command sandbox on' | attend >"$TOP/out"
	atf_check -o match:profile=strict -x "grep ^status $TOP/out | tail -n 1"
	status_is profile=strict source=preference

	atf_check -e ignore kigi sandbox reset
	printf '[sandbox]\nprofile = "read-only"\n' | configure
	atf_check -e ignore kigi sandbox off
	atf_check -e ignore kigi sandbox on
	status_is profile=read-only source=preference
}

test_case corrupt_preference_means_on
corrupt_preference_means_on() {
	atf_check -e ignore kigi sandbox off
	status_is enabled=false
	for junk in '' '{"enabled":fal' '{"enabled":0}' '{"version":2,"enabled":false}'; do
		printf %s "$junk" >"$(preference)"
		atf_check -o 'match:"enabled":true' -e match:damaged kigi sandbox status --json
	done
}

test_case failed_snapshot_changes_nothing
failed_snapshot_changes_nothing() {
	probing_model
	open_session
	chmod 500 "$(dirname "$(snapshot)")"
	tell_session 'command sandbox off' 'prompt x' 'await turn_end'
	atf_check -o 'match:command_done sandbox 0 .*cannot be saved' -o not-match:enabled=false cat "$TOP/out"
	atf_check -o 'inline:true\n' jq .enabled "$(snapshot)"
	atf_check test ! -e "$(preference)" -a ! -e ../outside-1
	chmod 700 "$(dirname "$(snapshot)")"
	tell_session 'command sandbox off' 'prompt x' 'await turn_end'
	atf_check test -e ../outside-2
}

test_case failed_preference_leaves_the_toggle_standing
failed_preference_leaves_the_toggle_standing() {
	probing_model
	open_session
	chmod 500 "$(dirname "$(preference)")"
	tell_session 'command sandbox off' 'prompt x' 'await turn_end'
	atf_check -o 'match:command_done sandbox 1 .*could not be remembered' cat "$TOP/out"
	atf_check -o 'inline:false\n' jq .enabled "$(snapshot)"
	atf_check test -e ../outside-1 -a ! -e "$(preference)"
}

test_case narrowing_stops_and_names_what_runs_with_more
narrowing_stops_and_names_what_runs_with_more() {
	model <<-'END'
		run sleep 4712 &
		say Done.
		run sleep 4713 &
		say Done.
	END
	open_session
	tell_session 'prompt x' 'await turn_end' 'command sandbox off' 'prompt x' 'await turn_end'
	wait_until pgrep -f '^sleep 4712'
	wait_until pgrep -f '^sleep 4713'
	tell_session 'command sandbox on'
	atf_check -o ignore pgrep -f '^sleep 4712'
	atf_check -s exit:1 pgrep -f '^sleep 4713'
	tell_session 'command sandbox read-only'
	atf_check -s exit:1 pgrep -f '^sleep 4712'
	atf_check -o 'match:stopped.*sleep 4712' -o 'match:stopped.*sleep 4713' cat "$TOP/out"
}

test_case added_directory_is_part_of_the_snapshot
added_directory_is_part_of_the_snapshot() {
	mkdir ../other
	model <<-'END'
		run touch ../other/before; echo kept >/tmp/note
		say Done.
		run cp /tmp/note ../other/after
		say Done.
		run touch ../other/resumed
		say Done.
	END
	printf '%s\n' 'prompt x' 'await turn_end' 'command add-dir ../other' 'prompt x' 'await turn_end' |
	    attend --yolo >/dev/null
	atf_check -o ignore kigi -p x -c --yolo
	atf_check -o 'inline:after\nresumed\n' ls ../other
}

test_case only_a_person_grants_a_requested_path
only_a_person_grants_a_requested_path() {
	mkdir ../other "$HOME/.kigi/hooks"
	request="call request_access {\"path\":\"$HOME/other\",\"write\":true,\"reason\":\"output\"}"
	model <<-END
		$request
		run touch ../other/unattended
		say Done.
		$request
		run touch ../other/refused
		$request
		run touch ../other/granted
		call request_access {"path":"~/.kigi/hooks","write":true,"reason":"hook"}
		say Done.
	END
	atf_check -o ignore -e 'match:nobody is here' kigi -p x --yolo
	printf '%s\n' 'prompt x' 'answer no not there' 'answer session' 'await turn_end' |
	    attend --yolo >"$TOP/out"
	result_has 3 'Refused by the person: not there'
	result_has 7 'cannot be granted'
	atf_check -o "match:^ask .* path .*$HOME/other" cat "$TOP/out"
	atf_check -o 'inline:granted\n' ls ../other
}

test_case a_new_profile_keeps_the_network_that_the_person_closed
a_new_profile_keeps_the_network_that_the_person_closed() {
	probing_model
	echo 'command sandbox devbox --session' | attend >"$TOP/out"
	atf_check -o 'match:profile=devbox network=allow ' cat "$TOP/out"
	echo 'command sandbox devbox --session' | attend --network deny >"$TOP/out"
	atf_check -o 'match:profile=devbox network=deny' cat "$TOP/out"
}

test_case the_reply_promises_only_what_is_remembered
the_reply_promises_only_what_is_remembered() {
	probing_model
	echo 'command sandbox on' | attend --sandbox strict >"$TOP/out"
	atf_check -o 'match:is strict, and will be on for new sessions' cat "$TOP/out"
	status_is profile=workspace source=preference
}

test_case a_yes_to_a_confined_command_does_not_run_it_unconfined
a_yes_to_a_confined_command_does_not_run_it_unconfined() {
	probing_model
	for answer in no once; do
		printf '%s\n' 'prompt x' 'await ask' 'command sandbox off --session' 'answer once' \
		    "answer $answer" 'await turn_end' | attend >"$TOP/out"
		atf_check -o 'match:^ask 2 .*The sandbox is off' cat "$TOP/out"
	done
	atf_check -o "inline:../outside-2\n" -x 'ls ../outside-*'
}

test_case narrowing_voids_an_edit_that_awaits_approval
narrowing_voids_an_edit_that_awaits_approval() {
	model <<-'END'
		call write {"file_path":"../narrowed","content":""}
		say Done.
		call write {"file_path":"../unchanged","content":""}
		say Done.
	END
	printf '%s\n' 'prompt x' 'await ask' 'command sandbox on --session' 'await withdrawn' \
	    'await turn_end' | attend --sandbox off >/dev/null
	printf '%s\n' 'prompt x' 'answer once' 'await turn_end' | attend --sandbox off >/dev/null
	atf_check test ! -e ../narrowed -a -e ../unchanged
}

test_case a_hooks_server_outlasts_a_widening_but_no_narrowing
a_hooks_server_outlasts_a_widening_but_no_narrowing() {
	probing_model
	mkdir ../other "$HOME/.kigi/hooks"
	echo '{"hooks": {"SessionStart": [{"hooks": [{"type": "command",
	    "command": "sleep 4714 >/dev/null 2>&1 &"}]}]}}' >"$HOME/.kigi/hooks/start.json"
	open_session
	wait_until pgrep -f '^sleep 4714'
	tell_session 'command add-dir ../other'
	atf_check -o ignore pgrep -f '^sleep 4714'
	tell_session 'command sandbox read-only'
	atf_check -s exit:1 pgrep -f '^sleep 4714'
	atf_check -o 'match:stopped.*sleep 4714' cat "$TOP/out"
}

test_case a_change_of_sandbox_loses_no_report_of_files_that_run_unasked
a_change_of_sandbox_loses_no_report_of_files_that_run_unasked() {
	mkdir ../other
	for change in 'add-dir ../other' 'sandbox read-only --session'; do
		model <<-END
			run echo $change >.envrc
			call ask_user_question {"question":"Ready?"}
			say Done.
		END
		printf '%s\n' 'prompt x' 'await ask' "command $change" 'answer no' 'await turn_end' |
		    attend --yolo >"$TOP/out"
		atf_check -o 'match:/.envrc changed' sed '/^turn_end/q' "$TOP/out"
		rm .envrc
	done
	atf_check -e 'match:/.envrc changed' kigi sandbox run -- sh -c 'echo again >.envrc'
	atf_check kigi sandbox run -- touch .envrc
}

test_case a_server_from_before_a_widening_faces_each_turns_denials
a_server_from_before_a_widening_faces_each_turns_denials() {
	mkdir -p ../other deep/er
	printf '[sandbox]\ndeny = ["**/*.pem"]\n' | configure
	model <<-'END'
		run (until test -e go; do sleep 0.02; done; cat deep/er/* >seen; touch over) >/dev/null 2>&1 &
		say Done.
		run touch plain
		say Done.
	END
	open_session
	tell_session 'prompt x' 'await turn_end' 'command add-dir ../other'
	echo secret >deep/er/new.pem
	echo open >deep/er/new.txt
	tell_session 'prompt x' 'await turn_end'
	touch go
	wait_until test -e over
	atf_check -o 'inline:open\n' cat seen
}

test_case a_request_to_read_takes_no_writing_away
a_request_to_read_takes_no_writing_away() {
	mkdir src
	echo secret >.env
	model <<-'END'
		call request_access {"path":"src","reason":"to look"}
		call request_access {"path":".env","reason":"to look"}
		run cp .env src/copy
		say Done.
	END
	printf '%s\n' 'answer no' 'prompt x' 'answer session' 'await turn_end' | attend --yolo >/dev/null
	result_has 1 'needs no grant'
	atf_check -o 'inline:secret\n' cat src/copy
}

test_case on_gives_the_profile_that_the_project_asks_for
on_gives_the_profile_that_the_project_asks_for() {
	probing_model
	mkdir .kigi
	printf '[sandbox]\nprofile = "strict"\n' >.kigi/config.toml
	atf_check -e ignore kigi sandbox off
	echo 'command sandbox on' | attend >"$TOP/out"
	atf_check -o 'inline:off\nstrict\n' sed -n 's/^status.* profile=\([a-z]*\).*/\1/p' "$TOP/out"
}
