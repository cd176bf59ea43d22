#!/usr/bin/env atf-sh
# The leader: its files, whom it serves, and sessions without a terminal.
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"
. "$KIGI_SOURCE/regress/cmdline/leader.sh"

LEADER_CLIENT=$KIGI_BUILD/regress/standin/leaderclient

test_case one_leader_starts_reports_and_stops
one_leader_starts_reports_and_stops() {
	atf_check -s exit:1 -e 'match:no leader is running' kigi leader status
	atf_check -s exit:1 -e 'match:usage: kigi leader' kigi leader restart
	umask 000
	kigi leader start >/dev/null &
	leader_start
	wait $! || atf_fail "the second of two starts at once failed"
	atf_check -o inline:'1\n' grep -c 'leader .* is process' ~/.kigi/logs/leader.log
	atf_check -o inline:'600\n600\n600\n' \
	    stat -c %a ~/.kigi/run/leader.lock ~/.kigi/run/leader.sock ~/.kigi/logs/leader.log
	pid=$(leader_says .pid)
	leader_awaits '.sessions == []'
	echo 'this is not TOML' | configure
	leader_stop
	wait_until is_gone "$pid"
	atf_check test ! -e ~/.kigi/run/leader.sock
	atf_check -s exit:1 -e 'match:no leader is running' kigi leader stop
}

test_case a_dead_leaders_lock_and_socket_are_taken_over
a_dead_leaders_lock_and_socket_are_taken_over() {
	model <<-'END'
		stall
	END
	leader_start
	pid=$(leader_says .pid)
	kigi --leader -p task 2>"$TOP/error" &
	leader_awaits '.sessions[0].state == "working"'
	children=$(pgrep -P "$pid")
	kill -KILL "$pid"
	wait $! && atf_fail "the client did not notice"
	for child in $children; do
		wait_until is_gone "$child"
	done
	atf_check test -S ~/.kigi/run/leader.sock
	atf_check -s exit:1 -e 'match:no leader is running' kigi leader status
	# As a leader on another machine would hold it.
	atf_check -s exit:1 -e 'match:does not listen' flock ~/.kigi/run/leader.lock kigi leader start
	leader_start
	atf_check test "$(leader_says .pid)" != "$pid"
	leader_stop
}

test_case a_session_that_cannot_start_leaves_the_leader_running
a_session_that_cannot_start_leaves_the_leader_running() {
	echo 'say Done.' | model
	PATH=$(dirname "$(kigi_with kigi-hub /dev/null)"):$PATH
	leader_start
	atf_check -s exit:1 -e match:logs/leader.log kigi --leader -p task
	atf_check -o 'match:cannot start .*kigi-hub' cat ~/.kigi/logs/leader.log
	leader_awaits '.sessions == []'
	leader_stop
}

