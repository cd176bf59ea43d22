#!/usr/bin/env atf-sh
# Settings of the interface that are off by default.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

test_case lookups_share_a_row_until_it_is_unfolded
lookups_share_a_row_until_it_is_unfolded() {
	echo apple >one
	echo banana >two
	model <<-'END'
		call read_file {"target_file":"one"}
		+ call read_file {"target_file":"two"}
		+ call grep {"pattern":"apple"}
		+ call read_file {"target_file":"missing"}
		say Seen.
	END
	printf '[ui]\ngroup_tool_verbs = true\n' | configure
	launch look
	see 'Done in'
	see 'Read 2 files · Searched for 1 pattern'
	see 'Read missing · failed'
	lacks 'Read two' || atf_fail "a read has a row of its own"
	press Tab Home Down Down Right
	see 'Read two'
	gone 'Read 2 files'
	press Tab
	quit

	launch -c
	see 'Read 2 files'
	enter '/find banana'
	see 'Read two'
	see banana
}

test_case the_title_the_preselected_answer_and_notices_are_as_set
the_title_the_preselected_answer_and_notices_are_as_set() {
	model <<-'END'
		run touch refused
		call run_terminal_command {"command":"touch allowed","background":true}
		say Over.
		+ repeat 2
	END
	configure <<-'END'
		[ui]
		default_selected_permission = "reject"
		[ui.notifications]
		method = "osc9"
		condition = "always"
		events = ["session_ready", "task_complete"]
		title.items = ["model", "cwd", "action-required"]
	END
	terminal 80 24
	tm pipe-pane "cat >$TOP/bytes"
	launch --sandbox off
	pane_is '#{pane_title}' 'SANDBOX OFF · scripted · project'
	wait_until grep -qa '9;kigi: The session is ready' "$TOP/bytes"
	enter go
	pane_is '#{pane_title}' 'SANDBOX OFF · scripted · project · Needs an answer'
	answer '$ touch refused' Enter
	answer '$ touch allowed' 1
	wait_until grep -qa '9;kigi: touch allowed' "$TOP/bytes"
	atf_check -o 'inline:allowed\n' ls
}

test_case a_trackpad_scrolls_by_single_rows
a_trackpad_scrolls_by_single_rows() {
	model <<-END
		say "$(seq -s '\n' -f '- row%g.' 60)"
	END
	printf '[ui]\nscroll_mode = "trackpad"\n' | configure
	launch go
	see 'Done in'
	first=$(screen | sed -n 's/.*row\([0-9]*\)\..*/\1/p' | head -n 1)
	# The top row is then under the pinned prompt.
	write "$(printf '\033[<64;10;5M\033[<64;10;5M')"
	see "row$((first - 1))."
	lacks "row$((first - 2))." || atf_fail "it scrolled too far"
}

test_case hooks_trust_is_a_command
hooks_trust_is_a_command() {
	model </dev/null
	launch
	mkdir .kigi
	printf '[permission]\nallow = ["Bash(make *)"]\n' >.kigi/config.toml
	enter /hooks-trust
	see 'Bash(make *)'
}
