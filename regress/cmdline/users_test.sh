#!/usr/bin/env atf-sh
# Several users on one server, a directory service, and one home on several hosts.
. "$KIGI_SOURCE/regress/cmdline/users.sh"

SESSION=11111111-2222-4333-8444-555555555555

# Leaves a user's session running, with a command that serves ports and sockets until ~/project/stop
# exists. Sets session to its process id.
# usage: occupy USER [FLAG...]
occupy() {
	user=$1
	shift
	cat >"/home/$user/project/serve.py" <<-'END'
		import os, socket, time
		held = [socket.create_server(("127.0.0.1", 8000)),
		        socket.create_server("\0mine", family=socket.AF_UNIX),
		        socket.create_server("/tmp/mine", family=socket.AF_UNIX)]
		socket.create_connection(("127.0.0.1", 8000))
		open("ready", "w")
		while not os.path.exists("stop"):
		    time.sleep(0.02)
	END
	model_for "$user" <<-'END'
		run /usr/bin/python3 serve.py
		say Done.
	END
	"as_$user" kigi -p 'a private task' --yolo -s $SESSION "$@" >"$user.out" &
	session=$!
	wait_until test -e "/home/$user/project/ready"
}

release() {
	touch "/home/$1/project/stop"
	wait "$2" || atf_fail "the session of $1 failed"
	atf_check -o 'inline:Done.\n' cat "$1.out"
}

test_case two_users_cannot_read_signal_reach_or_block_each_other
two_users_cannot_read_signal_reach_or_block_each_other() {
	users_start
	umask 000
	occupy alice
	alices=$session
	occupy bob

	atf_check -o match:journal.jsonl as_alice grep -rl 'a private task' /home/alice/.kigi
	atf_check find /home/alice/.kigi /home/alice/.cache /home/alice/.local -perm /077
	atf_check -s exit:2 -e ignore as_bob grep -r 'a private task' /home/alice/.kigi
	atf_check -s exit:1 -e ignore as_bob KIGI_SHARE_DIR=/home/alice/.kigi kigi -r $SESSION -p task

	atf_check as_alice kill -0 $alices
	atf_check test "$(pgrep -cu alice)" -ge 6
	for pid in $(pgrep -u alice --runstates R,S,D); do
		atf_check -s exit:1 -e 'match:not permitted' as_bob kill -0 "$pid"
		atf_check -s exit:2 -e match:denied as_bob ls "/proc/$pid/root/" "/proc/$pid/fd"
	done

	# Each has the same port and sockets in a cell, and neither has anything on the host.
	atf_check -o 'not-match:kigi|:8000 |mine' -e ignore ss -Hlxtup
	atf_check find /tmp /run ! -user root
	release alice $alices
	release bob $session
}