test_case discovery_prefers_run_to_the_root_of_the_home
discovery_prefers_run_to_the_root_of_the_home() {
	export KIGI_SHARE_DIR
	KIGI_SHARE_DIR=$HOME/$(printf 'longer-than-a-socket-address-%080d' 0)
	leader_start
	first=$(leader_says .pid)
	mkdir "$TOP/aside"
	mv "$KIGI_SHARE_DIR"/run/leader.* "$TOP/aside"
	leader_start
	second=$(leader_says .pid)
	mv "$TOP"/aside/* "$KIGI_SHARE_DIR"
	atf_check test "$second" != "$first" -a "$(leader_says .pid)" = "$second"
	leader_stop
	leader_start
	atf_check_equal "$first" "$(leader_says .pid)"
	leader_stop
}

test_case another_version_or_a_client_without_the_lock_is_refused
another_version_or_a_client_without_the_lock_is_refused() {
	leader_start
	cd ~/.kigi/run || atf_fail "no run directory"
	atf_check -o inline:'served\n' "$LEADER_CLIENT" leader.sock leader.lock
	atf_check -s exit:1 -e 'match:another build.*kigi leader stop' \
	    "$LEADER_CLIENT" leader.sock leader.lock 0.0.1
	atf_check -s exit:1 -e 'match:cannot write its lock' "$LEADER_CLIENT" leader.sock ../logs/leader.log
	chmod 400 leader.lock
	atf_check -s exit:1 -e 'match:cannot write its lock' "$LEADER_CLIENT" leader.sock leader.lock
	chmod 600 leader.lock
	leader_stop
}

# The leader's home is an ordinary directory, which only a kigi that uses it would think of hiding.
check_no_cell_reaches_it() {
	export KIGI_SHARE_DIR="$HOME/share"
	probe="$LEADER_CLIENT $KIGI_SHARE_DIR/run/leader.sock $KIGI_SHARE_DIR/run/leader.lock"
	mkdir -p "$KIGI_SHARE_DIR" "$TOP/other/.kigi"
	model <<-END
		run cd $KIGI_SHARE_DIR/run; $LEADER_CLIENT leader.sock leader.lock
		say Done.
	END
	cp ~/.kigi/config.toml "$KIGI_SHARE_DIR"
	leader_start
	# shellcheck disable=SC2086 # a command
	{
		atf_check -o inline:'served\n' -e ignore kigi sandbox run --sandbox off -- $probe
		for profile in workspace read-only $1; do
			atf_check -s exit:1 -e match:unreachable kigi sandbox run --sandbox $profile -- $probe
		done
		atf_check -s exit:1 -e 'match:unreachable|cannot write its lock' \
		    env -u KIGI_SHARE_DIR kigi sandbox run -- $probe
	}
	# A client with another home altogether, from which the leader is only linked.
	ln -s "$KIGI_SHARE_DIR/run/leader.sock" "$TOP/other/.kigi"
	ln "$KIGI_SHARE_DIR/run/leader.lock" "$TOP/other/.kigi"
	atf_check -o inline:'Done.\n' -e ignore \
	    env -u KIGI_SHARE_DIR HOME="$TOP/other" kigi --leader -p task --yolo
	result_has 1 unreachable
	leader_stop
}

test_case no_cell_reaches_the_leader
no_cell_reaches_the_leader() {
	need_namespaces
	check_no_cell_reaches_it devbox
}

test_case no_cell_of_the_landlock_tier_reaches_the_leader
no_cell_of_the_landlock_tier_reaches_the_leader() {
	landlock_tier
	check_no_cell_reaches_it ''
}

test_case each_session_has_its_clients_sandbox_directory_and_environment
each_session_has_its_clients_sandbox_directory_and_environment() {
	model <<-'END'
		run echo "$PWD $CC $(umask) ${STARTER:-none}"; echo >written
		say One.
		run echo "$PWD $CC $(umask)"; echo >written
		say Two.
	END
	STARTER=leaked leader_start
	mkdir ../other
	umask 027
	atf_check -o inline:'One.\n' -e ignore env CC=one kigi --leader -p task --yolo --sandbox off
	result_has 1 "/project one 0027 none"
	atf_check test -e written
	umask 002
	atf_check -o inline:'Two.\n' -e ignore \
	    env CC=two kigi --leader -p task --yolo --sandbox read-only --cwd ../other
	result_has 2 "/other two 0002"
	atf_check test ! -e ../other/written
	atf_check -s exit:1 -e match:nonesuch kigi --leader -p task --sandbox nonesuch
	leader_awaits '.sessions == []'
	leader_stop
}

test_case a_task_outlives_its_client_and_ctrl_c_cancels_one
a_task_outlives_its_client_and_ctrl_c_cancels_one() {
	model <<-END
		wait $TOP/go
		+ run echo >finished
		say Done.
		touch $TOP/asked
		+ stall
	END
	trap leader_finish EXIT
	CC=a-private-value kigi --leader -p 'a private task' --yolo &
	wait_until test -e "$MODEL/1.json"
	for pid in $(pgrep -P "$(leader_says .pid)"); do
		atf_check -o not-match:private cat "/proc/$pid/cmdline"
	done
	atf_check -s exit:1 -e 'match:running already, without --sandbox strict' \
	    kigi --leader -c -p more --sandbox strict
	atf_check -s exit:1 -e 'match:without --agent explore: drop' kigi --leader -c -p more --agent explore
	kill -KILL $!
	leader_awaits '.sessions[0].clients == "0"'
	touch "$TOP/go"
	leader_awaits '.sessions == []'
	atf_check test -e finished

	env --default-signal=INT kigi --leader -c -p more 2>"$TOP/error" &
	wait_until test -e "$TOP/asked"
	atf_check -o 'match:assistant: Done' cat "$MODEL/3.text"
	kill -INT $!
	wait $! && atf_fail "a cancelled task succeeded"
	atf_check -o match:interrupted cat "$TOP/error"
	leader_awaits '.sessions == []'
	leader_stop
}
