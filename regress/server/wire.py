#!/usr/bin/python3 -BS
"""usage: wire.py STEP...

A client of $http_proxy that sends what no ordinary one would, and prints all that it receives.

TEXT            sends it, with backslash escapes
until:TEXT      reads until that has arrived
socks:NAME:PORT sends a SOCKS5 greeting and request
hello:NAME      sends a TLS hello for that server, cut into records of 7 bytes
touch:FILE      creates it
end             ends the sending half

At last it reads to the end, and prints [closed] or [reset].
"""
import contextlib
import os
import pathlib
import socket
import ssl
import sys
import urllib.parse


def unescape(text):
    return text.encode().decode("unicode_escape").encode("latin-1")


def make_hello(name):
    written = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            ssl.MemoryBIO(), written, server_hostname=name).do_handshake()
    return written.read()[5:]


def receive(proxy, marker=None):
    seen = b""
    while not (marker and seen.endswith(marker)) and (byte := proxy.recv(1)):
        seen += byte
        print(byte.decode() if byte == b"\n" else repr(byte)[2:-1], end="", flush=True)


def perform(proxy, step):
    verb, _, argument = step.partition(":")
    if verb == "until":
        receive(proxy, unescape(argument))
    elif verb == "socks":
        name, _, port = unescape(argument).rpartition(b":")
        proxy.sendall(b"\5\1\0\5\1\0\3%c%s%s" % (len(name), name, int(port).to_bytes(2, "big")))
    elif verb == "hello":
        hello = make_hello(argument)
        for start in range(0, len(hello), 7):
            part = hello[start:start + 7]
            proxy.sendall(b"\x16\3\1\0%c%s" % (len(part), part))
    elif verb == "touch":
        pathlib.Path(argument).touch()
    elif verb == "end":
        proxy.shutdown(socket.SHUT_WR)
    else:
        proxy.sendall(unescape(step))


def main():
    url = urllib.parse.urlsplit(os.environ["http_proxy"])
    with socket.create_connection((url.hostname, url.port), timeout=20) as proxy:
        try:
            for step in sys.argv[1:]:
                perform(proxy, step)
            receive(proxy)
            print("[closed]")
        except ConnectionError:
            print("[reset]")


if __name__ == "__main__":
    main()