test_case a_published_port_answers_its_owner_alone
a_published_port_answers_its_owner_alone() {
	users_start
	port=$(python3 -Sc 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	echo page >/home/alice/project/index.html
	as_alice kigi sandbox run --publish "$port:8000" -- sh -c '
	    /usr/bin/python3 -m http.server --bind 127.0.0.1 8000 >/dev/null 2>served &
	    until [ -e stop ]; do sleep 0.02; done' &
	wait_until as_alice curl -so page "http://127.0.0.1:$port/"
	atf_check -o 'inline:page\n' cat /home/alice/project/page
	atf_check -s not-exit:0 as_bob curl -s "http://127.0.0.1:$port/bob"
	atf_check -s not-exit:0 curl -s "http://127.0.0.1:$port/root"
	atf_check -o 'inline:2\n' grep -c 'visitor of port 8000 is not yours' /run/kigi.log
	atf_check -o 'match:GET / ' -o 'not-match:/(bob|root)' cat /home/alice/project/served
	touch /home/alice/project/stop
	wait $! || atf_fail "kigi failed"
}

test_case a_command_sees_no_other_users_home_or_process
a_command_sees_no_other_users_home_or_process() {
	users_start
	echo plans >/home/alice/notes
	as_alice sleep 600 &
	wait_until pgrep -u alice sleep
	look='cat /home/alice/notes; ps -e'
	atf_check -o match:plans -o match:sleep as_bob sh -c "$look"
	atf_check -o not-match:plans -o not-match:sleep -e ignore as_bob kigi sandbox run -- sh -c "$look"
}

test_case unconfined_sessions_have_private_random_directories_in_tmpdir
unconfined_sessions_have_private_random_directories_in_tmpdir() {
	users_start
	install -d -m 1777 /mnt/scratch
	# shellcheck disable=SC2016 # for the inner shell
	as_mallory sh -c 'for top in /tmp /mnt/scratch; do mkdir -m 700 $top/kigi $top/kigi-output; done'
	for top in /tmp /mnt/scratch; do
		for user in alice bob; do
			atf_check -o "match:^$user 700 $top/kigi-[[:alnum:]]{6}\$" -e ignore "as_$user" TMPDIR=$top \
			    kigi sandbox run --sandbox off -- sh -c "stat -c '%U %a %n' $top/*"
		done
	done
	atf_check find /tmp /mnt/scratch -mindepth 1 ! -user mallory ! -user root
}

test_case a_user_from_a_directory_service_has_a_name
a_user_from_a_directory_service_has_a_name() {
	users_start
	atf_check -s exit:1 -o ignore -e ignore as_carol kigi sandbox run -- id -un
	atf_check "$KIGI_SOURCE/regress/server/directory.py" carol 1004
	for profile in workspace strict read-only devbox; do
		atf_check -o 'inline:carol\ncarol\n/home/carol\nroot\n' -e ignore as_carol kigi sandbox run \
		    --sandbox $profile -- bash -c 'id -un; id -gn; echo ~carol; id -un 0; ! echo >>/etc/passwd'
	done
	atf_check -s exit:1 grep carol /etc/passwd /etc/group
	atf_check -o 'inline:carol\n' as_carol env -u HOME kigi sandbox run -- whoami
}

test_case a_member_works_in_a_checkout_that_the_group_owns
a_member_works_in_a_checkout_that_the_group_owns() {
	users_start
	atf_check "$KIGI_SOURCE/regress/server/directory.py" carol 1004
	install -d -o alice -g team -m 2770 /mnt/app
	umask 002
	for user in alice carol; do
		as_$user git config --global user.email $user@example.com
	done
	atf_check as_alice sh -c 'cd /mnt/app && git init -q --shared && echo old >file && git add . &&
	    git -c user.name=alice commit -qm first'
	atf_check -s exit:128 -e 'match:dubious ownership' as_carol kigi sandbox run --cwd /mnt/app -- git log
	as_carol git config --global safe.directory /mnt/app
	model_for carol <<-'END'
		call read_file {"target_file":"file"}
		call search_replace {"file_path":"file","old_string":"old","new_string":"new"}
		run mkdir sub && echo more >sub/file && git add -A && git commit -qm second; touch .git/hooks/pre-commit
		say Done.
	END
	atf_check -o 'inline:Done.\n' -e match:hooks as_carol kigi --cwd /mnt/app -p task --yolo
	result_has 3 'pre-commit.*Read-only file system'
	result_lacks 3 fatal
	atf_check -o 'inline:carol second\nalice first\n' as_alice git -C /mnt/app log --format='%an %s'
	atf_check -o 'inline:new\nmore\n' as_bob cat /mnt/app/file /mnt/app/sub/file
	atf_check find /mnt/app ! -group team -o -type d ! -perm -2070
	atf_check as_alice sh -c 'cd /mnt/app && echo again | tee -a file >>sub/file &&
	    git -c user.name=alice commit -qam third'
	atf_check -s exit:1 -e match:denied as_mallory kigi sandbox run --cwd /mnt/app -- true
}

test_case a_home_is_shared_by_two_hosts
a_home_is_shared_by_two_hosts() {
	users_start
	hostname first-host
	occupy alice
	elsewhere() {
		unshare --uts sh -c 'hostname second-host && exec as_alice "$@"' sh "$@"
	}
	elsewhere kigi -r $SESSION -p task 2>said && atf_fail "two hosts used one session"
	atf_check -o "match:another kigi is using it \\(process $session on first-host\\)" cat said
	elsewhere kigi sandbox run -- true || atf_fail "one host kept the other out"
	jq -r .device /home/alice/.kigi/sessions/sandbox-events.jsonl | sort -u >devices
	atf_check_equal 2 "$(wc -l <devices)"
	# Neither of these works between hosts.
	atf_check find /home/alice -type s -o -name '*-wal' -o -name '*-shm'
	for pid in $(pgrep -u alice --runstates R,S,D); do
		atf_check -o not-match:inotify ls -l "/proc/$pid/fd"
	done
	release alice $session
}
