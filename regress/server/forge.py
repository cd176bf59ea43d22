#!/usr/bin/python3 -BS
"""usage: forge.py DIRECTORY TOKEN

A private forge and registry on 127.0.0.2, on the usual ports, so it needs a network namespace of
its own. Prints its process id. Its certificate, for *.example.test, is signed by DIRECTORY/ca.pem.

80, 443, 8443   /hello; /echo/STYLE, the request's head, framed by length, chunks or close,
                or packed by gzip; /say/TEXT, that text in one chunk.
                With TOKEN only: /git/ is git http-backend on DIRECTORY/git, and /private/ and
                /api/ are the files below DIRECTORY/www, where index.html stands for its directory.
22              runs DIRECTORY/sshd on each connection.

Each request's Host, path and Authorization, or else "-", go to DIRECTORY/log.
"""
import base64
import gzip
import os
import socket
import ssl
import subprocess
import sys
import threading

import light
import origin

ADDRESS = "127.0.0.2"
TOKEN = sys.argv[2]


class Forge(origin.Web):
    def presented(self):
        scheme, _, value = self.headers.get("Authorization", "").rpartition(" ")
        return base64.b64decode(value).decode() if scheme == "Basic" else value

    def echo(self):
        head = f"{self.headers}{self.presented()}\n{self.presented()[:-1]}".encode()
        self.send_response(200, self.presented())
        self.send_header("X-Echo", self.headers["Authorization"])
        self.send_header("Accept-Ranges", "bytes")
        if self.path.endswith("gzip"):
            self.send_header("Content-Encoding", "gzip")
            head = gzip.compress(head)
        if self.path.endswith(("length", "gzip")):
            self.send_header("Content-Length", len(head))
        elif self.path.endswith("chunks"):
            self.send_header("Transfer-Encoding", "chunked")
            head = b"".join(b"1\r\n%c\r\n" % byte for byte in head) + b"0\r\n\r\n"
        else:
            self.close_connection = True
        self.end_headers()
        self.wfile.write(head)

    def git(self):
        path, _, query = self.path.removeprefix("/git").partition("?")
        variables = dict(
            os.environ, GIT_PROJECT_ROOT="git", GIT_HTTP_EXPORT_ALL="1", REMOTE_USER="tester",
            REQUEST_METHOD=self.command, PATH_INFO=path, QUERY_STRING=query,
            CONTENT_TYPE=self.headers.get("Content-Type", ""),
            HTTP_CONTENT_ENCODING=self.headers.get("Content-Encoding", ""))
        head, _, body = subprocess.run(
            ["git", "http-backend"], input=self.sent, env=variables,
            stdout=subprocess.PIPE).stdout.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s"
                         % (head, len(body), body))

    def do_GET(self):
        self.sent = b"".join(self.body()) if self.command == "POST" else b""
        origin.log(f"presented {self.headers['Host']} {self.path} {self.presented() or '-'}")
        if self.path.startswith("/echo/"):
            self.echo()
        elif text := self.path.partition("/say/")[2].encode():
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                             b"%x\r\n%s\r\n0\r\n\r\n" % (len(text), text))
        elif self.path in ("/hello", "/big"):
            super().do_GET()
        elif self.presented().rpartition(":")[2] != TOKEN:
            self.wfile.write(b'HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm="forge"\r\n'
                             b"Content-Length: 0\r\n\r\n")
        elif self.path.startswith("/git/"):
            self.git()
        else:
            super().do_GET()

    do_POST = do_GET


def serve_ssh(connection):
    subprocess.run(["setpriv", "--ambient-caps", "-all", "--inh-caps", "-all", "./sshd"],
                   stdin=connection, stdout=connection)


def make_context():
    new = "/usr/bin/openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for rest in ("-keyout ca.key -out ca.pem -subj /CN=authority -addext keyUsage=keyCertSign",
                 "-keyout key.pem -out cert.pem -subj /CN=forge -CA ca.pem -CAkey ca.key "
                 "-addext subjectAltName=DNS:*.example.test -addext basicConstraints=CA:FALSE"):
        subprocess.run(f"{new} {rest}".split(), check=True, stderr=subprocess.DEVNULL)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    return context


def main():
    os.makedirs(f"{sys.argv[1]}/www")
    os.chdir(sys.argv[1])
    origin.log("started")
    context = make_context()
    loops = [(socket.create_server((ADDRESS, port), backlog=1024), *service) for port, *service in (
        (80, Forge, None), (443, Forge, context), (8443, Forge, context), (22, serve_ssh, None))]
    light.background("stderr", print)
    for loop in loops:
        origin.spawn(origin.accept, *loop)
    threading.Event().wait()


if __name__ == "__main__":
    main()
