#!/usr/bin/env atf-sh
# The kigi home, the audit log, and the commands that show the sandbox.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

events() {
	echo "$HOME/.kigi/sessions/sandbox-events.jsonl"
}

test_case linked_state_directory_is_reported_and_not_followed
linked_state_directory_is_reported_and_not_followed() {
	printf 'say Noted.\n+ repeat 2\n' >"$TOP/script"
	model <"$TOP/script"
	mkdir ../elsewhere
	ln -s ../elsewhere "$HOME/.kigi/sessions"
	ln -s ../elsewhere "$HOME/.kigi/logs"
	atf_check -o ignore -e 'match:sessions is a symbolic link' -e 'match:logs is a symbolic link' \
	    -e 'match:not being saved' kigi -p x
	atf_check -o empty ls -A ../elsewhere
}

test_case moved_home_may_share_the_default_sessions
moved_home_may_share_the_default_sessions() {
	echo 'say Noted.' >"$TOP/script"
	model <"$TOP/script"
	mkdir "$HOME/.kigi/sessions" "$TOP/moved"
	mv "$HOME/.kigi/config.toml" "$TOP/moved"
	ln -s "$HOME/.kigi/sessions" "$TOP/moved/sessions"
	ln -s moved "$TOP/link"
	KIGI_SHARE_DIR=$TOP/link atf_check -o ignore kigi -p x
	atf_check -o match:journal.jsonl find "$HOME/.kigi/sessions"
}

test_case bundled_skill_is_extracted_and_edits_are_kept
bundled_skill_is_extracted_and_edits_are_kept() {
	skill=$HOME/.kigi/skills/help/SKILL.md
	atf_check kigi sandbox run -- true
	atf_check -o 'match:^name: help' cat "$skill"
	echo mine >"$skill"
	atf_check kigi sandbox run -- true
	atf_check -o 'inline:mine\n' cat "$skill"
}

test_case vendored_ripgrep_is_preferred
vendored_ripgrep_is_preferred() {
	mkdir "$HOME/.kigi/vendor"
	printf '#!/bin/sh\necho vendored >&2; exit 2\n' >"$HOME/.kigi/vendor/rg"
	chmod +x "$HOME/.kigi/vendor/rg"
	printf 'call grep {"pattern":"x"}\nsay Done.\n' >"$TOP/script"
	model <"$TOP/script"
	atf_check -o ignore kigi -p x
	result_has 1 vendored
}

test_case device_id_tells_apart_machines_that_share_a_home
device_id_tells_apart_machines_that_share_a_home() {
	atf_check kigi sandbox run -- true
	atf_check kigi sandbox run -- true
	atf_check unshare -Uru sh -c 'hostname another && kigi sandbox run -- true'
	atf_check -o ignore jq -es 'map(.device) | .[0] == .[1] and .[0] != .[-1]' "$(events)"
}

test_case audit_log_records_profile_commands_and_denials
audit_log_records_profile_commands_and_denials() {
	model <<-'END'
		run echo "two\nlines"
		call write {"file_path":"../outside","content":""}
		run rm file
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p x --yolo --deny 'Bash(rm *)'
	atf_check -o 'inline:profile\ncommand\ndenial\nrefusal\n' jq -r .event "$(events)"
	atf_check -o 'match:denial.*outside' kigi sandbox log
	atf_check -o file:"$(events)" kigi sandbox log --json
}

test_case concurrent_sessions_lose_no_event_in_a_rotation
concurrent_sessions_lose_no_event_in_a_rotation() {
	mkdir "$HOME/.kigi/sessions"
	yes '{"event":"filler"}' | head -n 441450 >"$(events)"
	for i in $(seq 16); do
		kigi sandbox run -- true "$i" &
	done
	wait
	atf_check test -s "$(events)" -a -s "$(events).1" -a ! -e "$(events).2"
	atf_check -o 'inline:16\n' -x "grep -hv filler $(events)* | jq -s 'map(select(.event == \"command\")) | length'"
}

test_case explain_says_what_is_enforced_and_what_would_help
explain_says_what_is_enforced_and_what_would_help() {
	mkdir "$HOME/.ssh" "$HOME/notes"
	explains() {
		expression=$1
		shift
		atf_check -o save:"$TOP/out" kigi sandbox explain --json "$@"
		atf_check -o ignore jq -e "$expression" "$TOP/out"
	}
	explains '.read and .write' .
	explains '.read and (.write | not) and (.grant | contains("notes"))' ../notes
	explains '.read | not' "$HOME/.ssh"
	explains '(.connect | not) and .grant == "--allow-host example.test"' example.test
	explains .connect example.test --allow-host '*.test'
	explains .connect example.test --network allow
	explains '.connect | not' 10.0.0.1 --network allow
	explains '.connect | not' example.test --network deny --allow-host example.test
}

test_case doctor_names_what_is_missing
doctor_names_what_is_missing() {
	atf_check -s exit:1 -o 'match:sandbox +ok +tier full' -o 'match:model +FAILED' kigi doctor
	model </dev/null
	atf_check -o not-match:FAILED kigi doctor
	echo '[sandbox' | configure
	atf_check -s exit:1 -e 'match:config.toml:[0-9]+' kigi doctor
	atf_check -o match:Flags kigi --help
}
