#!/usr/bin/python3 -BS
"""usage: language.py [push|pull|mute|noise] [TAG]

A language server on standard input and output. It acts on the lines of a file:

  error TEXT, warning TEXT, hint TEXT   a diagnostic; TAG is added to it
  other NAME     an error in that file    peek PATH   an error that holds the file, or "hidden"
  setting        an error that holds its setting a.b, which it asks the client for
  crash          it exits                 hang        it touches ./hung, and reads no more
"""
import json
import os
import signal
import sys

MODE, TAG = (sys.argv[1:] + ["", ""])[:2]
SEVERITIES = {"error": 1, "warning": 2, "hint": 4}
found = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.flush()


def receive():
    header = sys.stdin.buffer.readline() or sys.exit()
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))


def diagnostic(line, message, severity=1):
    place = {"line": line, "character": 0}
    return {"range": {"start": place, "end": place}, "severity": severity, "message": message + TAG}


def publish(uri, diagnostics, **more):
    send(method="textDocument/publishDiagnostics",
         params={"uri": uri, "diagnostics": diagnostics, **more})


def peek(path):
    try:
        return open(path).read()
    except OSError:
        return "hidden"


def judge(uri, text):
    for number, line in enumerate(text.splitlines()):
        word, _, rest = line.partition(" ")
        if word in SEVERITIES:
            yield diagnostic(number, rest, SEVERITIES[word])
        elif word == "other":
            publish(f"{os.path.dirname(uri)}/{rest}", [diagnostic(0, f"broken in {rest}")])
        elif word == "peek":
            yield diagnostic(number, peek(rest))
        elif word == "setting":
            send(id="s", method="workspace/configuration", params={"items": [{"section": "a.b"}]})
            yield diagnostic(number, json.dumps(receive()["result"]))
        elif word == "crash":
            sys.exit("out of luck")
        elif word == "hang":
            open("hung", "w").close()
            signal.pause()


def handle(method, params, ident):
    document = params.get("textDocument", {})
    if method == "initialize":
        offered = {"diagnosticProvider": {}} if MODE == "pull" else {}
        send(id=ident, result={"capabilities": offered})
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        text = params.get("contentChanges", [document])[0]["text"]
        found[document["uri"]] = list(judge(document["uri"], text))
        if MODE != "pull":
            publish(document["uri"], found[document["uri"]], version=document["version"])
    elif method == "textDocument/diagnostic":
        send(id=ident, result={"kind": "full", "items": found[document["uri"]]})
    elif method == "textDocument/hover":
        send(id=ident, result={"contents": f"at column {params['position']['character']}"})
    elif ident:
        send(id=ident, error={"code": -32601, "message": "no such method"})


while MODE == "noise":
    print("usage: something else")
while True:
    request = receive()
    if MODE != "mute":
        handle(request["method"], request["params"], request.get("id"))
