#!/usr/bin/env atf-sh
# Whole sessions in the interface, compared with captured screens.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/company.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

leap_year_task() {
	printf 'int is_leap(int year)\n{\n\treturn year %% 4 == 0;\n}\n' >leap.c
	echo 'grep -q 400 leap.c && echo "all checks pass" || { echo "1900 is wrong"; exit 1; }' \
	    >check.sh
	model <<-'END'
		think The rule for centuries must be missing.
		+ say I will start with the failure.
		+ run sh check.sh
		call read_file {"target_file":"leap.c"}
		call search_replace {"file_path":"leap.c","old_string":"year % 4 == 0","new_string":"year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)"}
		run sh check.sh
		say "Fixed `is_leap()`, which took **every** fourth year for a leap year, centuries included.\n\n| Year | Leap |\n|---|--:|\n| 1900 | no |"
		+ usage 30000 100
		say Nothing more.
	END
}

# usage: work_at COLUMNS ROWS
work_at() {
	size=$1x$2
	leap_year_task
	terminal "$1" "$2"
	launch
	screen_is "welcome-$size"
	enter 'make the checks pass'
	see 'Enter answer'
	screen_is "command-$size"
	press Enter
	answer 'Make this edit?' Down Up
	screen_is "edit-$size"
	atf_check -o not-match:400 cat leap.c
	press Enter
	answer 'Run this command?' 1
	see 'Done in'
	screen_is "done-$size"
	result_has 4 'all checks pass'

	quit
	see 'To go on with this session: kigi -r'
	launch
	see 'Recent sessions'
	see '  make the checks pass'
	press C-s
	see 'Resume a session'
	await shows '❯ make the checks pass'
	press Enter
	see '1900 │'
	screen_is "resumed-$size"
	enter 'anything else?'
	see 'Nothing more.'
	atf_check -o 'match:all checks pass' cat "$MODEL/6.text"
}

test_case a_task_is_approved_done_and_resumed_at_80x24
a_task_is_approved_done_and_resumed_at_80x24() { work_at 80 24; }

test_case a_task_is_approved_done_and_resumed_at_200x50
a_task_is_approved_done_and_resumed_at_200x50() { work_at 200 50; }

# usage: toggle_sandbox_at COLUMNS ROWS
toggle_sandbox_at() {
	model </dev/null
	terminal "$1" "$2"
	launch
	enter '!echo x >~/outside'
	see failed
	atf_check test ! -e "$HOME/outside"
	enter '/sandbox off'
	see 'SANDBOX OFF'
	enter /new
	see 'as remembered'
	screen_is "unconfined-$1x$2"
	pane_is '#{pane_title}' 'SANDBOX OFF · kigi'
	enter '!echo x >~/outside'
	see 'NOT confined'
	wait_until test -e "$HOME/outside"
	enter '/sandbox on'
	see 'sandbox workspace'
	enter /new
	gone 'as remembered'
	see 'sandbox workspace · net allowlist · ask'
}

test_case the_sandbox_stays_off_until_switched_on_at_80x24
the_sandbox_stays_off_until_switched_on_at_80x24() { toggle_sandbox_at 80 24; }

test_case the_sandbox_stays_off_until_switched_on_at_200x50
the_sandbox_stays_off_until_switched_on_at_200x50() { toggle_sandbox_at 200 50; }

# usage: refuse_then_cancel_at COLUMNS ROWS
refuse_then_cancel_at() {
	model <<-'END'
		run curl -s -o /dev/null -w '%{http_code}\n' http://example.test/
		say It was refused.
		say Half an ans
		+ stall
		run echo started; sleep 60
		say Still here.
	END
	terminal "$1" "$2"
	launch --yolo
	enter 'fetch it'
	see 'Enter answer'
	screen_is "host-$1x$2"
	press Escape
	see 'blocked a connection to example.test:80'
	see 'Done in'
	result_has 1 403

	enter 'tell me more'
	see 'Half an ans'
	# As most terminals send it.
	tm send-keys Escape
	see 'Cancelled after'
	enter 'run it'
	see '│ started'
	enter 'and then this'
	see 'queued: and then this'
	press C-c
	see '· cancelled'
	screen_is "cancelled-$1x$2"
	press Enter
	see 'Still here.'
	atf_check test ! -s "$MODEL/rejected"
}

