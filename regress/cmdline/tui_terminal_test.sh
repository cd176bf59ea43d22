#!/usr/bin/env atf-sh
# The interface and its terminal: the scrollback, commands, settings, colours and leaving.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

copied() { [ "$(tm show-buffer 2>/dev/null)" = "$1" ]; }
# usage: mouse BUTTON COLUMN ROW M|m
mouse() { write "$(printf '\033[<%s;%s;%s%s' "$@")"; }
row_of() { screen | grep -nF -- "$1" | head -1 | cut -d: -f1; }

is_restored() {
	pane_is '#{pane_current_command}' bash
	pane_is '#{alternate_on}#{mouse_any_flag}#{cursor_flag}' 001
	enter "stty -g >$TOP/after"
	await cmp -s "$TOP/before" "$TOP/after"
	rm "$TOP/after"
}

test_case the_terminal_is_restored_however_kigi_ends
the_terminal_is_restored_however_kigi_ends() {
	model </dev/null
	terminal 80 24
	enter "stty -g >$TOP/before"
	launch
	pane_is '#{alternate_on}#{mouse_any_flag}' 11
	press C-q C-q
	is_restored

	launch
	kill -KILL "$(helper_pid kigi-tui)"
	see 'the front end ended unexpectedly'
	is_restored

	for signal in TERM KILL; do
		launch
		kill -$signal "$(ps -o ppid= -p "$(helper_pid kigi-tui)" | tr -d ' ')"
		is_restored
	done

	launch
	write 'my draft'
	press C-z
	see Stopped
	is_restored
	enter fg
	see '❯ my draft'
}

test_case without_a_terminal_it_says_what_to_use
without_a_terminal_it_says_what_to_use() {
	model </dev/null
	atf_check -s exit:1 -e 'match:needs a terminal.*kigi -p' kigi hello </dev/null
	terminal 100 24
	enter 'TERM=dumb kigi; echo "status $?"'
	see 'needs a terminal'
	see 'status 1'
	atf_check_equal 0 "$(model_count)"
}

test_case a_refused_command_leaves_the_terminal_as_it_was
a_refused_command_leaves_the_terminal_as_it_was() {
	truncate -s 1M .env
	cat >"$TOP/try" <<-'END'
		trap '' XFSZ
		ulimit -f 256
		before=$(stty -g)
		for _ in $(seq 30); do kigi sandbox run -- true; done
		[ "$(stty -g)" = "$before" ]
		echo "status $?"
	END
	terminal 100 50
	enter "sh $TOP/try"
	see 'cannot guard'
	see 'status 0'
}

test_case a_failed_launch_leaves_its_cause_on_the_terminal
a_failed_launch_leaves_its_cause_on_the_terminal() {
	model </dev/null
	terminal 80 24
	enter 'kigi --sandbox nonesuch; echo "status $?"'
	see 'status 1'
	see 'kigi: '
}

test_case foreign_text_never_drives_the_terminal
foreign_text_never_drives_the_terminal() {
	printf 'x\033]52;c;ZXZpbA==\007\033]2;evil\007' >"$(printf 'a\033]2;evil\007.txt')"
	model <<-'END'
		say "\u001b]52;c;ZXZpbA==\u0007 &#27;]2;evil&#7; \u009b2J"
		+ run cat a*.txt; printf '\033[31mred\033[0m\n'
		say Done.
	END
	terminal 80 24
	tm pipe-pane "cat >$TOP/bytes"
	launch --yolo "\$'\\e]2;evil\\a'"
	see 'Done in'
	see '\x1b]52;c;ZXZpbA==\x07 \x1b]2;evil\x07 \x9b2J'
	see 'evil\x07red'
	write '@a'
	see 'a\x1b]2;evil\x07.txt'
	wait_until grep -q '\.txt' "$TOP/bytes"
	atf_check -s exit:1 grep -qaP '\x1b\]52|\x1b\]2;evil|\x07|\x{9b}' "$TOP/bytes"
	atf_check grep -qaP '\x1b\]2;' "$TOP/bytes"
}

