#!/usr/bin/env atf-sh
# A cell's processes: their streams, network, system calls and end.
# shellcheck disable=SC2016,SC2088 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/model.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"

test_case streams_and_status_pass_through
streams_and_status_pass_through() {
	atf_check -s exit:7 -o 'inline:in\n' -e 'inline:err\n' -x \
	    "echo in | kigi sandbox run -- sh -c 'cat; echo err >/dev/stderr; exit 7'"
	allowed 'kill -TERM $$' -s exit:143
	atf_check -s exit:127 -e 'match:cannot run absent' kigi sandbox run -- absent
	seq 200000 >"$TOP/long"
	allowed 'seq 200000' -o "file:$TOP/long"
	boxed 'echo 1; echo 2 >&2; echo 3' >"$TOP/both" 2>&1
	atf_check -o 'inline:1\n2\n3\n' cat "$TOP/both"
}

test_case signals_pass_through
signals_pass_through() {
	kigi sandbox run -- sh -c 'trap "exit 9" TERM; touch started; sleep 600 & wait' &
	wait_until test -e started
	kill -TERM $!
	wait $!
	atf_check_equal 9 $?
}

test_case an_interactive_command_gets_its_own_terminal
an_interactive_command_gets_its_own_terminal() {
	cat >"$TOP/drive.py" <<-'EOF'
		import os, pty, termios
		pid, fd = pty.fork()
		if pid == 0:
		    os.execvp("sh", ["sh", "-c", """trap : INT; stty rows 31 cols 77; stty -g; stat -Lc %d - <&0
		        kigi sandbox run -- sh -c 'stat -Lc %d -; stty size; echo ready; read x
		            echo got $x >/dev/tty; exec sed -u s/a/b/'; echo status $?; stty -g"""])
		seen = b""
		# Ctrl+C waits until sed runs: a shell that is about to start a program can lose it.
		for awaited, typed in ((b"ready", b"word\r"), (b"got word", b"aah\r"), (b"bah\r\n", b"\3"),
		                       (b"never", b"")):
		    try:
		        while awaited not in seen:
		            seen += os.read(fd, 999)
		    except OSError:
		        break
		    os.write(fd, typed)
		lines = seen.decode().split("\r\n")
		assert lines[1] != lines[2] and lines[3] == "31 77", lines
		assert lines[-3].endswith("status 130") and lines[-2] == lines[0], lines
	EOF
	atf_check python3 "$TOP/drive.py"
}

# A command holds a lock, so the lock is free once it and all of its children are gone.
test_case nothing_outlives_the_supervisor
nothing_outlives_the_supervisor() {
	for profile in workspace off; do
		rm -f started
		kigi sandbox run --sandbox $profile -- flock lock sh -c \
		    'trap "" TERM; (setsid sleep 600 &); touch started; sleep 600' &
		wait_until test -e started
		atf_check -s exit:1 flock -n lock true
		kill -KILL $!
		wait_until flock -n lock true
		flags="--sandbox $profile"
		allowed 'flock lock sh -c "setsid sleep 600 &"'
		atf_check flock -n lock true
	done
}

test_case outputs_without_a_sandbox_are_private_and_removed
outputs_without_a_sandbox_are_private_and_removed() {
	mkdir "$TOP/temp"
	export TMPDIR="$TOP/temp"
	flags='--sandbox off'
	allowed 'stat -c %a "$TMPDIR"/kigi-*' -o 'inline:700\n'
	atf_check find "$TOP/temp" -name 'kigi-*'
}

test_case the_hosts_listeners_are_out_of_reach
the_hosts_listeners_are_out_of_reach() {
	cat >"$TOP/listen.py" <<-'EOF'
		import socket, subprocess, sys
		for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "in.sock"),
		                        (socket.AF_UNIX, "../../out.sock"), (socket.AF_UNIX, "\0kigi-test")):
		    with socket.socket(family) as server:
		        server.bind(address)
		        server.listen()
		        dial = f"import socket; socket.socket({family}).connect({server.getsockname()!r})"
		        print(*(subprocess.run(["kigi", "sandbox", "run", "--sandbox", profile, "--",
		                                sys.executable, "-Sc", dial], capture_output=True).returncode
		                for profile in ("workspace", "off")))
	EOF
	atf_check -o 'inline:1 0\n1 0\n1 0\n1 0\n' python3 "$TOP/listen.py"
}

