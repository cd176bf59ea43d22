"""The interface, on a pseudo-terminal of 200 by 50"""
import contextlib
import fcntl
import json
import os
import re
import select
import signal
import statistics
import struct
import subprocess
import termios
import time
import tty

from agent import Agent, Grok, compare
from harness import Figure, family, read_proc

STARTS = 9
# Each takes seconds.
GROK_STARTS = 3
KEYS = 200
IDLE_SECONDS = 3
MESSAGES = 10_000
FILES = 100_000
QUERY = "module7source_12"
FRAME_END = b"\x1b[?2026l"
# What a terminal answers, for a program that waits for it.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62;22c"}
ANSWER = "Some **Markdown** with `code`.\n\n- one\n- two\n\n```c\nint main(void) { return 0; }\n```"


class Terminal:
    def __init__(self, agent, *arguments):
        self.fd, inner = os.openpty()
        # The kernel must not do the echoing.
        tty.setraw(inner)
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        env = {**agent.where["env"], "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(["setsid", "--ctty", agent.command[0], *arguments],
                                        stdin=inner, stdout=inner, stderr=inner,
                                        cwd=agent.where["cwd"], env=env)
        os.close(inner)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.fd)

    def read(self, seconds):
        data = os.read(self.fd, 1 << 16) if select.select([self.fd], [], [], seconds)[0] else b""
        for question, answer in ANSWERS.items():
            os.write(self.fd, answer * data.count(question))
        return data

    def wait_for(self, wanted, typing=b""):
        seen, deadline = b"", time.monotonic() + 30
        while wanted not in seen:
            if time.monotonic() > deadline:
                raise RuntimeError(f"{wanted} never appeared after: {seen[-2000:]}")
            os.write(self.fd, typing)
            seen = seen[-2000:] + self.read(0.002 if typing else 1)

    def settle(self, quiet=0.05):
        """Reads until it falls silent, and returns when it last spoke."""
        last = time.perf_counter()
        while self.read(quiet):
            last = time.perf_counter()
        return last

    def press(self, key, quiet=0.005):
        """Milliseconds until the end of the next frame, and until the end of the last."""
        start = time.perf_counter()
        os.write(self.fd, key)
        self.wait_for(FRAME_END)
        return (time.perf_counter() - start) * 1000, (self.settle(quiet) - start) * 1000


def echo_ms(agent):
    with contextlib.closing(Terminal(agent)) as terminal:
        terminal.wait_for("ж".encode(), typing="ж".encode())
        return (time.perf_counter() - terminal.started) * 1000


def switches(pid):
    return sum(int(count) for member in family(pid)
               for task in os.listdir(f"/proc/{member}/task")
               for count in re.findall(r"ctxt_switches:\s+(\d+)",
                                       read_proc(member, f"task/{task}/status")))


def idle_wakeups(agent):
    with contextlib.closing(Terminal(agent, "Go.")) as terminal:
        terminal.wait_for(b"Done in")
        terminal.settle(1)
        before = switches(terminal.process.pid)
        time.sleep(IDLE_SECONDS)
        return switches(terminal.process.pid) - before


def lengthen_last_session(agent):
    journal = max(agent.config_path.parent.glob("sessions/*/*/journal.jsonl"), key=os.path.getmtime)
    with journal.open("a") as records:
        for number in range(MESSAGES):
            kind, text = ("agent", ANSWER) if number % 2 else ("user", f"Question {number}")
            body = {"sessionUpdate": f"{kind}_message_chunk",
                    "content": {"type": "text", "text": text}}
            print(json.dumps({"seq": 100 + number, "author": "agent", "turn": 1, "call": 0,
                              "kind": "display", "body": body}, separators=(",", ":")),
                  file=records)


def slow(samples):
    return statistics.quantiles(samples, n=20)[-1]


def measure_scrollback(agent):
    lengthen_last_session(agent)
    with contextlib.closing(Terminal(agent, "-c")) as terminal:
        terminal.wait_for(b"% of ")
        yield Figure("resume 10,000 messages", "ms",
                     (time.perf_counter() - terminal.started) * 1000)
        terminal.settle()
        for name, key in ("a letter", b"a"), ("PgUp", b"\x1b[5~"):
            yield Figure(f"{name} there, 95th percentile", "ms",
                         slow([terminal.press(key)[0] for _ in range(KEYS)]), at_most=5)


def measure_picker(agent):
    for number in range(FILES):
        path = agent.where["cwd"] / f"packages/module{number // 100}/source_{number}.ts"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    keys = [letter.encode() for letter in QUERY] + [b"\x7f"] * len(QUERY)
    with contextlib.closing(Terminal(agent)) as terminal:
        terminal.wait_for(b"% of ")
        start = time.perf_counter()
        os.write(terminal.fd, b"@")
        terminal.wait_for(b"packages/")
        yield Figure("list 100,000 files", "ms", (terminal.settle(0.5) - start) * 1000)
        drawn, ranked = zip(*(terminal.press(key, 0.04) for key in keys * 3))
        yield Figure("a letter in that picker, 95th percentile", "ms", slow(drawn), at_most=5)
        yield Figure("until all files are ranked, the same", "ms", slow(ranked))


def measure(scratch):
    kigi = Agent(scratch / "kigi", "kigi", ".kigi")
    grok = Grok(scratch / "grok")
    with kigi.model("say Done."), grok.model("say Done."):
        # The first start fills each home and the page cache, and is not counted.
        echoes = [statistics.median([echo_ms(agent) for _ in range(starts + 1)][1:])
                  for agent, starts in ((kigi, STARTS), (grok, GROK_STARTS))]
        yield compare("start to typed text echoed", "ms", echoes, 1 / 10)
        yield Figure(f"wake-ups in {IDLE_SECONDS} idle seconds", "", idle_wakeups(kigi), at_most=0)
        yield from measure_scrollback(kigi)
        yield from measure_picker(kigi)
