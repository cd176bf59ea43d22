#!/usr/bin/python3 -BS
"""A company's servers in one: a model gateway, an OAuth issuer and a CONNECT proxy.

It prints its port and goes on in the background until its directory is removed. The model answers
"pong". In the directory:

  log      each request's line and headers, and each form
  valid    if it exists, the credentials that the gateway accepts, one a line; it adds those that
           it issues
  echo     if it exists, the gateway fails and quotes the request's path and headers
  moved    if it exists, the gateway redirects to the URL in it
  deny     if it exists, the issuer refuses everything
"""
import argparse
import base64
import hashlib
import http.server
import itertools
import json
import os
import pathlib
import select
import socket
import ssl
import threading
import time
import urllib.parse

PONG = {"choices": [{"index": 0, "delta": {"content": "pong"}, "finish_reason": "stop"}]}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    serial = itertools.count(1)
    codes, refresh_tokens, device_polls = {}, set(), itertools.count()

    def log_message(self, *_):
        pass

    def append(self, name, text):
        with open(options.directory / name, "a") as file:
            file.write(text + "\n")

    def reply(self, status, body, **headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(data)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def do_CONNECT(self):
        """Whatever name is asked for, the tunnel leads to that port on loopback."""
        self.append("log", f"{self.requestline}\n{self.headers}")
        self.close_connection = True
        if (options.directory / "deny").exists():
            return self.reply(407, "")
        with socket.create_connection(("127.0.0.1", int(self.path.split(":")[1]))) as far:
            self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while True:
                source = select.select(other, [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return None
                other[source].sendall(data)

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.append("log", f"{self.requestline}\n{self.headers}{body}")
        self.form = dict(urllib.parse.parse_qsl(url.query or body))
        self.origin = f"{'https' if options.cert else 'http'}://{self.headers['Host']}"
        {
            options.metadata: self.metadata,
            "/authorize": self.authorize,
            "/device": self.device,
            "/token": self.token,
        }.get(url.path, self.gateway)()

    do_POST = do_GET

    def gateway(self):
        valid, moved = options.directory / "valid", options.directory / "moved"
        given = {self.headers.get(name, "").removeprefix("Bearer ")
                 for name in ("Authorization", "api-key", "x-api-key")}
        if ".well-known" in self.path:
            self.reply(404, "")
        elif moved.exists():
            self.reply(307, "", Location=moved.read_text().strip())
        elif (options.directory / "echo").exists():
            self.reply(400, {"error": {"message": " ".join([self.path, *self.headers.values()])}})
        elif valid.exists() and not given & set(valid.read_text().split()):
            self.reply(401, {"error": {"message": "bad credential"}})
        elif self.command == "GET":
            self.reply(200, {"data": [{"id": "house-model"}]})
        else:
            self.reply(200, f"data: {json.dumps(PONG)}\n\ndata: [DONE]\n\n",
                       Content_Type="text/event-stream")

    def metadata(self):
        self.reply(200, {"issuer": options.issuer or self.origin,
                         "authorization_endpoint": self.origin + "/authorize",
                         "device_authorization_endpoint": self.origin + "/device",
                         "token_endpoint": options.token_endpoint or self.origin + "/token"})

    def authorize(self):
        code = f"code/{next(self.serial)}"
        self.codes[code] = self.form["code_challenge"], self.form["redirect_uri"]
        denied = (options.directory / "deny").exists()
        query = {"error": "access_denied"} if denied else {"code": code}
        query = urllib.parse.urlencode({**query, "state": self.form["state"], "iss": self.origin})
        self.reply(302, "", Location=f"{self.form['redirect_uri']}?{query}")

    def device(self):
        self.reply(200, {"device_code": "device-secret", "user_code": "ABCD-EFGH", "interval": 1,
                         "verification_uri": self.origin + "/activate", "expires_in": 60})

    def grant_error(self):
        grant = self.form["grant_type"]
        if (options.directory / "deny").exists():
            return "invalid_grant"
        if grant == "authorization_code":
            digest = hashlib.sha256(self.form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("="), self.form["redirect_uri"]
            return None if self.codes.pop(self.form["code"], None) == proof else "invalid_grant"
        if grant != "refresh_token":
            return None if next(self.device_polls) else "authorization_pending"
        if self.form["refresh_token"] not in self.refresh_tokens:
            return "invalid_grant"
        self.refresh_tokens.remove(self.form["refresh_token"])
        self.append("spent", self.form["refresh_token"])
        time.sleep(options.refresh_delay)
        return None

    def token(self):
        error = self.grant_error()
        if error:
            return self.reply(400, {"error": error, "error_description": f"in {self.form}"})
        number = next(self.serial)
        self.refresh_tokens.add(f"dummy-refresh-{number}")
        self.append("valid", f"dummy-access-{number}")
        return self.reply(200, {"access_token": f"dummy-access-{number}", "expires_in": 3600,
                                "refresh_token": f"dummy-refresh-{number}", "token_type": "Bearer"})


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=pathlib.Path)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--cert", help="serve TLS with this certificate and key")
    parser.add_argument("--client-ca", help="demand a client certificate signed by this")
    parser.add_argument("--metadata", default="/.well-known/openid-configuration")
    parser.add_argument("--issuer", help="the name to claim in the metadata")
    parser.add_argument("--token-endpoint", help="the address to claim in the metadata")
    parser.add_argument("--refresh-delay", type=float, default=0)
    return parser.parse_args()


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
    server.socket.listen(64)
    if options.cert:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.cert)
        if options.client_ca:
            context.load_verify_locations(options.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False)
    (options.directory / "log").touch()
    print(server.server_port, flush=True)
    if os.fork() == 0:
        for stream in 1, 2:
            os.dup2(os.open(options.directory / "errors", os.O_WRONLY | os.O_CREAT), stream)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        while options.directory.exists():
            time.sleep(1)


if __name__ == "__main__":
    options = parse_options()
    main()
