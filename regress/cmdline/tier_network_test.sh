#!/usr/bin/env atf-sh
# The landlock tier's sockets. The broker takes a command's own, or replaces it where it may not.
# shellcheck disable=SC2016 # the commands are expanded in the cell
. "$KIGI_SOURCE/regress/cmdline/lib.sh"
. "$KIGI_SOURCE/regress/cmdline/cell.sh"
. "$KIGI_SOURCE/regress/cmdline/tier.sh"

BOTH_WAYS='unshare unshare,pidfd_getfd'

way() {
	# shellcheck disable=SC2046 # a list of calls
	landlock_tier $(echo "$1" | tr , ' ')
}

test_case the_hosts_listeners_are_out_of_reach
the_hosts_listeners_are_out_of_reach() {
	cat >"$TOP/listen.py" <<-'EOF'
		import os, socket, subprocess, sys
		for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "in.sock"),
		                        (socket.AF_UNIX, "../out.sock"), (socket.AF_UNIX, f"\0kigi-{os.getpid()}")):
		    with socket.socket(family) as server:
		        server.bind(address)
		        server.listen()
		        dial = f"import socket; socket.socket({family}).connect({server.getsockname()!r})"
		        runs = [subprocess.run(["kigi", "sandbox", "run", "--sandbox", profile, "--",
		                                sys.executable, "-Sc", dial], capture_output=True)
		                for profile in ("workspace", "off")]
		        print(b"ConnectionRefused" in runs[0].stderr, runs[1].returncode)
	EOF
	for calls in $BOTH_WAYS; do
		way "$calls"
		rm -f in.sock ../out.sock
		atf_check -o 'inline:True 0\nTrue 0\nTrue 0\nTrue 0\n' python3 "$TOP/listen.py"
	done
}

test_case a_commands_own_servers_answer
a_commands_own_servers_answer() {
	cat >own.py <<-'EOF'
		import asyncio, os, socket, threading
		os.umask(0o077)
		path = os.environ["TMPDIR"] + "/own.sock"
		for family, address in ((socket.AF_INET, ("", 0)), (socket.AF_UNIX, path),
		                        (socket.AF_UNIX, "own.sock")):
		    server = socket.create_server(address, family=family, backlog=0)
		    # The second client waits for room, and the broker must not wait with it.
		    clients = [socket.socket(family) for _ in range(1 if family == socket.AF_INET else 2)]
		    clients[0].connect(server.getsockname())
		    late = [threading.Thread(target=c.connect, args=(address,)) for c in clients[1:]]
		    [thread.start() for thread in late]
		    os.chmod("own.py", 0o600)
		    for client in clients:
		        server.accept()[0].send(b"hello")
		        [thread.join() for thread in late]
		        assert client.recv(9) == b"hello" and not client.get_inheritable()
		assert os.stat(path).st_mode & 0o777 == 0o700
		os.unlink("own.sock")

		async def main():
		    server = await asyncio.start_server(lambda _, out: out.write(b"async\n"), "127.0.0.1", 0)
		    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
		    print((await reader.readline()).decode(), end="")
		asyncio.run(main())
	EOF
	for calls in $BOTH_WAYS; do
		way "$calls"
		allowed 'python3 own.py' -o 'inline:async\n'
	done
}

test_case a_socket_that_is_made_to_block_does_not_stop_the_broker
a_socket_that_is_made_to_block_does_not_stop_the_broker() {
	way unshare
	cat >flip.py <<-'EOF'
		import os, socket, threading, time
		server = socket.create_server("full.sock", family=socket.AF_UNIX, backlog=0)
		first, second = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
		first.connect("full.sock")
		if os.fork() == 0:
		    while True:
		        os.set_blocking(second.fileno(), True)
		def knock():
		    while True:
		        second.connect_ex("full.sock")
		for _ in range(8):
		    threading.Thread(target=knock, daemon=True).start()
		end = time.monotonic() + 2
		while time.monotonic() < end:
		    os.chmod("flip.py", 0o600)
		print("served")
	EOF
	atf_check -o 'inline:served\n' -e ignore timeout -s KILL 30 kigi sandbox run -- python3 flip.py
}

test_case the_relay_to_the_ssh_agent_stops_the_launch
the_relay_to_the_ssh_agent_stops_the_launch() {
	landlock_tier
	allowed true
	flags=--ssh-agent
	launch_stops 'ssh_agent need the full tier'
	flags=
	echo 'ssh_agent = true' | configure
	launch_stops 'ssh_agent need the full tier'
}

