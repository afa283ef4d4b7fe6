"""An OpenAI-compatible server on loopback, whose replies come from functions in this process."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ...core.arrays import Floats
from .model import likely_tokens

#: Seconds between the server's checks for a request to stop.
_POLL_SECONDS = 0.01


def chat_key(turns: Sequence[dict[str, str]]) -> tuple[str, ...]:
    """Return what a chat's reply is looked up by."""
    return tuple(turn["content"] for turn in turns)


@dataclass
class Loopback:
    """A running server. Any path under `url` serves as a model's `base_url`.

    Attributes:
        replies: the text of each chat's reply, by its `chat_key`.
        embed: texts to (texts, d) vectors.
    """

    url: str = ""
    replies: dict[tuple[str, ...], str] = field(default_factory=dict)
    embed: Callable[[Sequence[str]], Floats] | None = None

    def completion(self, body: dict[str, Any]) -> dict[str, Any]:
        """Return the response to a request for a chat completion."""
        prompt = chat_key(body["messages"])
        text = self.replies[prompt]
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": likely_tokens("\n".join(prompt)), "completion_tokens": likely_tokens(text)}
        return {"choices": [choice], "usage": usage}

    def embeddings(self, body: dict[str, Any]) -> dict[str, Any]:
        """Return the response to a request for embeddings."""
        assert self.embed is not None
        texts = body["input"]
        rows = [{"index": at, "embedding": vector} for at, vector in enumerate(self.embed(texts).round(6).tolist())]
        return {"data": rows, "usage": {"prompt_tokens": sum(map(likely_tokens, texts))}}


@contextmanager
def loopback_server() -> Iterator[Loopback]:
    """Serve on a free port of 127.0.0.1 for as long as the block lasts."""
    loopback = Loopback()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        wbufsize = -1  # one packet for a reply's head and body
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            respond = loopback.embeddings if self.path.endswith("/embeddings") else loopback.completion
            content = json.dumps(respond(body)).encode()
            self.send_response_only(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        loopback.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            yield loopback
        finally:
            server.shutdown()