test_case a_host_is_refused_and_turns_are_cancelled_at_80x24
a_host_is_refused_and_turns_are_cancelled_at_80x24() { refuse_then_cancel_at 80 24; }

test_case a_host_is_refused_and_turns_are_cancelled_at_200x50
a_host_is_refused_and_turns_are_cancelled_at_200x50() { refuse_then_cancel_at 200 50; }

test_case text_reflows_when_the_window_is_resized
text_reflows_when_the_window_is_resized() {
	model <<-'END'
		say "A sentence that is long enough to need two rows in a narrow window, and only one in a wide one.\n\n| Name | Note |\n|---|---|\n| 漢字 | wide characters take two columns each, and the borders must still line up |\n| cafe\u0301 | a combining mark takes none |"
	END
	launch go
	see 'Done in'
	screen_is reflow-80x24
	tm resize-window -x 200 -y 50
	screen_is reflow-200x50
	tm resize-window -x 12 -y 4
	see 'Too small'
	tm resize-window -x 80 -y 24
	screen_is reflow-80x24
}

test_case minimal_mode_prints_each_row_once_into_the_terminal
minimal_mode_prints_each_row_once_into_the_terminal() {
	echo 'think Counting.' >"$TOP/script"
	for row in $(seq 40); do
		printf '+ say "row %s\\n\\n"\n+ sleep 0.005\n' "$row"
	done >>"$TOP/script"
	model <"$TOP/script"
	launch --minimal go
	see 'Done in'
	tm resize-window -x 50 -y 20
	quit
	see 'kigi -r'
	pane_is '#{alternate_on}' '0'
	tm capture-pane -p -S - >"$TOP/all"
	seq -f '  row %g' 40 >"$TOP/rows"
	atf_check -o "file:$TOP/rows" grep ' row ' "$TOP/all"
	atf_check -o not-match:╭ -o not-match:allowlist cat "$TOP/all"
}

test_case the_first_launch_sets_up_a_local_server
the_first_launch_sets_up_a_local_server() {
	model_serve --key '' <<-'END'
		say Hello from the local server.
	END
	terminal 80 24
	enter 'clear; kigi hello'
	screen_is setup-80x24
	enter local
	see 'The address of your server'
	press C-u
	enter nonsense
	see 'not an address'
	press C-u
	enter "$MODEL_URL"
	see 'Hello from the local server.'
	atf_check -o "match:$MODEL_URL" cat "$HOME/.kigi/config.toml"
}

test_case the_first_launch_takes_a_key_without_showing_it
the_first_launch_takes_a_key_without_showing_it() {
	terminal 80 24
	enter 'clear; kigi'
	see 'Choose a model'
	press Enter
	see 'which provider'
	enter groq
	see 'API key for groq'
	paste_text "$MODEL_KEY"
	see '•••••'
	await lacks "$MODEL_KEY"
	press Enter
	see 'groq · 0% of'
	atf_check -o "match:$MODEL_KEY" cat "$HOME/.kigi/auth.json"
	atf_check -o "inline:$HOME/.kigi/auth.json\n" grep -rl "$MODEL_KEY" "$HOME" "$TOP/kigi.log"
}

test_case make_run_offers_the_demonstration
make_run_offers_the_demonstration() {
	terminal 80 24
	enter "clear; $KIGI_SOURCE/mk/first-run $KIGI_BUILD/bin/kigi"
	see 'Try the demonstration'
	enter demonstration
	answer 'make check' 3
	see 'Fixed is_leap()'
	see 'edited leap.c'
	enter /quit
	see 'choose a real model'
	atf_check test ! -e "$HOME/.kigi/config.toml"
}

test_case the_first_launch_signs_in_to_an_organisation
the_first_launch_signs_in_to_an_organisation() {
	company
	echo none >"$COMPANY/valid"
	export BROWSER='curl -sL'
	terminal 80 24
	enter 'clear; kigi'
	see 'Choose a model'
	enter 'sign in'
	for step in "model gateway|$URL/v1" "identity provider|$URL" 'The client id|kigi-test'; do
		see "${step%|*}"
		press C-u
		enter "${step#*|}"
	done
	see 'signed in'
	enter ping
	see pong
	saw client_id=kigi-test
}
