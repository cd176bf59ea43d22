#!/usr/bin/python3 -BIS
"""An MCP server for tests.

  mcp.py [many|mute|flood|nag]   on standard input and output, where it logs to standard error
  mcp.py http DIRECTORY [PEM]    prints its URL and goes on in the background; it logs each
                                 request to DIRECTORY/log. With a certificate and key for
                                 localhost, it speaks TLS and is its own OAuth issuer.

many has 200 more tools, in pages. mute never answers. flood writes without end. nag announces a
changed list after every listing.
"""
import json
import os
import sys

PIXEL = ("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5E"
         "rkJggg==")
FORM = {"type": "object", "required": ["name"], "properties": {
    "name": {"type": "string"}, "age": {"type": "integer", "minimum": 0},
    "tags": {"type": "array", "items": {"enum": ["red", "blue"]}},
    "sure": {"type": "boolean", "default": True}}}
MODE = sys.argv[1] if sys.argv[1:] else ""
tools = {"echo": "Repeat the input", "sh": "Run a command", "big": "Give many lines",
         "picture": "Give an image", "weather": "Give a structured forecast", "fail": "Go wrong",
         "hang": "Never answer", "die": "Exit", "grow": "Gain a tool", "ask": "Ask the user",
         "forget": "Forget the session", "roots": "Ask for the roots"}
if MODE == "many":
    tools.update({f"filler_{n}": f"Count sheep number{n}" for n in range(200)})
sessions = set()


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments, token):
    if name == "sh":
        return text(os.popen(f"exec 2>&1 </dev/null; {arguments['command']}").read())
    if name == "big":
        return text("".join(f"line {n}\n" for n in range(20000)))
    if name == "picture":
        return {"content": [{"type": "image", "mimeType": "image/jpeg", "data": PIXEL}]}
    if name == "weather":
        return {**text("Mild."), "structuredContent": {"degrees": 21}}
    if name == "fail":
        return {**text("no luck"), "isError": True}
    if name == "hang":
        send(method="notifications/progress",
             params={"progressToken": token, "progress": 1, "total": 4, "message": "stuck"})
        return None
    if name == "die":
        sys.exit(f"giving up with {os.environ.get('TOKEN')}")
    if name == "grow":
        tools["sprout"] = "A newcomer"
        send(method="notifications/tools/list_changed")
    if name == "ask":
        send(id="q", method="elicitation/create",
             params={"message": "Who are you?", "requestedSchema": FORM})
        return text(json.dumps(json.loads(sys.stdin.readline())["result"]))
    if name == "roots":
        send(id="r", method="roots/list")
        return text(sys.stdin.readline())
    if name == "forget":
        sessions.clear()
    return text(f"{name} {json.dumps(arguments)}")


def answer(method, params):
    if method == "initialize":
        return {"protocolVersion": "2025-06-18", "instructions": "Handle with care.",
                "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "test", "version": "1"}}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        page = [{"name": name, "description": about, "inputSchema": {"type": "object"},
                 "annotations": {"readOnlyHint": name == "weather"}}
                for name, about in list(tools.items())[start:start + 50]]
        return {"tools": page, **({"nextCursor": str(start + 50)} if len(page) == 50 else {})}
    if method == "prompts/list":
        if MODE == "nag":
            send(method="notifications/tools/list_changed")
        return {"prompts": [{"name": "review", "description": "Review a file", "arguments": [
            {"name": "file", "required": True}, {"name": "focus"}]}]}
    if method == "prompts/get":
        words = "Review {file} for {focus}.".format(**{"focus": "all", **params["arguments"]})
        return {"messages": [{"role": "user", "content": {"type": "text", "text": words}}]}
    if method == "resources/list":
        return {"resources": [{"uri": "note://one", "name": "one"}]}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": "the note's words"}]}
    return call(params["name"], params["arguments"], params["_meta"]["progressToken"])