test_case the_scrollback_folds_searches_views_and_copies
the_scrollback_folds_searches_views_and_copies() {
	model <<-'END'
		run seq -f 'out%g.' 60
		say The **answer**.
	END
	launch --yolo begin
	see '… 55 more lines'
	see 'Done in'
	press Tab Up C-y
	await copied 'The **answer**.'
	press Up M-y
	await copied "seq -f 'out%g.' 60"
	press Left
	gone out1.
	press Enter
	see 'Full view 1–20 of 61'
	press End
	see out60.
	press q /
	enter OUT33
	see out33.
	see 'more below'
	press End
	see 'Done in'
	write x
	see '│ ❯ x'

	mouse 64 10 5 M
	see 'more below'
	mouse 65 10 5 M
	gone 'more below'
	row=$(row_of 'The answer')
	mouse 0 9 "$row" M
	mouse 32 14 "$row" M
	mouse 0 14 "$row" m
	await copied answer
	mouse 0 9 "$row" M
	mouse 0 9 "$row" m
	see '▌   The answer.'
}

test_case reports_titles_and_exports
reports_titles_and_exports() {
	model <<-'END'
		call todo_write {"todos":[{"content":"Only step","status":"in_progress"}]}
		+ usage 1000 7
		say An answer.
		+ usage 49990 10
	END
	echo mine >taken.md
	launch "'the question'"
	finished 'An answer.'
	see '25% of 200k'
	press C-t
	see 'To do 0/1'
	enter /context
	see '│ Free                    │   150k │ 75.0% │'
	enter /usage
	see '50990'
	enter '/rename A | better *name*'
	enter /session-info
	see '│ A | better *name*'
	enter '/export taken.md'
	see 'cannot export to taken.md'
	atf_check -o 'inline:mine\n' cat taken.md
	enter '/export ~/outside.md'
	see 'cannot export to ~/outside.md'
	enter '/export talk.md'
	see 'the conversation is in talk.md'
	atf_check -o 'match:^the question$' -o 'match:^An answer.$' cat talk.md
	enter /terminal-setup
	see 'set -g set-clipboard on'
	enter '/docs interface'
	see 'The interface'
	press q
	enter /zzz
	see 'There is no /zzz'
	press C-c C-n C-n
	see 'Recent sessions'
	see '  A | better *name*'
}

test_case the_model_is_switched_from_a_list
the_model_is_switched_from_a_list() {
	model </dev/null
	model_serve <<-'END'
		say From the other.
	END
	configure <<-EOF
		[model.other]
		base_url = "$MODEL_URL"
		model = "scripted"
		api_key = "$MODEL_KEY"
	EOF
	launch
	enter /model
	see 'in use'
	see '  other '
	enter other
	see 'other · 0%'
	enter '/effort high'
	see 'other high · 0%'
	enter hello
	see 'From the other.'
}

test_case a_saved_setting_keeps_the_file_as_it_was
a_saved_setting_keeps_the_file_as_it_was() {
	printf '# mine\n[ui]\ntheme = "Dark"  # at night\n' | configure
	model </dev/null
	mv "$HOME/.kigi/config.toml" "$HOME/dotfile"
	ln -s ../dotfile "$HOME/.kigi/config.toml"
	sed 's/"Dark"/"kigiday"/' "$HOME/dotfile" >"$TOP/expected"
	export COLORTERM=truecolor
	launch
	await coloured '48;2;20;20;21'
	enter /theme
	press Down
	await coloured '48;2;252;252;251'
	press Escape
	await coloured '48;2;20;20;21'
	enter '/theme light'
	await cmp -s "$TOP/expected" "$HOME/dotfile"
	press F2
	enter readline
	wait_until grep -q 'simple_mode = false' "$HOME/dotfile"
	atf_check test -L "$HOME/.kigi/config.toml"
	press Escape
	see INSERT
	write 'one two'
	press Escape
	see NORMAL
	write 0dw
	see '❯ two'
}

test_case colours_follow_the_terminal
colours_follow_the_terminal() {
	model </dev/null
	printf '[ui]\ntheme = "auto"\n' | configure
	launch
	await coloured '48;5;233'
	write "$(printf '\033]11;rgb:ffff/ffff/ffff\033\134')"
	await coloured '48;5;231'
	quit
	enter 'export TERM=xterm'
	launch
	await coloured '[32msandbox'
	quit
	enter 'export NO_COLOR=1'
	launch
	tm capture-pane -ep >"$TOP/plain"
	atf_check -s exit:1 grep -qP '\x1b\[([0-9]+;)*[349][0-8]' "$TOP/plain"
}

