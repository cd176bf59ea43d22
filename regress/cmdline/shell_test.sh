#!/usr/bin/env atf-sh
# run_terminal_command.
# shellcheck disable=SC2016 # commands are for the sandboxed shell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"

# Whether any process holds a lock on the file.
is_held() { ! flock -n "$1" true; }
is_free() { flock -n "$1" true; }

# Starts descendants that detach in every way, each holding a shared lock on "held".
write_escapers() {
	cat >escape <<-'END'
		hold() { exec flock -s held sh -c "trap '' TERM; touch $1; sleep 600"; }
		(hold plain) &
		( (hold orphan) & )
		setsid flock -s held sh -c 'touch session; sleep 600' >/dev/null 2>&1 &
		until [ -e plain ] && [ -e orphan ] && [ -e session ]; do sleep 0.01; done
		touch ready
		sleep 600
	END
}

test_case output_and_status_reach_the_model
output_and_status_reach_the_model() {
	model <<-'END'
		run echo out; echo err >&2; exit 3
		run true
		run kill -KILL $$
		run cat; echo input ended
		run kill 0
		run cd /; X=1
		run echo "$PWD ${X:-unset}"
		say Done.
	END
	work
	atf_check -o 'inline:out\nerr\n[Exit code 3]' cat "$MODEL/result.1"
	result_has 2 'No output'
	result_has 3 'Killed by signal 9'
	result_has 4 '^input ended'
	result_has 5 'Killed by signal 15'
	result_has 7 "^$PWD unset"
}

test_case bad_arguments_get_errors_that_name_the_fix
bad_arguments_get_errors_that_name_the_fix() {
	model <<-END
		call run_terminal_command {"command":" "}
		call run_terminal_command {"command":"touch ran","timeout":-5}
		run touch ran; : $(head -c 140000 /dev/zero | tr '\0' x)
		say Done.
	END
	work
	result_has 1 'command is empty'
	result_has 2 'timeout must be a whole number'
	result_has 3 'over 128 KiB'
	atf_check test ! -e ran
}

test_case long_output_keeps_head_and_tail_and_a_file
long_output_keeps_head_and_tail_and_a_file() {
	model <<-'END'
		run seq 100000
		run ln -s "$(find /tmp /run -name '*.log')" whole
		call read_file {"target_file":"whole","offset":50000,"limit":1}
		say Done.
	END
	printf '[toolset.bash]\noutput_byte_limit = 1000\n' | configure
	work
	result_has 1 '^1$'
	result_has 1 '^100000$'
	result_has 1 "bytes left out. The whole output is in $(readlink whole)"
	atf_check test "$(model_result 1 | wc -c)" -lt 1200
	result_has 3 '^50000	50000$'
}

test_case binary_and_endless_output_get_short_answers
binary_and_endless_output_get_short_answers() {
	model <<-'END'
		run cat /bin/true
		run yes
		run printf 'a\0b\351\n'
		say Done.
	END
	work
	result_has 1 '^\[[0-9]+ bytes of binary output'
	result_has 2 'Ended after more than 256 MiB'
	result_has 2 'The first 16777216 bytes are in'
	result_has 3 '^a␀b�$'
}

test_case timeout_ends_the_whole_tree_and_no_other
timeout_ends_the_whole_tree_and_no_other() {
	write_escapers
	for sandbox in workspace off; do
		rm -f plain orphan session ready
		model <<-'END'
			run flock server sleep 600 &
			call run_terminal_command {"command":"echo begun; sh escape","timeout":2500}
			run ls ready; flock -n held echo all ended; flock -n server true || echo server lives
			say Done.
		END
		work --sandbox $sandbox
		result_has 2 '^begun'
		result_has 2 'Timed out after 2500 ms'
		atf_check -o 'inline:ready\nall ended\nserver lives\n' cat "$MODEL/result.3"
		wait_until is_free server
	done
}

test_case cancel_ends_the_whole_tree
cancel_ends_the_whole_tree() {
	write_escapers
	model <<-'END'
		run sh escape
	END
	mkfifo "$TOP/steps"
	attend --yolo <"$TOP/steps" >"$TOP/told" &
	exec 3>"$TOP/steps"
	echo 'prompt task' >&3
	wait_until test -e ready
	is_held held || atf_fail "nothing was running"
	printf 'cancel\nawait turn_end\n' >&3
	wait_until is_free held
	atf_check kill -0 $!
	exec 3>&-
	wait $!
}

test_case background_server_outlives_its_call
background_server_outlives_its_call() {
	model <<-'END'
		run (until [ -e go ]; do sleep 0.01; done; seq 100000; echo survived >after) & echo started
		run touch go; until [ -s after ]; do sleep 0.01; done; cat after
		say Done.
	END
	work
	result_has 1 '^started'
	result_has 1 'Still running in the background'
	result_has 2 '^survived'
}

test_case only_a_real_refusal_is_blamed_on_the_sandbox
only_a_real_refusal_is_blamed_on_the_sandbox() {
	mkdir "$HOME/.ssh" "$HOME/other dir"
	touch "$HOME/.ssh/id" plain
	model <<-'END'
		run touch ~/'other dir'/file
		run cat ~/.ssh/id
		run cat missing.txt; /bin/sh -c ./plain; echo /etc/passwd
		say Done.
	END
	work
	result_has 1 'sandbox blocked.*other dir'
	result_has 2 'sandbox blocked.*\.ssh'
	result_has 3 'Permission denied'
	result_lacks 3 sandbox
}
