#!/usr/bin/env atf-sh
# What the person types in the interface, and what reaches the model.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/screen.sh"

agreeable_model() {
	model <<-'END'
		say Reply {n}.
		+ repeat 9
	END
}

test_case typing_echoes_and_is_sent_before_the_session_is_ready
typing_echoes_and_is_sent_before_the_session_is_ready() {
	agreeable_model
	mkdir "$HOME/.kigi/hooks"
	cat >"$HOME/.kigi/hooks/slow.json" <<-'EOF'
		{"hooks":{"SessionStart":[{"hooks":[{"type":"command","timeout":30,
		"command":"until [ -e go ]; do sleep 0.02; done"}]}]}}
	EOF
	terminal 80 24
	enter kigi
	see 'starting…'
	enter 'early words'
	see 'queued: early words'
	touch go
	see 'Reply 1.'
	request_has 1 'early words'
	enter /hooks
	see SessionStart
}

test_case files_are_picked_and_attached_through_the_sandbox
files_are_picked_and_attached_through_the_sandbox() {
	mkdir -p src/deep
	seq -f 'line%g.' 9 >src/deep/numbers.txt
	echo spaced-content >'my notes.md'
	agreeable_model
	launch
	echo TOKEN=very-secret >.env
	write 'see @sdnum'
	see '❯ src/deep/numbers.txt'
	press Tab BSpace
	write ':3-4 and @notes'
	see '❯ my notes.md'
	press Enter
	enter 'and @.env, @src/ and @nobody too'
	see 'Reply 1.'
	see '@.env is not attached'
	await lacks '@nobody is'
	request_has 1 line3
	request_has 1 line4
	request_has 1 spaced-content
	request_has 1 '^deep/'
	request_lacks 1 'line2|line5|very-secret'
}

test_case a_paste_is_text_however_it_looks
a_paste_is_text_however_it_looks() {
	echo attached-content >file.txt
	agreeable_model
	launch
	paste_text "$(printf '!first\r\nsecond\033[A')"
	see 'second\x1b[A'
	paste_text "$(seq 20; echo '@file.txt')"
	see '[Pasted #1: 21 lines]'
	atf_check_equal 0 "$(model_count)"
	press Enter
	see 'Reply 1.'
	request_has 1 '^second'
	request_has 1 '^20$'
	request_lacks 1 attached-content
}

test_case a_dropped_image_is_attached
a_dropped_image_is_attached() {
	printf '\211PNG\r\n\032\n\0\0\0\rIHDR' >'a shot.png'
	agreeable_model
	launch
	paste_text "'$PWD/a shot.png' "
	see '[Image #1]'
	enter 'what is this?'
	see 'Reply 1.'
	atf_check -o "match:data:image/png;base64,$(base64 'a shot.png')\"" cat "$MODEL/1.json"
}

test_case a_shell_command_is_confined_and_reaches_the_model_with_the_next_message
a_shell_command_is_confined_and_reaches_the_model_with_the_next_message() {
	agreeable_model
	launch
	write '!'
	see 'shell, confined by the workspace sandbox'
	enter 'seq 41 42; sleep 60'
	see '│ 42'
	press Escape
	see '· cancelled'
	enter '!seq 6 7'
	see 'seq 6 7 · in the sandbox'
	await grep -rq '"display".*shell:seq 6 7' "$HOME/.kigi/sessions"
	quit
	launch -c
	see '! seq 6 7'
	enter 'explain that'
	see 'Reply 1.'
	request_has 1 'shell:seq 6 7'
	request_has 1 '^7$'
	request_has 1 '^42$'
	pane_is '#{pane_title}' 'explain that · kigi'
}

test_case a_shell_command_during_a_call_keeps_the_conversation_valid
a_shell_command_during_a_call_keeps_the_conversation_valid() {
	model <<-'END'
		run echo waiting; until [ -e go ]; do sleep 0.02; done
		say Finished.
	END
	launch --yolo begin
	see '│ waiting'
	enter '!: my own'
	see 'my own · in the sandbox'
	touch go
	see Finished.
	request_has 2 'shell:: my own'
	atf_check test ! -s "$MODEL/rejected"
}

test_case follow_ups_wait_and_asides_do_not
follow_ups_wait_and_asides_do_not() {
	model <<-EOF
		say Working.
		+ wait $TOP/go
		say Noted the aside.
		say Took the follow-up.
		say Stalling.
		+ stall
		say Took the urgent one.
	EOF
	launch begin
	see Working.
	enter 'a follow-up'
	enter '/btw an aside'
	see 'aside: an aside'
	touch "$TOP/go"
	see 'Took the follow-up.'
	request_has 2 'an aside'
	request_lacks 2 'a follow-up'
	atf_check -o 'inline:1\n' grep -c 'an aside' "$MODEL/3.text"

	enter again
	see Stalling.
	enter urgent
	press Enter
	see 'Took the urgent one.'
}

test_case history_is_recalled_and_searched_in_a_later_session
history_is_recalled_and_searched_in_a_later_session() {
	agreeable_model
	launch
	enter 'first prompt'
	finished 'Reply 1.'
	write 'never sent'
	press C-c
	enter 'second prompt'
	finished 'Reply 2.'
	enter /new
	see 'Recent sessions'
	press Up Up
	see '❯ second prompt'
	press Up
	see '❯ first prompt'
	press Down Down Down C-r
	enter secpro
	see '│ ❯ second prompt'
	atf_check -s exit:1 grep -r 'never sent' "$HOME/.kigi"
}

