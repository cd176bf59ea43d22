#!/usr/bin/python3 -BS
"""usage: acp.py COMMAND... | acp.py URL [HEADER...] | acp.py --relay PEM PORT_FILE

A scripted ACP client: of a command on its standard streams, of a WebSocket server, or as the TLS
relay of an agent. It reads steps on standard input and prints each message that it gets on a line.
In a step, @cwd is the directory, @session the latest new session, and @session1 the first.

  call ID METHOD [JSON]    send a request, and wait for its answer
  send ID METHOD [JSON]    only send it                     wait ID    wait for its answer
  notify METHOD JSON       send a notification
  prompt ID TEXT           send session/prompt to the latest session
  answer OPTION            wait for a permission request, and pick that
  type TEXT                wait for a form, and fill it in
  until TEXT               wait for a message that contains it
  raw TEXT                 send it, and wait for an answer      pad BYTES   so many x's instead
  frame HEX                send those bytes, and wait to be closed
  reconnect                drop the connection without a word, and make another
  touch FILE               create it                        exists FILE   wait for it
"""
import base64
import hashlib
import json
import os
import pathlib
import signal
import socket
import ssl
import struct
import subprocess
import sys
import time
import urllib.parse

TIMEOUT = 30


class Process:
    def __init__(self, command):
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, data):
        self.child.stdin.write(data + b"\n")
        self.child.stdin.flush()

    def receive(self):
        return self.child.stdout.readline() or sys.exit("the agent has ended")

    def close(self):
        sys.stdout.write(self.child.communicate()[0].decode())
        sys.exit(self.child.returncode)


class WebSocket:
    """One side of a connection, after the handshake. A client's mask is all zeros."""

    def __init__(self, peer, masks):
        self.peer, self.masks, self.stream = peer, masks, peer.makefile("rb")

    def read_head(self):
        return b"".join(iter(self.stream.readline, b"\r\n")).decode()

    def send(self, data):
        bit = 0x80 if self.masks else 0
        if len(data) > 0xffff:
            size = struct.pack("!BQ", bit | 127, len(data))
        elif len(data) > 125:
            size = struct.pack("!BH", bit | 126, len(data))
        else:
            size = bytes([bit | len(data)])
        self.peer.sendall(b"\x81" + size + (bytes(4) if self.masks else b"") + data)

    def receive(self):
        first, second = self.stream.read(2)
        size = second & 127
        if size > 125:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        mask = self.stream.read(4) if second & 0x80 else None
        data = self.stream.read(size)
        if mask:
            data = bytes(byte ^ mask[i % 4] for i, byte in enumerate(data))
        if first & 15 == 8:
            return json.dumps({"closed": int.from_bytes(data[:2], "big")}).encode()
        return data

    def close(self):
        self.stream.close()
        self.peer.close()


def dial(url, headers):
    place = urllib.parse.urlsplit(url)
    link = WebSocket(socket.create_connection((place.hostname, place.port), TIMEOUT), True)
    link.peer.sendall("\r\n".join([
        f"GET /?{place.query} HTTP/1.1", f"Host: {place.netloc}", "Upgrade: websocket",
        "Connection: keep-alive, Upgrade", "Sec-WebSocket-Version: 13",
        "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==", *headers, "", ""]).encode())
    head = link.read_head()
    if "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" not in head:
        sys.exit(head.splitlines()[0])
    return link


def relay(pem, port_file):
    """Returns a function that waits for the agent's next connection."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(TIMEOUT)
    pathlib.Path(port_file).write_text(str(listener.getsockname()[1]))

    def accept():
        try:
            link = WebSocket(context.wrap_socket(listener.accept()[0], server_side=True), False)
        except (ssl.SSLError, ConnectionError):
            return accept()
        head = link.read_head()
        print(json.dumps({"head": head}))
        key = head.split("Sec-WebSocket-Key: ")[1].split()[0]
        digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        link.peer.sendall(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                          b"Sec-WebSocket-Accept: " + base64.b64encode(digest) + b"\r\n\r\n")
        return link
    return accept


class Client:
    def __init__(self, connect):
        self.connect, self.link = connect, connect()
        self.unclaimed, self.sessions = [], []

    def claim(self, wanted):
        """Returns the earliest message that is wanted, and that no step has had."""
        for message in self.unclaimed:
            if wanted(message):
                self.unclaimed.remove(message)
                return message
        while True:
            message = json.loads(self.link.receive())
            print(json.dumps(message), flush=True)
            if "sessionId" in message.get("result", {}):
                self.sessions.append(message["result"]["sessionId"])
            if wanted(message):
                return message
            self.unclaimed.append(message)

    def write(self, **members):
        self.link.send(json.dumps({"jsonrpc": "2.0", **members}).encode())

    def do_send(self, rest):
        name, method, *params = rest.split(" ", 2)
        self.write(id=name, method=method, params=json.loads(params[0]) if params else {})

    def do_wait(self, name):
        self.claim(lambda message: message.get("id") == name)

    def do_call(self, rest):
        self.do_send(rest)
        self.do_wait(rest.split()[0])

    def do_notify(self, rest):
        method, params = rest.split(" ", 1)
        self.write(method=method, params=json.loads(params))

    def do_prompt(self, rest):
        name, text = rest.split(" ", 1)
        self.write(id=name, method="session/prompt", params={
            "sessionId": self.sessions[-1], "prompt": [{"type": "text", "text": text}]})

    def do_answer(self, option):
        asked = self.claim(lambda message: message.get("method") == "session/request_permission")
        self.write(id=asked["id"], result={"outcome": {"outcome": "selected", "optionId": option}})

    def do_type(self, text):
        asked = self.claim(lambda message: message.get("method") == "elicitation/create")
        self.write(id=asked["id"], result={"action": "accept", "content": {"answer": text}})

    def do_until(self, text):
        self.claim(lambda message: text in json.dumps(message))

    def do_raw(self, text):
        self.link.send(text.encode())
        self.claim(lambda message: "method" not in message)

    def do_pad(self, size):
        self.do_raw("x" * int(size))

    def do_frame(self, digits):
        self.link.peer.sendall(bytes.fromhex(digits))
        self.claim(lambda message: "closed" in message)

    def do_reconnect(self, _):
        self.link.close()
        self.link, self.unclaimed = self.connect(), []

    def do_touch(self, path):
        pathlib.Path(path).touch()

    def do_exists(self, path):
        while not os.path.exists(path):
            time.sleep(0.01)

    def run(self, line):
        for number, session in enumerate(self.sessions, 1):
            line = line.replace(f"@session{number}", session)
        line = line.replace("@session", "".join(self.sessions[-1:])).replace("@cwd", os.getcwd())
        step, _, rest = line.strip().partition(" ")
        getattr(self, f"do_{step}")(rest)


def main(first, *rest):
    signal.alarm(TIMEOUT)
    script = sys.stdin.readlines()
    if first == "--relay":
        client = Client(relay(*rest))
    elif first.startswith("ws://"):
        client = Client(lambda: dial(first, rest))
    else:
        client = Client(lambda: Process([first, *rest]))
    for line in script:
        client.run(line)
    client.link.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
