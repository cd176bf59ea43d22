#!/usr/bin/python3 -BS
"""Receives HTTP hooks: webhook.py RECORD STATUS|stall BODY.

Prints its URL and goes on in the background, writing each request to RECORD as JSON.
"""
import http.server
import json
import os
import signal
import sys

record, status, body = sys.argv[1:]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open(record, "w") as file:
            json.dump({"path": self.path, "headers": dict(self.headers), "body": posted}, file)
        if status == "stall":
            signal.pause()
        self.send_response(int(status))
        self.send_header("Content-Length", len(body.encode()))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
if os.fork() == 0:
    os.close(sys.stdout.fileno())
    server.serve_forever()
