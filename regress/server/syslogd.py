#!/usr/bin/python3 -BS
"""usage: syslogd.py SOCKET FILE

Appends each datagram to the file as a line. It goes into the background once it listens.
"""
import os
import socket
import sys


def main():
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    listener.bind(sys.argv[1])
    with open(sys.argv[2], "ab", buffering=0) as log:
        if os.fork():
            return
        os.closerange(0, 3)
        while True:
            log.write(listener.recv(2048) + b"\n")


if __name__ == "__main__":
    main()
