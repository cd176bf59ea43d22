#!/usr/bin/env atf-sh
# What reaches a terminal from the headless and subcommand front ends.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# As JSON: set the title, clear the screen with a one-byte CSI, reverse the text, overwrite it.
HOSTILE='\u001b]0;owned\u0007\u009b2J\u202e\r'

# Runs a command line on a terminal, and saves what that was sent in $TOP/screen.
on_terminal() {
	TERM=xterm script -qec "stty cols ${COLUMNS:-200} -onlcr; $1" /dev/null >"$TOP/screen" </dev/null
}

# The only control sequences on the screen are kigi's own colours.
screen_is_tame() {
	sed 's/\x1b\[[0-9]*m//g' "$TOP/screen" >"$TOP/text"
	atf_check -s exit:1 env LC_ALL=C \
	    grep -aP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' "$TOP/text"
	atf_check -o match:owned cat "$TOP/text"
}

test_case an_answer_is_text_on_a_terminal_and_exact_in_a_file
an_answer_is_text_on_a_terminal_and_exact_in_a_file() {
	model <<-END
		say "a$HOSTILE\\u0000z"
		+ repeat 4
	END
	printf 'a\033]0;owned\007\302\2332J\342\200\256\r\000z\n' >"$TOP/exact"
	atf_check -o "file:$TOP/exact" kigi -p task
	on_terminal 'kigi -p task'
	screen_is_tame
	on_terminal 'kigi -p task --output-format streaming-json'
	screen_is_tame
	on_terminal 'kigi -p task --output-format json 2>/dev/null'
	screen_is_tame
	atf_check -o "file:$TOP/exact" jq -r .text "$TOP/screen"
}

test_case progress_notices_and_errors_are_text
progress_notices_and_errors_are_text() {
	for approval in --yolo ''; do
		model <<-END
			say "remark $HOSTILE"
			+ run "touch 'file $HOSTILE'"
			+ call write {"file_path":"name $HOSTILE","content":"x"}
			error 400 {"error":{"message":"fault $HOSTILE"}}
		END
		on_terminal "kigi -p task $approval"
		screen_is_tame
		atf_check -o match:remark -o match:touch -o match:name -o match:fault cat "$TOP/text"
	done
}

test_case progress_appears_only_on_a_terminal
progress_appears_only_on_a_terminal() {
	model <<-'END'
		say Writing.
		+ call write {"file_path":"first","content":"x"}
		+ run false
		say Done.
		call write {"file_path":"second","content":"x"}
		say Done.
	END
	on_terminal "NO_COLOR=1 kigi -p task --yolo >'$TOP/out'"
	atf_check -o 'inline:Done.\n' cat "$TOP/out"
	atf_check -o 'match:sandbox workspace' -o 'match:^Writing' -o 'match:\$ false' \
	    -o 'match:^edited: first$' -o 'match:tokens in' -o 'not-match:\[2m' cat "$TOP/screen"
	atf_check -o 'inline:Done.\n' -e empty kigi -p task --yolo
}

test_case reports_and_the_log_are_text
reports_and_the_log_are_text() {
	mkdir -p .kigi "$HOME/.kigi/sessions"
	printf '[permission]\nallow = ["Bash(%s)"]\ndeny = ["Bash(x%s)"]\n' "$HOSTILE" "$HOSTILE" \
	    >.kigi/config.toml
	printf '{"time":"now","event":"command","command":"%s"}\nowned \033[2J\n' "$HOSTILE" \
	    >"$HOME/.kigi/sessions/sandbox-events.jsonl"
	for command in 'sandbox log' 'sandbox log --json' inspect 'inspect --json' 'trust </dev/null'; do
		on_terminal "kigi $command"
		screen_is_tame
	done
}

test_case help_fits_a_narrow_terminal
help_fits_a_narrow_terminal() {
	COLUMNS=80 on_terminal 'NO_COLOR=1 kigi --help'
	atf_check -o match:--output-format cat "$TOP/screen"
	atf_check awk 'length > 80' "$TOP/screen"
}