test_case a_moved_socket_is_out_of_reach_and_a_stale_one_can_go
a_moved_socket_is_out_of_reach_and_a_stale_one_can_go() {
	cat >"$TOP/listen.py" <<-'EOF'
		import os, socket, subprocess, sys
		socket.socket(socket.AF_UNIX).bind("stale")
		server = socket.create_server("first", family=socket.AF_UNIX)
		os.rename("first", "moved")
		dial = "import _socket, os; print(_socket.socket(1).connect_ex('moved') == 0); os.remove('stale')"
		for profile in "workspace", "off":
		    subprocess.run(["kigi", "sandbox", "run", "--sandbox", profile, "--", sys.executable,
		                    "-Sc", dial], check=True)
		    open("stale", "w").close()
	EOF
	atf_check -o 'inline:False\nTrue\n' python3 "$TOP/listen.py"
}

test_case a_server_answers_the_next_call
a_server_answers_the_next_call() {
	cat >serve.py <<-'EOF'
		import os, socket
		servers = [socket.create_server(("127.0.0.1", 8123)),
		           socket.create_server("own.sock", family=socket.AF_UNIX)]
		if os.fork() == 0:
		    for server in servers:
		        server.accept()[0].send(b"hello ")
		    open("/tmp/pid", "w").write(str(os.getpid()))
		    servers[0].accept()
	EOF
	cat >dial.py <<-'EOF'
		import socket
		for family, address in (socket.AF_INET, ("localhost", 8123)), (socket.AF_UNIX, "own.sock"):
		    client = socket.socket(family)
		    client.connect(address)
		    print(client.recv(9).decode(), end="")
	EOF
	model <<-'END'
		run python3 serve.py
		run python3 dial.py; until [ -s /tmp/pid ]; do sleep 0.02; done; kill $(cat /tmp/pid) && echo stopped
		say Done.
	END
	atf_check -o ignore kigi -p task --yolo
	result_has 2 'hello hello stopped'
}

test_case threads_pools_and_moves_work
threads_pools_and_moves_work() {
	mkdir a b
	touch a/.env a/file
	cat >work.py <<-'EOF'
		import asyncio, concurrent.futures, multiprocessing, os
		if __name__ == "__main__":
		    os.rename("a/file", "b/file")
		    os.link("b/file", "a/link")
		    print(asyncio.run(asyncio.to_thread(abs, -1)))
		    context = multiprocessing.get_context("forkserver")
		    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
		        print(pool.submit(abs, -2).result())
	EOF
	allowed 'python3 work.py' -o 'inline:1\n2\n'
}

# Each call is harmless, or has arguments that make it fail in another way outside.
test_case side_doors_are_shut
side_doors_are_shut() {
	cat >calls.py <<-'EOF'
		import ctypes, errno, os, socket, termios
		libc = ctypes.CDLL(None, use_errno=True)
		null, long = os.open("/dev/null", os.O_RDONLY), ctypes.c_long
		for name, call in (
		        ("netlink", lambda: libc.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15)),
		        ("packet", lambda: libc.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)),
		        ("vsock", lambda: libc.socket(socket.AF_VSOCK, 0, 0)),
		        ("tiocsti", lambda: libc.ioctl(null, long(termios.TIOCSTI | 1 << 32), b"x")),
		        ("io_uring", lambda: libc.syscall(425, 0, None)),
		        ("newer", lambda: libc.syscall(463, -1, None, 0, None, None, 0)),
		        ("userns", lambda: libc.unshare(0x10000000))):
		    print(name, errno.errorcode[ctypes.get_errno()] if call() < 0 else "ok")
	EOF
	printf '%s\n' 'netlink EAFNOSUPPORT' 'packet EAFNOSUPPORT' 'vsock EAFNOSUPPORT' \
	    'tiocsti EPERM' 'io_uring ENOSYS' 'newer ENOSYS' 'userns EPERM' >"$TOP/shut"
	allowed 'python3 calls.py' -o "file:$TOP/shut"
	atf_check -o 'match:netlink ok' -o 'match:packet EPERM' -o 'match:tiocsti ENOTTY' \
	    -o 'match:userns ok' python3 calls.py
}

