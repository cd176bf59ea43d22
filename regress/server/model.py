#!/usr/bin/python3 -BS
r"""A scripted model server for Chat Completions, Responses and Messages.

usage: model.py DIRECTORY [OPTION...]

  --key KEY        the only key accepted
  --dialect NAME   a provider whose demands to add
  --models LIST    ids, or the whole list as JSON
  --window TOKENS  refuse more, at four bytes each
  --summary TEXT   the answer if no tool is offered; {n} is its number
  --by-results     use up no reply: N results in a request get reply N + 1, or the last
  --tls PEM        a file with a certificate and its key
  --lenient        for other clients: check nothing; say ok if no tool is offered

It reads a script on standard input, prints its base URL and goes on in the background.
A request that a hosted service would refuse is refused, and uses up no reply.

Each line of the script is one reply; a line that starts with "+" adds to the reply above.
An argument in double quotes is a JSON string, so it can hold "\n" and any other character.

  say TEXT             think TEXT           call TOOL JSON       run COMMAND
  flood COUNT TEXT     text in COUNT deltas
  repeat COUNT         serve this reply COUNT times, with {n} replaced by 1, 2, ...
  finish length|refusal                     usage FRESH OUTPUT [CACHED]
  error STATUS [BODY]  an HTTP error        header NAME: VALUE
  overload             an error inside the stream
  data TEXT            one hand-written event, and raw TEXT exact bytes, in place of a stream
  cut                  close the connection here            stall   send nothing more
  endless TEXT         send these bytes over and over, until the client hangs up
  wait FILE            touch FILE           sleep SECONDS
  forget               stop demanding the reasoning issued so far

It records, in its directory:

  N.json N.head N.text  the Nth inference request: body, headers, conversation as plain text
  result.N              the Nth tool result
  models.head           the headers of the last request for the model list
  log                   per request: number, connection, arrival and finish times, status, path
  rejected              why each refused request was refused
  pid                   its process id

A test may write "cut BYTES" or "stall BYTES" to the file "fault" there. That happens once so many
more bytes have been streamed, in whichever reply, and the file is removed.
"""
import collections
import itertools
import json
import os
import sys
import threading
import time
import types

import light
from model_check import CHECKS, Rejected
from model_stream import STREAMS, Ledger

STEPS = ("say think call run flood repeat finish usage error header overload data raw cut stall "
         "endless wait touch sleep forget").split()


def parse_script(text):
    """Returns the replies, each a list of (step, argument)."""
    replies = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if line.startswith("#"):
            continue
        if not line.startswith("+"):
            replies.append([])
        step, _, argument = line.lstrip("+ ").partition(" ")
        if step not in STEPS:
            sys.exit(f"model.py: unknown step in: {line}")
        if argument.startswith('"'):
            argument = json.loads(argument)
        if step == "run":
            step, argument = "call", "run_terminal_command " + json.dumps({"command": argument})
        replies[-1].append((step, argument))
    return collections.deque(itertools.chain.from_iterable(map(repeated, replies)))


def repeated(reply):
    count = dict(reply).get("repeat")
    if count is None:
        return [reply]
    return [[(step, argument.replace("{n}", str(n + 1))) for step, argument in reply]
            for n in range(int(count))]


class Server(light.Server):
    def __init__(self, options, replies):
        super().__init__(Handler)
        self.options, self.replies = options, replies
        self.lock = threading.Lock()
        self.ledger = Ledger()
        self.connections, self.requests = itertools.count(1), itertools.count(1)
        self.results = set()

    def file(self, name):
        return f"{self.options.directory}/{name}"

    def record(self, name, data):
        """Atomic, so that a test may wait for the file and then read it."""
        with open(self.file(f".{name}"), "wb") as partial:
            partial.write(data if isinstance(data, bytes) else data.encode())
        os.rename(partial.name, self.file(name))

    def append(self, name, line):
        with open(self.file(name), "a") as file:
            print(line, file=file)

    def record_conversation(self, number, seen):
        uses = collections.Counter()
        for call, text in seen.results:
            uses[call] += 1
            if (call, uses[call]) not in self.results:
                self.results.add((call, uses[call]))
                self.record(f"result.{len(self.results)}", text)
        self.record(f"{number}.text", "".join(f"{role}: {text}\n" for role, text in seen.lines))


