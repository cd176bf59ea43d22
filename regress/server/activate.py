#!/usr/bin/python3 -BS
"""Socket activation, as systemd does it for a unit with Accept=no.

usage: activate.py SOCKET GROUP MODE PIDFILE COMMAND...

It listens and goes into the background. Whenever a connection waits and the command is not
running, it starts the command with the listener as descriptor 3. The last words of the command are
a program and no arguments; LISTEN_PID and LISTEN_FDS are put before them, for env(1).
"""
import os
import pathlib
import select
import shutil
import socket
import sys

FIRST_SOCKET = 3


def main():
    path, group, mode, pidfile, *command = sys.argv[1:]
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    shutil.chown(path, group=group)
    os.chmod(path, int(mode, 8))
    listener.listen(socket.SOMAXCONN)
    if os.fork():
        return
    while select.select([listener], [], []):
        pid = os.fork()
        if pid == 0:
            pathlib.Path(pidfile).write_text(f"{os.getpid()}\n")
            os.dup2(listener.fileno(), FIRST_SOCKET)
            os.set_inheritable(FIRST_SOCKET, True)
            command[-1:-1] = [f"LISTEN_PID={os.getpid()}", "LISTEN_FDS=1"]
            os.execvp(command[0], command)
        if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) > 0:
            return


if __name__ == "__main__":
    main()
