#!/usr/bin/python3 -BS
"""usage: web.py DIRECTORY

Starts a web site on two ports of 127.0.0.1, and prints shell assignments of them.

/file/NAME?TYPE  DIRECTORY/NAME with that content type, compressed if the client accepts it
/go?URL          a redirect            /loop   a redirect to itself
/endless         text without end      /stall  no answer
/search?q=       results as SearXNG gives them, or 403 without format=json

Each request's port and target is logged to DIRECTORY/log.
"""
import contextlib
import gzip
import http.server
import json
import os
import pathlib
import sys
import threading
import urllib.parse

import light


class Site(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def file(self, name, kind):
        body = pathlib.Path(name).read_bytes()
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            self.answer(200, gzip.compress(body), Content_Type=kind, Content_Encoding="gzip")
        else:
            self.answer(200, body, Content_Type=kind)

    def search(self, fields):
        if fields.get("format") != ["json"] or fields["q"] == ["forbidden"]:
            return self.answer(403)
        results = [{"url": f"https://example.test/{n}", "title": f"On {fields['q'][0]}",
                    "content": "two\nlines"} for n in range(1, 13)]
        self.answer(200, json.dumps({"results": results}).encode())

    def do_GET(self):
        with open("log", "a") as log:
            print(self.server.server_port, self.path, file=log)
        path, _, query = self.path.partition("?")
        if path.startswith("/file/"):
            self.file(os.path.basename(path), query.partition("&")[0])
        elif path in ("/go", "/loop"):
            self.answer(302, Location=query or "loop")
        elif path == "/search":
            self.search(urllib.parse.parse_qs(query))
        elif path == "/stall":
            threading.Event().wait()
        elif path == "/endless":
            self.answer(200, Content_Type="text/plain")
            with contextlib.suppress(OSError):
                while True:
                    self.wfile.write(b"on and on\n" * 10000)
        else:
            self.answer(404, b"<p>No such page", Content_Type="text/html")


def main():
    os.chdir(sys.argv[1])
    pathlib.Path("log").touch()
    servers = [http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) for _ in range(2)]
    print(f"PORT={servers[0].server_port} OTHER_PORT={servers[1].server_port}", flush=True)
    light.background("stderr")
    threading.Thread(target=servers[1].serve_forever).start()
    servers[0].serve_forever()


if __name__ == "__main__":
    main()
