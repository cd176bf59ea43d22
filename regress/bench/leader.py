"""The leader with many sessions, and with stalled ones"""
import json
import os
import pty
import signal
import statistics
import subprocess
import time

from agent import Agent
from harness import OBSERVED, Figure, family, pss_mib, read_proc

SESSIONS = 50
RUNS = 15
FLOOD = f"flood 1000 {'x' * 4000}"


class Leader:
    def __init__(self, agent):
        self.where = agent.where
        self.where["env"]["TERM"] = "xterm"
        subprocess.check_output([*OBSERVED, "kigi", "leader", "start"], **self.where)

    def status(self):
        return json.loads(self.kigi("leader", "status", "--json"))

    def kigi(self, *words):
        return subprocess.check_output(["kigi", *words], stdin=subprocess.DEVNULL,
                                       stderr=subprocess.DEVNULL, **self.where)

    def await_sessions(self, condition):
        deadline = time.monotonic() + 60
        while not condition(sessions := self.status()["sessions"]):
            if time.monotonic() > deadline:
                raise RuntimeError(f"the leader's sessions stayed as they were: {sessions}")
            time.sleep(0.01)
        return sessions

    def open(self, title):
        """Runs a turn in the interface, and returns its kigi, its terminal and its session."""
        terminal, other_end = pty.openpty()
        client = subprocess.Popen(["kigi", "--leader", "--yolo", title], start_new_session=True,
                                  stdin=other_end, stdout=other_end, stderr=other_end, **self.where)
        os.close(other_end)
        newest = self.await_sessions(lambda sessions: any(
            (each["title"], each["state"]) == (title, "idle") for each in sessions))[0]
        return client, terminal, newest["session"]

    def turn_ms(self, session):
        """From the start of a client to its end, with one turn in a live session."""
        def once():
            start = time.perf_counter()
            if self.kigi("--leader", "-r", session, "-p", "Go.") != b"Done.\n":
                raise RuntimeError("a turn was not answered")
            return 1000 * (time.perf_counter() - start)
        return statistics.median(once() for _ in range(RUNS))


def children(pid):
    return set(map(int, read_proc(pid, f"task/{pid}/children").split()))


def hang_up(client, terminal):
    os.killpg(client.pid, signal.SIGKILL)
    client.wait()
    os.close(terminal)


def measure_stalls(leader, session):
    calm = leader.turn_ms(session)
    yield Figure("a turn by a new client, all calm", "ms", calm)

    pid = int(leader.status()["pid"])
    others = children(pid)
    client, terminal, stalled = leader.open("Stall.")
    processes = children(pid) - others  # its supervisor and its hub
    os.killpg(client.pid, signal.SIGSTOP)
    leader.kigi("--leader", "-r", stalled, "-p", "Flood.")
    # Its session goes on as well, with 4 MB waiting for that client.
    leader.kigi("--leader", "-r", stalled, "-p", "Go.")
    yield Figure("  beside a stalled client", "ms", leader.turn_ms(session), "calm", calm,
                 at_most=1.5 * calm)
    for process in processes:
        os.kill(process, signal.SIGSTOP)
    waiting = subprocess.Popen(["kigi", "--leader", "-r", stalled, "-p", "Go."],
                               stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **leader.where)
    try:
        yield Figure("  beside a stalled session", "ms", leader.turn_ms(session), "calm", calm,
                     at_most=1.5 * calm)
    finally:
        waiting.kill()
        waiting.wait()
        for process in processes:
            os.kill(process, signal.SIGCONT)
        hang_up(client, terminal)


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    script = ("run echo >>ran\nsay Done.\n" * SESSIONS +
              f"say Done.\n+ repeat {RUNS + 1}\n{FLOOD}\nsay Done.\n+ repeat {3 * RUNS}")
    with agent.model(script):
        leader = Leader(agent)
        try:
            for number in range(SESSIONS):
                client, terminal, session = leader.open(f"Task {number}.")
                hang_up(client, terminal)
            status = leader.status()
            if {len(status["sessions"]), (agent.where["cwd"] / "ran").stat().st_size} != {SESSIONS}:
                raise RuntimeError("not every session is alive and has run its command")
            yield Figure(f"memory of each of {SESSIONS} live sessions", "MiB",
                         pss_mib(family(int(status["pid"]))) / SESSIONS, at_most=8)
            yield from measure_stalls(leader, session)
        finally:
            leader.kigi("leader", "stop")
