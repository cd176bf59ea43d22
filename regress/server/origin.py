#!/usr/bin/python3 -BS
"""usage: origin.py DIRECTORY [--dns]

Starts what lies beyond the proxy, on 127.0.0.1 and ::1, and prints shell assignments of the ports.

HTTP, TLS   /hello, /echo (the body, chunked), /head (the request's head), /big, /until-close,
            /then-close, /upgrade, and any file below DIRECTORY/www. TLS is for *.example.test.
RAW         says "ready", echoes, and after the client's end says how many bytes it got.
COMPANY, COMPANY_TLS   a proxy for user:p@ss-w0rd that takes every name to be 127.0.0.1.
--dns       a name server on port 53 that knows no name, and never answers about "slow".

Everything that arrives is logged to DIRECTORY/log. The authority is DIRECTORY/ca.pem.
"""
import base64
import contextlib
import http.server
import os
import socket
import ssl
import subprocess
import sys
import threading
import urllib.parse

import light

CREDENTIAL = "Basic " + base64.b64encode(b"user:p@ss-w0rd").decode()
BIG = bytes(range(256)) * 4096 * 24


def log(line):
    with open("log", "a") as file:
        print(line, file=file)


def spawn(function, *arguments):
    def quietly():
        with contextlib.suppress(OSError):
            function(*arguments)
    thread = threading.Thread(target=quietly)
    thread.start()
    return thread


class Web(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection):
        log("accepted")
        super().__init__(connection, ("", 0), None, directory="www")

    def log_message(self, *_):
        pass

    def parse_request(self):
        parsed = super().parse_request()
        log(f"{self.command} {parsed and self.headers['Host']} {parsed and self.path}")
        return parsed

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.path == "/hello":
            self.answer(b"hello\n")
        elif self.path == "/head":
            self.answer(bytes(self.headers))
        elif self.path == "/big":
            self.answer(BIG)
        elif self.path == "/then-close":
            self.answer(b"closing\n")
            self.close_connection = True
        elif self.path == "/until-close":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nunframed\n")
            self.close_connection = True
        elif self.path == "/upgrade" and self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: raw\r\n\r\n")
            serve_raw(self.connection)
        else:
            super().do_GET()

    def body(self):
        if self.headers["Content-Length"]:
            yield self.rfile.read(int(self.headers["Content-Length"]))
            return
        while size := int(self.rfile.readline() or b"0", 16):
            yield self.rfile.read(size + 2)[:-2]
        self.rfile.readline()

    def do_POST(self):
        parts = list(self.body())
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for part in *parts, b"":
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))


def serve_raw(connection):
    log("raw accepted")
    connection.sendall(b"ready\n")
    count = 0
    while data := connection.recv(1 << 16):
        count += len(data)
        connection.sendall(data)
    log(f"raw got {count}")
    connection.sendall(b"got %d\n" % count)


def copy(source, sink):
    while data := source.recv(1 << 16):
        sink.sendall(data)
    socket.socket.shutdown(sink, socket.SHUT_WR)


def serve_company(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    first, *fields = head.decode().split("\r\n")
    method, target, _ = first.split()
    log(f"company {method} {target}")
    if f"Proxy-Authorization: {CREDENTIAL}" not in fields:
        connection.sendall(b"HTTP/1.1 407 No\r\nContent-Length: %d\r\n\r\n%s" % (len(head), head))
        return
    url = urllib.parse.urlsplit("//" + target if method == "CONNECT" else target)
    with socket.create_connection(("127.0.0.1", url.port)) as origin:
        if method == "CONNECT":
            connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        else:
            kept = [field for field in fields if not field.startswith("Proxy-")]
            lines = [f"{method} {url.path} HTTP/1.1", "Connection: close", *kept]
            origin.sendall("\r\n".join(lines).encode())
        upward = spawn(copy, connection, origin)
        copy(origin, connection)
        upward.join()


def serve_dns(server):
    while True:
        query, client = server.recvfrom(512)
        log(f"dns {query[12:]}")
        if b"slow" not in query:
            server.sendto(query[:2] + b"\x81\x83" + query[4:], client)


def accept(listener, serve, context):
    def handle(connection):
        with context.wrap_socket(connection, True) if context else connection as ready:
            serve(ready)
    while True:
        spawn(handle, listener.accept()[0])


def listen():
    """One port on both loopback addresses."""
    while True:
        first = socket.create_server(("127.0.0.1", 0), backlog=1024)
        with contextlib.suppress(OSError):
            port = first.getsockname()[1]
            return first, socket.create_server(("::1", port), family=socket.AF_INET6)


def make_context():
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                   "-keyout key.pem -out ca.pem -subj /CN=origin "
                   "-addext subjectAltName=DNS:*.example.test".split(),
                   check=True, stderr=subprocess.DEVNULL)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    context.sni_callback = lambda _, name, __: log(f"hello {name}")
    return context


def main():
    os.makedirs(f"{sys.argv[1]}/www")
    os.chdir(sys.argv[1])
    log("started")
    context = make_context()
    loops = []
    for name, *service in (("HTTP", Web, None), ("TLS", Web, context), ("RAW", serve_raw, None),
                           ("COMPANY", serve_company, None),
                           ("COMPANY_TLS", serve_company, context)):
        listeners = listen()
        print(f"{name}={listeners[0].getsockname()[1]}", flush=True)
        loops += [(accept, listener, *service) for listener in listeners]
    if "--dns" in sys.argv:
        server = socket.socket(type=socket.SOCK_DGRAM)
        server.bind(("127.0.0.1", 53))
        loops.append((serve_dns, server))
    light.background("stderr")
    for loop in loops:
        spawn(*loop)
    threading.Event().wait()


if __name__ == "__main__":
    main()
