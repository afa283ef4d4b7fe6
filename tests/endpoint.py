"""A scripted OpenAI-compatible server on loopback, which can also serve files."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(text, reason="stop", **message):
    choice = {"finish_reason": reason, "message": {"role": "assistant", "content": text, **message}}
    return Response({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})


def error(status, message, code=None):
    return Response({"error": {"message": message, "code": code}}, status, {"retry-after-ms": "1"})


def prompt(body):
    return body["messages"][-1]["content"]


@dataclass
class Endpoint:
    """`script(body)` answers each request; for a GET, the body is its path. `models` answers for the list of models."""

    url: str = ""
    script: object = None
    models: Response = field(default_factory=lambda: Response({}, 404))
    bodies: list = field(default_factory=list)
    headers: list = field(default_factory=list)


@contextmanager
def serving():
    endpoint = Endpoint(script=lambda body: completion("Answer: yes"))

    class Handler(BaseHTTPRequestHandler):
        def reply(self, body):
            endpoint.bodies.append(body)
            endpoint.headers.append({name.lower(): value for name, value in self.headers.items()})
            self.send(endpoint.script(body))

        def send(self, response):
            content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
            headers = {"Content-Type": "application/json", "Content-Length": len(content)} | response.headers
            with suppress(OSError):  # the client may have given up
                self.send_response(response.status)
                for name, value in headers.items():
                    if value is not None:
                        self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(content)

        def do_POST(self):
            self.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

        def do_GET(self):
            if self.path.endswith("/models"):
                self.send(endpoint.models)
            else:
                self.reply(self.path)

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        endpoint.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()


#: As Bedrock, Gemini, Mistral, Cerebras, llama.cpp and Text Generation Inference put it.
TOO_LONG_MESSAGES = [
    "Input is too long for requested model.",
    "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
    "Input too large: 40000 tokens",
    "Please reduce the length of the messages or completion. Current length is 50000 while limit is 40000",
    "the request exceeds the available context size, try increasing it",
    "`inputs` tokens + `max_new_tokens` must be <= 4096",
]
