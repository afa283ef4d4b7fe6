"""Chat and embeddings from any OpenAI-compatible endpoint."""

import json
import math
from collections.abc import Sequence
from typing import Any

from .endpoint import Endpoint
from .model import CUT_OFF, OK, REFUSED, Model, Reply, Request, likely_tokens, most_tokens

# OpenAI's limits on one request for embeddings.
_MOST_INPUTS = 2048
_MOST_REQUEST_TOKENS = 300_000
_MOST_INPUT_TOKENS = 8192
#: A local server's key may be an ordinary word, which an answer is free to contain. A longer key is hidden.
_LONGEST_WORD = 12


def _reported_tokens(body: Any, name: str, otherwise: int) -> float:
    """Return a count from the response's usage, or `otherwise` if the server reports none."""
    usage = body.get("usage") or {}
    count = usage.get(name)
    if isinstance(count, int) and count >= 0:
        return count
    return otherwise


def _chat_status(choice: Any) -> str:
    """Return how a completion ended, or raise ValueError if it holds no answer."""
    message = choice["message"]
    reason = choice.get("finish_reason")
    if message.get("refusal") or reason == "content_filter":
        return REFUSED
    if reason == "length":
        return CUT_OFF
    text = message.get("content")
    if not isinstance(text, str) or reason in ("error", "abort"):
        raise ValueError("no answer")
    return OK if text.strip() else REFUSED


class HostedChat(Endpoint):
    """Sends each prompt in a request of its own."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.max_reply_tokens = model.max_tokens

    def identity(self, request: Request) -> Any:
        return ["chat", self.url, self._body(request), request.repeat]

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        return [[request] for request in requests]

    def _body(self, request: Request) -> dict[str, Any]:
        """Return the arguments of the request, which are also part of its cache key."""
        model = self.model
        body: dict[str, Any] = {"model": model.model, "messages": [{"role": "user", "content": request.text}]}
        if model.reasoning:
            body["max_completion_tokens"] = model.max_tokens
        else:
            body["max_tokens"] = model.max_tokens
            body["temperature"] = float(model.temperature)
        if request.schema and model.send_schema:
            shape = {"name": "reply", "strict": True, "schema": json.loads(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if model.stop:
            body["stop"] = list(model.stop)
        if model.reasoning_effort:
            body["reasoning_effort"] = model.reasoning_effort
        if model.extra:
            body["extra_body"] = model.extra
        return body

    def _send(self, batch: Sequence[Request]) -> Any:
        return self._client.chat.completions.with_raw_response.create(**self._body(batch[0]))

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        choice = body["choices"][0]
        status = _chat_status(choice)
        text = choice["message"].get("content")
        if not isinstance(text, str):
            text = ""
        if len(self._key) > _LONGEST_WORD:
            text = text.replace(self._key, "[key]")
        # A server that reports no usage is taken to have used the most that it could.
        tokens_in = _reported_tokens(body, "prompt_tokens", most_tokens(batch[0].text))
        tokens_out = _reported_tokens(body, "completion_tokens", self.max_reply_tokens)
        # Some servers count reasoning tokens in the total only.
        tokens_out = max(tokens_out, _reported_tokens(body, "total_tokens", 0) - tokens_in)
        return [Reply(status, text, tokens_in=tokens_in, tokens_out=tokens_out)]


class HostedEmbeddings(Endpoint):
    """Sends as many texts in one request as the limits allow."""

    def identity(self, request: Request) -> Any:
        return ["embedding", self.url, self.model.model, self.model.extra, request.text]

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        """Fill batches in order. A text that may be over the limit for one input goes alone, so that it fails alone."""
        most_inputs = min(self.model.batch, _MOST_INPUTS)
        batches: list[list[Request]] = []
        tokens_left = 0
        for request in requests:
            tokens = most_tokens(request.text)
            if tokens > _MOST_INPUT_TOKENS:
                batches.append([request])
                tokens_left = 0
            elif tokens > tokens_left or len(batches[-1]) >= most_inputs:
                batches.append([request])
                tokens_left = _MOST_REQUEST_TOKENS - tokens
            else:
                batches[-1].append(request)
                tokens_left -= tokens
        return batches

    def _send(self, batch: Sequence[Request]) -> Any:
        texts = [request.text or " " for request in batch]  # an empty string is rejected
        return self._client.embeddings.with_raw_response.create(
            model=self.model.model, input=texts, encoding_format="float", extra_body=self.model.extra
        )

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        """Return the vectors in the batch's order. The batch's tokens are shared out by the texts' lengths."""
        vectors = {row["index"]: [float(value) for value in row["embedding"]] for row in body["data"]}
        if not all(vector and all(map(math.isfinite, vector)) for vector in vectors.values()):
            raise ValueError("no vector")
        tokens = _reported_tokens(body, "prompt_tokens", sum(most_tokens(request.text) for request in batch))
        sizes = [likely_tokens(request.text) + 1 for request in batch]
        total = sum(sizes)
        return [Reply(OK, vector=vectors[at], tokens_in=tokens * size / total) for at, size in enumerate(sizes)]