# The listeners drop what does not come from the cell, so only silence can show that.
test_case nothing_outside_reaches_the_cells_listeners
nothing_outside_reaches_the_cells_listeners() {
	landlock_tier
	cat >ports.py <<-'EOF'
		import os, socket, sys
		server = socket.create_server(("", 0))
		proxy = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2])))
		socket.create_connection(server.getsockname())
		print(server.getsockname()[1], proxy.getpeername()[1], flush=True)
		sys.stdin.read()
	EOF
	cat >"$TOP/visit.py" <<-'EOF'
		import select, socket, subprocess
		with subprocess.Popen(["kigi", "sandbox", "run", "--", "python3", "ports.py"],
		                      stdin=subprocess.PIPE, stdout=subprocess.PIPE) as cell:
		    control = socket.create_server(("127.0.0.1", 0))
		    for port in *cell.stdout.readline().split(), control.getsockname()[1]:
		        client = socket.socket()
		        client.setblocking(False)
		        client.connect_ex(("127.0.0.1", int(port)))
		        patience = 20 if port == control.getsockname()[1] else 0.3
		        print(len(select.select([], [client], [], patience)[1]))
	EOF
	atf_check -o 'inline:0\n0\n1\n' python3 "$TOP/visit.py"
}

test_case the_proxy_is_the_way_out
the_proxy_is_the_way_out() {
	eval "$("$KIGI_SOURCE/regress/server/origin.py" "$TOP/origin")"
	for calls in $BOTH_WAYS; do
		way "$calls"
		flags=
		refused "curl -fs --noproxy '' http://127.0.0.1:$HTTP/hello"
		refused_only_inside "curl -fs --noproxy '*' http://127.0.0.1:$HTTP/hello"
		flags="--allow-host 127.0.0.1:$HTTP"
		allowed "curl -fs --noproxy '' http://127.0.0.1:$HTTP/hello" -o match:hello
		flags="--allow-host localhost:$HTTP"
		allowed "curl -fs --noproxy '*' http://127.0.0.1:$HTTP/hello" -o match:hello
	done
}

test_case a_published_port_leads_to_the_cells_server
a_published_port_leads_to_the_cells_server() {
	landlock_tier
	port=$(python3 -Sc 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	cat >serve.py <<-'EOF'
		import socket, sys
		address = "127.0.0.1", int(sys.argv[1])
		server = socket.create_server(address)
		try:
		    socket.create_server(address)
		except OSError:
		    open("ready", "w").close()
		client = server.accept()[0]
		client.recv(999)
		client.send(b"HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nhello\n")
		client.recv(1)
	EOF
	kigi sandbox run --publish "$port" -- python3 serve.py "$port" &
	wait_until test -e ready
	atf_check -o 'inline:hello\n' curl -s "http://127.0.0.1:$port/"
	wait
}

test_case side_doors_are_shut
side_doors_are_shut() {
	landlock_tier
	cat >doors.py <<-'EOF'
		import ctypes, os, socket, struct
		from socket import AF_INET, AF_UNIX, SOCK_DGRAM
		libc = ctypes.CDLL(None, use_errno=True)
		server = socket.create_server(("127.0.0.1", 0))
		def sign():
		    key = struct.pack("H126xBBHi80x", AF_INET, 0, 0, 8, 0)
		    socket.socket().setsockopt(socket.IPPROTO_TCP, 14, key)
		def memory():
		    if (segment := libc.shmget(0, 4096, 0o600)) < 0:
		        raise OSError(ctypes.get_errno(), "")
		    libc.shmctl(segment, 0, None)
		for name, call in (
		        ("udp", lambda: socket.socket(AF_INET, SOCK_DGRAM)),
		        ("datagram", lambda: socket.socket(AF_UNIX, SOCK_DGRAM)),
		        ("pair", lambda: socket.socketpair(AF_UNIX, SOCK_DGRAM)),
		        ("abstract", lambda: socket.socket(AF_UNIX).bind(f"\0kigi-{os.getpid()}")),
		        ("fastopen", lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, server.getsockname())),
		        ("key", sign), ("memory", memory), ("interfaces", socket.if_nameindex)):
		    try:
		        call()
		        print(name, "ok")
		    except OSError:
		        print(name, "shut")
	EOF
	allowed 'python3 doors.py | grep -v shut' -o 'inline:interfaces ok\n'
	atf_check -o ignore -x 'python3 doors.py | grep -v fastopen | grep -c ok | grep -x 7'
	# IPv6, MPTCP, and the family by which WSL2 reaches Windows.
	for arguments in '10, 1' '2, 1, 262' '40, 1'; do
		allowed "python3 -Sc 'import socket; socket.socket($arguments)'" -s exit:1 \
		    -e 'match:not supported'
	done
}

test_case a_command_gets_new_terminals_and_none_of_the_persons
a_command_gets_new_terminals_and_none_of_the_persons() {
	landlock_tier
	cat >"$TOP/terminal.py" <<-'EOF'
		import os, subprocess
		master, slave = os.openpty()
		def run(profile, command):
		    return subprocess.run(["kigi", "sandbox", "run", "--sandbox", profile, "--", "sh", "-c",
		                           command], stdin=slave, stdout=slave, stderr=slave).returncode
		own = "import os; a, b = os.openpty(); os.write(b, b'x'); assert os.read(a, 1) == b'x'"
		print(run("workspace", f'test -t 0 && echo >/dev/tty && python3 -Sc "{own}"'),
		      *(run(profile, f"true {way}{os.ttyname(slave)}")
		        for profile in ("workspace", "off") for way in "<>"))
	EOF
	atf_check -o 'inline:0 2 2 0 0\n' python3 "$TOP/terminal.py"
}
