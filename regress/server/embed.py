#!/usr/bin/python3 -BS
"""An embeddings server: embed.py DIRECTORY KEY DIMENSIONS [WORD=SYNONYM...]

It prints its base URL and goes on in the background. A vector counts a text's words, so texts are
alike if they share words or synonyms. In DIRECTORY it writes pid, and to inputs a line of JSON for
each text. While DIRECTORY/down exists, it answers 503.
"""
import http.server
import json
import pathlib
import re
import sys
import zlib

import light

DIRECTORY, KEY, DIMENSIONS = pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
SYNONYMS = dict(pair.split("=") for pair in sys.argv[4:])


def vector(text, dimensions):
    counts = [0] * dimensions
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(SYNONYMS.get(word, word).encode()) % dimensions] += 1
    return counts


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self):
        """Leaves out the base class's reverse look-up."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self, request):
        if self.path != "/v1/embeddings" or self.headers["authorization"] != f"Bearer {KEY}":
            return 403, {"error": "wrong path or key"}
        if (DIRECTORY / "down").exists():
            return 503, {"error": "down"}
        with open(DIRECTORY / "inputs", "a") as inputs:
            inputs.writelines(json.dumps([request["model"], text]) + "\n"
                              for text in request["input"])
        data = [{"index": index, "embedding": vector(text, request.get("dimensions", DIMENSIONS))}
                for index, text in enumerate(request["input"])]
        return 200, {"data": data[::-1]}

    def do_POST(self):
        status, answer = self.answer(
            json.loads(self.rfile.read(int(self.headers["content-length"]))))
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def main():
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    server = Server(("127.0.0.1", 0), Handler)

    def announce(pid):
        (DIRECTORY / "pid").write_text(f"{pid}\n")
        print(f"http://127.0.0.1:{server.server_address[1]}/v1")
    light.background(DIRECTORY / "stderr", announce)
    server.serve_forever()


if __name__ == "__main__":
    main()
