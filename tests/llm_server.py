"""A small OpenAI-compatible server whose replies and faults a test decides."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, logprobs=None, finish_reason="stop"):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": finish_reason,
    }
    if logprobs:
        top = [{"token": token, "logprob": logprob} for token, logprob in logprobs.items()]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return 200, {}, {"id": "1", "object": "chat.completion", "choices": [choice]}


class ScriptedServer(ThreadingHTTPServer):
    """`reply` gets a request's body and its user message, and gives (status, headers, body)."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.reply = None
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def handle_error(self, *details):
        # A client that gave up waiting has closed its end.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*details)

    def about_firms(self):
        return [r for r in self.requests if "water wet" not in r["user"]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        user = body["messages"][-1]["content"]
        request = {"body": body, "user": user, "headers": self.headers, "time": time.monotonic()}
        request["path"] = self.path
        self.server.requests.append(request)
        status, headers, reply = self.server.reply(body, user)
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