test_case no_descriptor_or_signal_state_is_inherited
no_descriptor_or_signal_state_is_inherited() {
	atf_check -o 'inline:0\n1\n2\n3\n' -x 'kigi sandbox run -- ls /proc/self/fd 7</'
	allowed 'grep -E "^Sig(Blk|Ign):.*[1-9a-f].{0,6}$" /proc/self/status' -s exit:1
}

test_case root_keeps_no_capability
root_keeps_no_capability() {
	touch closed
	chmod 0 closed
	as_root 'cat closed; kigi sandbox run -- sh -c "id -u; touch new; cat closed 2>/dev/null ||
	    grep ^Cap /proc/self/status | cut -f 2 | uniq"' >"$TOP/out"
	atf_check -o 'inline:0\n0000000000000000\n' cat "$TOP/out"
	atf_check test -e new
}

test_case without_namespaces_the_launch_stops
without_namespaces_the_launch_stops() {
	nested='HOME=/tmp "$KIGI_BUILD/bin/kigi" sandbox run -- touch marker'
	printf '[sandbox]\npass_env = ["KIGI_BUILD"]\n' | configure
	allowed "$nested" -s exit:1 -e 'match:already intercepts system calls'
	echo 'git_settings = false' | configure
	allowed "$nested" -s exit:1 -e 'match:refuses user namespaces.*landlock tier'
	atf_check test ! -e marker
}

test_case no_helper_is_found_through_the_path
no_helper_is_found_through_the_path() {
	mkdir "$TOP/bin"
	for name in kigi-worker bwrap unshare mount git; do
		printf '#!/bin/sh\ntouch %s/marker %s/marker\n' "$TOP" "$PWD" >"$TOP/bin/$name"
		chmod +x "$TOP/bin/$name"
	done
	PATH=$TOP/bin:$PATH
	allowed true
	atf_check test ! -e marker
	allowed 'git 2>/dev/null; test -e marker'
}

test_case a_sessions_cells_share_one_tmp
a_sessions_cells_share_one_tmp() {
	model <<-'END'
		run echo first >/tmp/kigi-test-note
		run cat /tmp/kigi-test-note
		run echo second >>/tmp/kigi-test-note; cat /tmp/kigi-test-note
		say Done.
	END
	atf_check -o ignore -e ignore kigi -p task --allow 'Bash(echo *)' --permission-mode auto
	result_has 2 first
	result_has 3 second
	atf_check test ! -e /tmp/kigi-test-note
}

test_case the_32_bit_entry_ends_the_program
the_32_bit_entry_ends_the_program() {
	[ "$(uname -m)" = x86_64 ] || atf_skip "only x86-64 has this entry"
	echo 'int main(void) { int getpid = 20; __asm__ volatile("int $0x80" : "+a"(getpid)); }' |
	    cc -x c -o old -
	./old || atf_skip "this kernel has no 32-bit entry"
	atf_check -s exit:159 kigi sandbox run -- ./old
}

test_case a_command_has_the_processors_that_kigi_was_given
a_command_has_the_processors_that_kigi_was_given() {
	[ "$(nproc)" -gt 1 ] || atf_skip "this takes two processors"
	show='grep Cpus_allowed_list /proc/self/status'
	$show >"$TOP/all"
	allowed "$show" -o "file:$TOP/all"
	first=$(grep -o '[0-9]*' "$TOP/all" | head -n 1)
	atf_check -o "match:[[:space:]]$first\$" taskset -c "$first" kigi sandbox run -- sh -c "$show"
	model <<-END
		run $show >one
		run $show >two
		say Done.
	END
	work
	atf_check cmp one "$TOP/all"
	atf_check cmp two "$TOP/all"
}

# Each of kigi's processes holds the log open, so its reader ends after the last of them.
test_case a_cell_whose_command_left_nothing_ends_too
a_cell_whose_command_left_nothing_ends_too() {
	mkfifo "$TOP/pipe"
	timeout 20 cat "$TOP/pipe" >"$TOP/log" &
	atf_check env KIGI_LOG_FILE="$TOP/pipe" kigi sandbox run -- true
	wait $! || atf_fail "a process still holds the log"
	atf_check grep -q 'kigi-worker is process' "$TOP/log"
}