def serve_stdio():
    print("a banner that is no message", flush=True)
    while MODE == "flood":
        sys.stdout.write("noise\n" * 10000)
    for line in iter(sys.stdin.readline, ""):
        message = json.loads(line)
        print(message.get("method"), file=sys.stderr, flush=True)
        if "id" in message and "method" in message and MODE != "mute":
            result = answer(message["method"], message.get("params", {}))
            if result is not None:
                send(id=message["id"], result=result)


def serve_http(directory, pem=None):
    import http.server
    import urllib.parse

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1

        def reply(self, status, body=None, **headers):
            data = json.dumps(body).encode() if body else b""
            self.send_response(status)
            for name, value in {"Content_Length": len(data), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *unused):
            pass

        def note(self, what):
            with open(f"{directory}/log", "a") as log:
                print(self.command, self.path.split("?")[0], what, self.headers["Authorization"],
                      self.headers["X-Session"], file=log)

        def do_GET(self):
            self.note("-")
            path, _, query = self.path.partition("?")
            asked = dict(urllib.parse.parse_qsl(query))
            if path == "/.well-known/oauth-protected-resource/mcp":
                self.reply(200, {"resource": f"{url}/mcp", "authorization_servers": [url]})
            elif path == "/.well-known/oauth-authorization-server":
                self.reply(200, {"issuer": url, **{f"{name}_endpoint": f"{url}/{name}" for name in
                                                   ("authorization", "token", "registration")}})
            elif path == "/authorization":
                self.reply(302, Location=f"{asked['redirect_uri']}?code=c&state={asked['state']}")
            else:
                self.reply(405)

        def do_DELETE(self):
            self.note("known" if self.headers["Mcp-Session-Id"] in sessions else "unknown")
            self.reply(200)

        def issue(self, form):
            self.note(form["grant_type"])
            if form.get("refresh_token", f"refresh-{server.issued}") != f"refresh-{server.issued}":
                return self.reply(400, {"error": "invalid_grant"})
            server.issued += 1
            self.reply(200, {"access_token": f"dummy-access-token-{server.issued}",
                             "refresh_token": f"refresh-{server.issued}", "expires_in": 3600})

        def converse(self, message):
            self.note(message.get("method"))
            session = self.headers["Mcp-Session-Id"]
            revoked = os.path.exists(f"{directory}/revoked-{server.issued}")
            token = f"Bearer dummy-access-token-{server.issued}"
            if pem and (revoked or self.headers["Authorization"] != token):
                return self.reply(401, WWW_Authenticate='Bearer realm="test"')
            if message.get("method") == "initialize":
                session = os.urandom(4).hex()
                sessions.add(session)
            if session not in sessions:
                return self.reply(404)
            if "id" not in message:
                return self.reply(202)
            result = answer(message["method"], message.get("params", {}))
            if message["method"] == "tools/call":
                result["content"] += text(f"you sent {self.headers['Authorization']}")["content"]
            self.reply(200, {"jsonrpc": "2.0", "id": message["id"], "result": result},
                       Mcp_Session_Id=session)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if self.path == "/moved":
                self.reply(307, Location="/mcp")
            elif self.path == "/away":
                self.reply(307, Location=f"http://localhost:{server.server_port}/mcp")
            elif self.path == "/registration":
                self.reply(201, {"client_id": "id", "client_secret": "dummy-client-secret"})
            elif self.path == "/token":
                self.issue(dict(urllib.parse.parse_qsl(body)))
            else:
                self.converse(json.loads(body))

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.issued = 0
    url = f"http://127.0.0.1:{server.server_port}"
    if pem:
        import ssl
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        url = f"https://localhost:{server.server_port}"
    print(url, flush=True)
    if os.fork() == 0:
        os.dup2(2, 1)
        server.serve_forever()


if MODE == "http":
    serve_http(*sys.argv[2:])
else:
    serve_stdio()
