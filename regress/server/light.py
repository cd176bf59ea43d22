"""What the test servers share: going into the background, and HTTP that starts quickly.

A run of the tests starts a thousand servers, and importing http.server costs more than most of
them do afterwards.
"""
import os
import socketserver
import sys


def background(errors, announce=lambda pid: None):
    """Returns in a child whose output goes to a file. The parent calls announce and exits."""
    if pid := os.fork():
        announce(pid)
        sys.stdout.flush()
        os._exit(0)
    file = os.open(errors, os.O_WRONLY | os.O_CREAT, 0o600)
    for descriptor in 0, 1, 2:
        os.dup2(file, descriptor)


class Headers(list):
    """(name in lower case, value), in the order sent. Indexed by name: the first, or None."""

    def __getitem__(self, wanted):
        return next((value for name, value in self if name == wanted), None)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class Handler(socketserver.StreamRequestHandler):
    """Calls do_METHOD for each request of a connection, which reads the body and answers."""
    disable_nagle_algorithm = True

    def read_line(self):
        return self.rfile.readline().decode("latin-1").rstrip("\r\n")

    def handle(self):
        self.close_connection = False
        while not self.close_connection and (line := self.read_line()):
            self.command, self.path, version = line.split()
            self.headers = Headers()
            for line in iter(self.read_line, ""):
                name, value = line.split(":", 1)
                self.headers.append((name.lower(), value.lstrip(" \t")))
            self.close_connection = version != "HTTP/1.1" or self.headers["connection"] == "close"
            if self.headers["expect"] == "100-continue":
                self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            getattr(self, f"do_{self.command}")()
