"""Long sessions and long replies"""
import concurrent.futures
import contextlib
import json
import socket
import statistics
import subprocess
import time

from agent import Agent
from harness import Figure
from interface import Terminal

CALLS = 2000
EARLY_CALL = 20
NEIGHBOURS = 10
DELTAS = 100_000
DELTA = "word "
DELTAS_A_PARAGRAPH = 100
ARGUMENT_BYTES = 8 << 20
ARGUMENT_DELTA_BYTES = 256
# Four times the size would take four times as long again for each byte, were the cost quadratic.
SHRINK = 4
MARGIN = 1.25
RUNS = 3
PATIENCE_SECONDS = 30


def reply(deltas, finish):
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    events = [json.dumps({"choices": [{"index": 0, **choice}]}) for choice in choices]
    body = "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()
    return (b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: %d\r\n\r\n%s" %
            (len(body), body))


def call(name, arguments, number=0):
    text = json.dumps(arguments)
    parts = [{"id": f"call{number}", "type": "function", "function": {"name": name}}] + [
        {"function": {"arguments": text[at:at + ARGUMENT_DELTA_BYTES]}}
        for at in range(0, len(text), ARGUMENT_DELTA_BYTES)]
    return reply([{"tool_calls": [{"index": 0, **part}]} for part in parts], "tool_calls")


DONE = reply([{"content": "Finished."}], "stop")


def serve(listener, replies):
    """Returns the milliseconds from each reply's first byte to the next request's.

    The scripted server would not do: it parses and stores every request, which here is most of
    the work, and tells when the last byte came.
    """
    gaps, answered = [], None
    with listener.accept()[0] as connection, connection.makefile("rb") as requests:
        connection.settimeout(PATIENCE_SECONDS)
        for answer in replies:
            requests.readline()
            gaps += [(time.perf_counter() - answered) * 1000] if answered else []
            head = dict(line.lower().partition(b":")[::2]
                        for line in iter(lambda: requests.readline().strip(), b""))
            requests.read(int(head[b"content-length"]))
            answered = time.perf_counter()
            connection.sendall(answer)
    return gaps


@contextlib.contextmanager
def model(agent):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        agent.use(f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        yield listener


def headless(agent, replies):
    with model(agent) as listener, subprocess.Popen(
            agent.command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, **agent.where) as process:
        gaps = serve(listener, replies)
    if process.returncode != 0:
        raise RuntimeError("kigi did not finish its task")
    return gaps


def headless_ms(agent, replies):
    started = time.perf_counter()
    headless(agent, replies)
    return (time.perf_counter() - started) * 1000


def interface_ms(agent, replies):
    with model(agent) as listener, concurrent.futures.ThreadPoolExecutor() as pool, \
            contextlib.closing(Terminal(agent, "--always-approve", "Go.")) as terminal:
        served = pool.submit(serve, listener, replies)
        terminal.wait_for(b"Done in")
        elapsed = (time.perf_counter() - terminal.started) * 1000
        served.result()
    return elapsed


def measure_calls(agent):
    commands = [f"true {number}" for number in range(CALLS + NEIGHBOURS)] + ["echo >ran"]
    gaps = headless(agent, [call(agent.shell_tool, {"command": command}, number)
                            for number, command in enumerate(commands)] + [DONE])
    (agent.where["cwd"] / "ran").unlink()
    early, late = (statistics.median(gaps[at - NEIGHBOURS:at + NEIGHBOURS])
                   for at in (EARLY_CALL, CALLS))
    return Figure("call 2,000", "ms", late, "call 20", early, at_most=early * 2)


def many_deltas(count):
    return [reply([{"content": DELTA if number % DELTAS_A_PARAGRAPH else "\n\n"}
                   for number in range(count)], "stop")]


def one_argument(size):
    line = "A line of the file, of sixty-four bytes with its newline, thus.\n"
    return [call("write", {"file_path": "written", "content": line * (size // len(line))}), DONE]


def measure_stream(agent, name, make, size):
    written = agent.where["cwd"] / "written"
    scripts = make(size // SHRINK), make(size)

    def take(run, replies):
        elapsed = run(agent, replies)
        written.unlink(missing_ok=make is not one_argument)
        return elapsed

    for where, run in ("headless", headless_ms), ("in the interface", interface_ms):
        part, whole = (min(take(run, replies) for _ in range(RUNS)) for replies in scripts)
        yield Figure(f"{name}, {where}", "ms", whole, "a quarter", part,
                     at_most=part * SHRINK * MARGIN)


def measure(scratch):
    agent = Agent(scratch, "kigi", ".kigi")
    # No summary may shorten the conversation.
    agent.model_config = agent.model_config.replace("200000", "20000000")
    yield measure_calls(agent)
    # Fewer are over within a frame or two of the interface.
    yield from measure_stream(agent, "400,000 deltas", many_deltas, DELTAS * SHRINK)
    yield from measure_stream(agent, "an 8 MB argument", one_argument, ARGUMENT_BYTES)
