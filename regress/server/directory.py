#!/usr/bin/python3 -BS
"""A directory service with one user: it answers the C library on nscd's socket.

usage: directory.py NAME ID

It goes into the background once it listens. Like sssd, it is out of a sandbox's reach.
"""
import os
import socket
import struct
import sys

PATH = "/var/run/nscd/socket"
VERSION = 2
USER_BY_NAME, USER_BY_ID, GROUP_BY_NAME, GROUP_BY_ID = range(4)
NOT_SERVED = -1


def answer(kind, key, name, number):
    """Returns the reply. For any other key, the library goes on to read the files."""
    texts = [f"{text}\0".encode() for text in (name, "x", name, f"/home/{name}", "/bin/sh")]
    sizes = [len(text) for text in texts]
    if key in (name, str(number)) and kind in (USER_BY_NAME, USER_BY_ID):
        head = struct.pack("9i", VERSION, 1, *sizes[:2], number, number, *sizes[2:])
        return head + b"".join(texts)
    if key in (name, str(number)) and kind in (GROUP_BY_NAME, GROUP_BY_ID):
        return struct.pack("6i", VERSION, 1, *sizes[:2], number, 0) + b"".join(texts[:2])
    return struct.pack("9i", VERSION, NOT_SERVED, *[0] * 7)


def main():
    name, number = sys.argv[1], int(sys.argv[2])
    os.makedirs(os.path.dirname(PATH))
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(PATH)
    os.chmod(PATH, 0o666)
    listener.listen()
    if os.fork():
        return
    os.closerange(0, 3)
    while True:
        with listener.accept()[0] as client:
            try:
                request = client.recv(4096)
                kind = struct.unpack_from("3i", request)[1]
                if kind <= GROUP_BY_ID:
                    client.sendall(answer(kind, request[12:-1].decode(), name, number))
            except (OSError, struct.error):
                continue


if __name__ == "__main__":
    main()