test_case the_editor_gets_the_draft_but_no_key_and_nothing_from_the_workspace
the_editor_gets_the_draft_but_no_key_and_nothing_from_the_workspace() {
	mkdir "$TOP/bin" tools
	# shellcheck disable=SC2016 # the editor's own variables
	printf '%s\n' '#!/bin/sh' 'echo " by $1, key:$OPENAI_API_KEY$PYTHONPATH." >>"$2"' \
	    "stat -c '%a %n' \"\$2\" >$TOP/draft" >"$TOP/bin/myeditor"
	printf '#!/bin/sh\ntouch %s/planted-ran\n' "$TOP" >tools/myeditor
	chmod +x "$TOP/bin/myeditor" tools/myeditor
	ln -s "$PWD/tools" "$TOP/linked"
	export PATH="$PWD/tools:$TOP/linked:$TOP/bin:$PATH" EDITOR='myeditor me' OPENAI_API_KEY=dummy
	export PYTHONPATH="$PWD/tools"
	agreeable_model
	launch
	write written
	press M-e
	see '❯ written by me, key:.'
	atf_check test ! -e "$TOP/planted-ran"
	atf_check -o "match:^600 $HOME/.kigi/run/" cat "$TOP/draft"
	await test ! -e "$(cut -d ' ' -f 2- "$TOP/draft")"
}

test_case interrupting_the_editor_keeps_the_session_and_the_draft
interrupting_the_editor_keeps_the_session_and_the_draft() {
	printf '#!/bin/sh\necho editing\nexec sleep 60\n' >"$TOP/editor"
	chmod +x "$TOP/editor"
	export EDITOR="$TOP/editor"
	agreeable_model
	launch
	write 'my draft'
	press M-e
	see editing
	press C-c
	see '❯ my draft'
	press Enter
	see 'Reply 1.'
}

test_case the_clipboard_programs_copy_and_paste
the_clipboard_programs_copy_and_paste() {
	mkdir "$TOP/bin"
	printf '#!/bin/sh\nexit 1\n' | tee "$TOP/bin/wl-copy" >"$TOP/bin/wl-paste"
	cat >"$TOP/bin/xclip" <<-EOF
		#!/bin/sh
		case \$* in *-o) cat "$TOP/clipboard" ;; *) cat >"$TOP/clipboard" ;; esac
	EOF
	chmod +x "$TOP"/bin/*
	PATH=$TOP/bin:$PATH
	model <<-'END'
		say Run $(this) 'now'.
	END
	launch begin
	see 'Done in'
	press C-v
	see 'Cannot read the clipboard'
	enter /copy
	await grep -sqxF "Run \$(this) 'now'." "$TOP/clipboard"
	press C-v
	see "❯ Run \$(this) 'now'."
	printf '\211PNG\r\n\032\n\0\0\0\rIHDR' >"$TOP/clipboard"
	press C-v
	see '[Image #1]'
}

test_case approvals_show_everything_and_ignore_typing
approvals_show_everything_and_ignore_typing() {
	model <<-EOF
		wait $TOP/go
		+ run "touch ran # \\u202e\\u001b[2K\\r$(seq -s '' -f '\n: %g' 40)\\n: last-line\\u00a0x"
		say Understood.
	EOF
	launch begin
	write 'typing '
	see '❯ typing'
	# The key waits while the question arrives, however slow the machine is.
	kill -STOP "$(helper_pid kigi-tui)"
	touch "$TOP/go"
	await grep -rq '"tool_call"' "$HOME/.kigi/sessions"
	press 1
	kill -CONT "$(helper_pid kigi-tui)"
	see 'touch ran # \u202e\x1b[2K\x0d'
	see 'of 42: PgUp and PgDn'
	answer 'Run this command?' Enter
	see 'more of the command'
	press NPage NPage NPage NPage
	see '> : last-line'
	await coloured "$(printf '[7m\302\240')"
	press Up Enter
	enter 'too many lines'
	see Understood.
	see '❯ typing 1'
	result_has 1 'Refused by the person: too many lines'
	atf_check test ! -e ran
}

test_case the_model_asks_with_options
the_model_asks_with_options() {
	model <<-'END'
		call ask_user_question {"question":"Which database?","options":["SQLite","no"]}
		call ask_user_question {"question":"Which port?"}
		say Settled.
		say Headless.
	END
	launch begin
	answer 'Which database?' 2
	answer 'Which port?' Enter
	enter 5433
	see Settled.
	result_has 1 'answered: no$'
	result_has 2 'answered: 5433$'
	atf_check -o ignore -e ignore kigi -p task
	atf_check -o not-match:ask_user_question cat "$MODEL/4.json"
}

test_case a_question_of_the_models_expires
a_question_of_the_models_expires() {
	model <<-'END'
		call ask_user_question {"question":"Which database?","options":["SQLite"]}
		say Went on alone.
	END
	printf '[toolset.ask_user_question]\ntimeout_secs = 1\n' | configure
	launch begin
	see 'Went on alone.'
	see 'question expired'
	result_has 1 'gave no answer'
}

test_case always_approve_asks_first
always_approve_asks_first() {
	agreeable_model
	launch
	press C-o
	answer 'Approve everything' Enter
	gone 'Approve everything'
	see 'allowlist · ask'
	press C-o
	answer 'Approve everything' 2
	see 'allowlist · always-approve'
	press C-o
	see 'allowlist · ask'
	press BTab
	see 'allowlist · plan next'
	press BTab
	see 'allowlist · accept edits'
}

test_case a_project_is_trusted_before_the_session_starts
a_project_is_trusted_before_the_session_starts() {
	mkdir .kigi
	printf '[permission]\nallow = ["Bash(touch *)"]\n' >.kigi/config.toml
	model <<-'END'
		run touch ran
		say Done.
	END
	terminal 80 24
	enter 'kigi begin'
	answer 'Bash(touch *)' Enter
	see 'Done in'
	atf_check test -e ran
}
