"""The proxy"""
import contextlib
import os
import resource
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
import urllib.parse

from harness import OBSERVED, Figure, family, make_project, pss_mib, read_proc

MIB = 1 << 20
DOWNLOAD_MIB = 512
REQUESTS = 300
ROUNDS = 5
TUNNELS = 1000
TIMEOUT = 60


def serve(listener):
    """Answers GET /N with N MiB, and waits for the client to close."""
    def answer(connection):
        with connection, contextlib.suppress(OSError):
            size = int(connection.recv(4096).split()[1][1:])
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (size * MIB))
            for _ in range(size):
                connection.sendall(block)
            connection.recv(1)
    block = bytes(MIB)
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=answer, args=listener.accept()[:1], daemon=True).start()


def skip_head(connection):
    for _ in range(100000):
        if (end := connection.recv(4096, socket.MSG_PEEK).find(b"\r\n\r\n")) >= 0:
            break
    assert b" 200 " in connection.recv(end + 4)


def fetch(port, size, tunnel):
    """Returns a connection through $http_proxy on which the origin has begun to send size MiB."""
    url = urllib.parse.urlsplit(os.environ["http_proxy"])
    connection = socket.create_connection((url.hostname, url.port))
    origin = f"127.0.0.1:{port}"
    if tunnel:
        connection.sendall(f"CONNECT {origin} HTTP/1.1\r\n\r\n".encode())
        skip_head(connection)
    prefix = "" if tunnel else f"http://{origin}"
    connection.sendall(f"GET {prefix}/{size} HTTP/1.0\r\nHost: {origin}\r\n\r\n".encode())
    skip_head(connection)
    return connection


def client(port, size, tunnel, count):
    """Prints the seconds that count downloads take, after one to warm up."""
    def download(size):
        with fetch(port, size, tunnel) as connection:
            for _ in range(size):
                assert connection.recv_into(room, MIB, socket.MSG_WAITALL) == MIB
    room = bytearray(MIB)
    download(0)
    start = time.perf_counter()
    for _ in range(count):
        download(size)
    print(time.perf_counter() - start)


def hold(port):
    """Keeps tunnels open until standard input ends. Twenty have a download that nobody reads."""
    with contextlib.ExitStack() as tunnels:
        for index in range(TUNNELS):
            tunnels.enter_context(fetch(port, DOWNLOAD_MIB if index < 20 else 0, True))
        print("open", flush=True)
        sys.stdin.read()


@contextlib.contextmanager
def tinyproxy(scratch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    (scratch / "tinyproxy.conf").write_text(
        "Listen %s\nPort %d\nLogLevel Critical\nMaxClients 100\nTimeout 60\n" % address)
    with subprocess.Popen(["tinyproxy", "-d", "-c", scratch / "tinyproxy.conf"],
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(500):
                with contextlib.suppress(ConnectionRefusedError), socket.create_connection(address):
                    break
                time.sleep(0.01)
            yield "http://%s:%d" % address
        finally:
            process.kill()


def median_seconds(commands, where):
    """What each command prints. They take turns, so that all meet the same load."""
    rounds = [[float(subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=TIMEOUT,
                                             **where)) for command in commands]
              for _ in range(ROUNDS)]
    return map(statistics.median, zip(*rounds))


def measure(scratch):
    where = make_project(scratch)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with socket.create_server(("127.0.0.1", 0), backlog=TUNNELS) as listener, \
            tinyproxy(scratch) as peer_url:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        port = listener.getsockname()[1]
        kigi = ["kigi", "sandbox", "run", "--allow-host", f"127.0.0.1:{port}", "--"]
        myself = ["env", f"KIGI_SOURCE={os.environ['KIGI_SOURCE']}", "KIGI_BUILD=", "KIGI_CACHE=",
                  sys.executable, "-B", __file__, str(port)]

        def seconds(*arguments):
            return median_seconds([[*prefix, *myself, *map(str, arguments)]
                                   for prefix in (kigi, ["env", f"http_proxy={peer_url}"])], where)

        for name, tunnel in ("download through CONNECT", 1), ("download over plain HTTP", 0):
            ours, theirs = (DOWNLOAD_MIB / taken for taken in seconds(DOWNLOAD_MIB, tunnel, 1))
            yield Figure(name, "MiB/s", ours, "tinyproxy", theirs, at_least=0.9 * theirs)
        ours, theirs = (taken * 1000 / REQUESTS for taken in seconds(0, 1, REQUESTS))
        yield Figure("a new tunnel and one request", "ms", ours, "tinyproxy", theirs)

        with subprocess.Popen([*OBSERVED, *kigi, *myself], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, **where) as process:
            assert process.stdout.readline() == b"open\n"
            proxy, = (pid for pid in family(process.pid)
                      if read_proc(pid, "comm") == "kigi-proxy\n")
            yield Figure(f"PSS with {TUNNELS} open tunnels", "MiB", pss_mib([proxy]), at_most=32)


if __name__ == "__main__":
    signal.alarm(TIMEOUT)
    (client if sys.argv[2:] else hold)(*map(int, sys.argv[1:]))