class Handler(light.Handler):
    def setup(self):
        super().setup()
        self.connection_number = next(self.server.connections)

    def head(self):
        return "".join([f"{self.command} {self.path}\n"] +
                       [f"{name}: {value}\n" for name, value in self.headers])

    def check_key(self):
        key = self.server.options.key
        if key and key != self.headers["x-api-key"] and \
                f"Bearer {key}" != self.headers["authorization"]:
            raise Rejected("Incorrect API key provided", 401)

    def serve(self, number, arrived, answer):
        self.status, self.pending = 0, []
        try:
            answer()
        except Rejected as refusal:
            self.server.append("rejected", f"{number}: {refusal.message}")
            self.send_whole(refusal.status, refusal.body(self.server.options.dialect))
        finally:
            self.server.append("log", f"{number} {self.connection_number} {arrived:.6f} "
                               f"{time.time():.6f} {self.status} {self.path}")

    def do_GET(self):
        self.server.record("models.head", self.head())
        self.serve(0, time.time(), self.list_models)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0))
        arrived = time.time()
        number = next(self.server.requests)
        self.serve(number, arrived, lambda: self.play(*self.accept(number, body)))

    def list_models(self):
        self.check_key()
        if not self.path.partition("?")[0].endswith("/models"):
            raise Rejected(f"no such path: {self.path}", 404)
        models = self.server.options.models
        if not models.startswith(("{", "[")):
            models = json.dumps({"object": "list", "data": [
                {"id": name, "object": "model"} for name in models.split()]})
        self.send_whole(200, models)

    def accept(self, number, body):
        """Checks and records a request. Returns its reply and the stream to play it on."""
        server, options = self.server, self.server.options
        protocol = self.path.partition("?")[0].rpartition("/")[2]
        with server.lock:
            try:
                self.check_key()
                if protocol not in STREAMS:
                    raise Rejected(f"no such path: {self.path}", 404)
                try:
                    request = json.loads(body.decode())
                    if not options.lenient:
                        seen = CHECKS[protocol](
                            request, self.headers, options.dialect, server.ledger)
                        server.record_conversation(number, seen)
                except (ValueError, LookupError, TypeError, AttributeError) as fault:
                    raise Rejected(f"malformed request: {fault!r}")
            finally:
                server.record(f"{number}.head", self.head())
                server.record(f"{number}.json", body)
            if options.window and len(body) // 4 > int(options.window):
                raise Rejected(f"prompt is too long: {len(body) // 4} tokens")
            if options.summary and not request.get("tools"):
                reply = [("say", options.summary.replace("{n}", str(number)))]
            elif options.lenient and not request.get("tools"):
                reply = [("say", "ok")]
            elif options.by_results:
                reply = server.replies[min(len(seen.results), len(server.replies) - 1)]
            elif server.replies:
                reply = server.replies.popleft()
            else:
                raise Rejected("the script has no more replies")
        return reply, STREAMS[protocol](
            self.pending.append, request, len(body), options.dialect, server.ledger)

    def send_head(self, status, content_type, framing, headers):
        self.status = status
        lines = [f"HTTP/1.1 {status} Scripted", f"Content-Type: {content_type}", framing, *headers]
        return "\r\n".join(lines + ["", ""]).encode()

    def send_whole(self, status, text, headers=()):
        body = text.encode()
        self.wfile.write(self.send_head(
            status, "application/json", f"Content-Length: {len(body)}", headers) + body)

    def flush(self, headers, last=False):
        data = "".join(self.pending).encode(errors="surrogateescape")
        self.pending.clear()
        head = b"" if self.status else self.send_head(
            200, "text/event-stream", "Transfer-Encoding: chunked", headers)
        chunk = b"%x\r\n%s\r\n" % (len(data), data) if data else b""
        self.send_stream(head + chunk + (b"0\r\n\r\n" if last else b""))

    def send_stream(self, data):
        fault = self.server.file("fault")
        if not os.path.exists(fault):
            return self.wfile.write(data)
        with open(fault) as file:
            step, count = file.read().split()
        if int(count) >= len(data):
            self.server.record("fault", f"{step} {int(count) - len(data)}")
            return self.wfile.write(data)
        os.unlink(fault)
        self.wfile.write(data[:int(count)])
        if step == "stall":
            self.rfile.read(1)
        raise ConnectionAbortedError

    def play(self, reply, stream):
        steps = dict(reply)
        headers = [argument for step, argument in reply if step == "header"]
        headers.append(f"x-request-id: req_{stream.number}")
        generated = not steps.keys() & {"data", "raw", "error", "endless"}
        if generated:
            stream.begin(steps)
        for step, argument in reply:
            if step in ("wait", "touch", "sleep", "stall", "cut") and self.pending:
                self.flush(headers)
            if step in ("say", "think", "call", "flood", "overload"):
                getattr(stream, step)(argument)
            elif step in ("data", "raw"):
                self.pending.append(argument if step == "raw" else f"data: {argument}\n\n")
            elif step == "endless":
                while True:
                    self.pending.append(argument * (1 + 65536 // len(argument)))
                    self.flush(headers)
            elif step == "forget":
                self.server.ledger.reasoning.clear()
            elif step in ("cut", "stall"):
                self.close_connection = True
                return step == "stall" and self.rfile.read(1)
            else:
                pause(step, argument)
        if "error" in steps:
            status, _, body = steps["error"].partition(" ")
            if not body.startswith(("{", "[", "<")):
                body = Rejected(body or "scripted failure").body(self.server.options.dialect)
            return self.send_whole(int(status), body, headers)
        if generated and "overload" not in steps:
            stream.end(steps.get("finish"))
        self.flush(headers, last=True)


def pause(step, argument):
    if step == "touch":
        open(argument, "a").close()
    elif step == "sleep":
        time.sleep(float(argument))
    while step == "wait" and not os.path.exists(argument):
        time.sleep(0.01)


def parse_options(words):
    """Without argparse, which would take a quarter of the time to start."""
    options = dict(directory=next(words), key=None, dialect="", models="scripted", window=0,
                   summary=None, by_results=False, tls=None, lenient=False)
    for word in words:
        name = word.removeprefix("--").replace("-", "_")
        if name not in options:
            sys.exit(__doc__)
        options[name] = isinstance(options[name], bool) or next(words)
    return types.SimpleNamespace(**options)


def main():
    options = parse_options(iter(sys.argv[1:] or sys.exit(__doc__)))
    os.makedirs(options.directory, exist_ok=True)
    server = Server(options, parse_script(sys.stdin.buffer.read().decode()))
    if options.tls:
        import ssl
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls)
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False)

    def announce(pid):
        server.record("pid", f"{pid}\n")
        print(f"http{'s' * bool(options.tls)}://127.0.0.1:{server.server_address[1]}/v1")
    light.background(server.file("stderr"), announce)
    server.serve_forever()


if __name__ == "__main__":
    main()