test_case pager_toml_is_applied_and_its_mistakes_only_warn
pager_toml_is_applied_and_its_mistakes_only_warn() {
	model <<-'END'
		run true
		say Done.
	END
	printf '\357\273\277[scrollback.blocks]\r\ntool.bullet = "triangle"\r\n%s\r\n%s\r\n' \
	    'execute = { header_style = "shell", first_lines = -1 }' '[sandbox]' \
	    >"$HOME/.kigi/pager.toml"
	echo 'profile = "off"' >>"$HOME/.kigi/pager.toml"
	launch --yolo begin
	see '▶ $ true'
	see 'first_lines must be a number'
	see 'no use for sandbox.profile'
	see 'sandbox workspace'
	quit
	echo '[broken' >"$HOME/.kigi/pager.toml"
	launch
	see 'pager.toml:1'
}

test_case it_notifies_only_when_nobody_is_looking
it_notifies_only_when_nobody_is_looking() {
	model <<-'END'
		say Reply {n}.
		+ repeat 2
	END
	printf '[ui.notifications]\nmethod = "osc777"\nidle_threshold_secs = 0\n' | configure
	terminal 80 24
	tm pipe-pane "cat >$TOP/bytes"
	launch
	write "$(printf '\033[I')"
	enter first
	see 'Done in'
	write "$(printf '\033[O')"
	enter second
	wait_until grep -qa 'Reply 2' "$TOP/bytes"
	wait_until grep -qa '777;notify;kigi;Done' "$TOP/bytes"
	atf_check_equal 1 "$(grep -ao '777;notify' "$TOP/bytes" | wc -l)"
}

test_case the_interface_saves_only_its_own_settings
the_interface_saves_only_its_own_settings() {
	model </dev/null
	for setting in ui.yolo=true ui.permission_mode=auto sandbox.profile=off ui.theme=oscura \
	    model.scripted.auth_provider_command=true endpoints.models_base_url=http://127.0.0.1:1; do
		printf 'request setting %s\nawait reply\n' $setting
	done >"$TOP/steps"
	printf '\n[ui]\ntheme = "oscura"\n' | cat "$HOME/.kigi/config.toml" - >"$TOP/expected"
	attend <"$TOP/steps" >"$TOP/told"
	atf_check -o 'inline:5\n' grep -c 'may not change that setting' "$TOP/told"
	atf_check cmp "$TOP/expected" "$HOME/.kigi/config.toml"
}

test_case the_interface_cannot_add_a_flag_to_the_next_launch
the_interface_cannot_add_a_flag_to_the_next_launch() {
	model </dev/null
	printf 'request restart new --yolo scripted --sandbox off =--trust\nawait exit\n' |
	    attend --sandbox strict >"$TOP/told"
	grep '^setup' "$TOP/told" | tail -n 1 >"$TOP/next"
	atf_check -o 'inline:setup sandbox=strict fullscreen=true model=scripted operand= --trust\n' \
	    cat "$TOP/next"
}

test_case a_new_session_keeps_the_flags_but_not_those_taken_back
a_new_session_keeps_the_flags_but_not_those_taken_back() {
	model <<-'END'
		say Reply {n}.
		+ repeat 2
	END
	launch --sandbox off --yolo first
	see 'Done in'
	enter /new
	see 'Recent sessions'
	see 'SANDBOX OFF  net open · always-approve'
	enter '/sandbox on'
	see 'sandbox workspace'
	press C-o
	see 'allowlist · ask'
	enter second
	see 'Done in'
	enter /new
	see 'Recent sessions'
	see 'sandbox workspace · net allowlist · ask'
}

test_case the_wheel_has_a_speed
the_wheel_has_a_speed() {
	printf 'say "%s"\n' "$(seq -s '' -f '- row %g.\n' 60)" >"$TOP/script"
	model <"$TOP/script"
	printf '[ui]\nscroll_speed = 100\n' | configure
	launch begin
	see 'Done in'
	await lacks 'row 30.'
	mouse 64 10 5 M
	see 'row 30.'
}
