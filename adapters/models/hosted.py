"""Chat and embeddings from any OpenAI-compatible endpoint."""

import json
import math
import os
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import InputError
from ...core.extras import optional
from .model import (
    CUT_OFF,
    FAILED,
    OK,
    REFUSED,
    TOO_LONG,
    Answered,
    Model,
    Reply,
    Request,
    Stopped,
    likely_tokens,
    most_tokens,
)

_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|many tokens)|maximum.*tokens", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy)|invalid_prompt|moderation|flagged", re.IGNORECASE)
_MOST_INPUTS, _MOST_REQUEST_TOKENS, _MOST_INPUT_TOKENS = 2048, 300_000, 8192


class _Endpoint:
    """The client retries by itself, and honours Retry-After. Nothing here retries on top of that."""

    most_out = 0

    def __init__(self, model: Model) -> None:
        self.model, self.concurrency, self.attempts = model, model.concurrency, model.retries + 1
        self.url, self._thread = str(model.base_url).rstrip("/"), threading.local()

    def check(self) -> None:
        self._openai, model = optional("openai", "llm"), self.model
        self._key = os.environ.get(model.key_env, "").strip() if model.key_env else ""
        if model.key_env and not re.fullmatch(r"[!-~]+", self._key):
            raise InputError(f"There is no key for {self.url}. Set the environment variable {model.key_env}.")

    def open(self) -> None:
        self.check()
        model, hooks = self.model, {"request": [self._sign], "response": [self._answered]}
        transport = self._openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks)
        self._client = self._openai.OpenAI(
            base_url=self.url, api_key="unused", timeout=model.timeout, max_retries=model.retries, http_client=transport
        )

    def _sign(self, request: Any) -> None:
        """The client adds credentials from OPENAI_* variables, which were not meant for this endpoint."""
        for name in list(request.headers):
            if not re.fullmatch(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*", name.lower()):
                del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        self._thread.billable += 1

    def _answered(self, response: Any) -> None:
        """An attempt that is turned away costs nothing. One that times out or breaks the server may."""
        self._thread.billable -= 300 <= response.status_code < 500

    def close(self) -> None:
        self._client.close()

    def _hidden(self, text: str) -> str:
        """Servers quote a key that they reject, whole or with stars in the middle."""
        return re.sub(r"\S*\*{3,}\S*", "[key]", text.replace(self._key, "[key]")) if self._key else text

    def _send(self, batch: Sequence[Request]) -> Any:
        raise NotImplementedError

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        raise NotImplementedError

    def _rejected(self, error: Any) -> Reply:
        code, said = error.status_code, self._hidden(error.response.text)
        problem = f"HTTP {code}: {' '.join(said.split())[:300]}"
        remedy = {
            401: "Check the key" if self._key else "No key was sent: name its variable in key_env",
            402: "Add credit to the account",
            403: "Check that the key may use this model",
            404: "Check the model's name, and that base_url ends as the provider says (often /v1)",
        }.get(code, "Set base_url to where it points" if 300 <= code < 400 else "")
        if "insufficient_quota" in said:
            remedy = "The account's quota is used up. Add credit"
        elif code in (400, 422) and re.search(r"response_format|json_schema", said):
            remedy = "If it cannot keep to a schema, set send_schema = false"
        elif code == 400 and re.search(r"unsupported.(parameter|value)", said, re.IGNORECASE):
            remedy = "Correct that setting. A reasoning model needs reasoning = true"
        elif code in (400, 403) and _FILTERED.search(said):
            return Reply(REFUSED)
        elif code == 413 or (code in (400, 422) and _TOO_LONG.search(said)):
            return Reply(TOO_LONG)
        if remedy:
            raise Stopped(f"{self.url} turned {self.model.name} away ({problem}). {remedy}.")
        return Reply(FAILED, problem)

    def call(self, batch: Sequence[Request]) -> Answered:
        start, self._thread.billable = time.perf_counter(), 0
        try:
            raw = self._send(batch)
        except self._openai.APIStatusError as error:
            reply = self._rejected(error)
            if len(batch) > 1 and reply.status != FAILED:  # there is no telling which input it meant
                reply = Reply(FAILED, f"a batch was {reply.status.replace('_', ' ')}: set batch = 1")
            return Answered([reply] * len(batch), self._thread.billable)
        except self._openai.APIConnectionError as error:
            late = isinstance(error, self._openai.APITimeoutError)
            reply = Reply(FAILED, f"no answer in {self.model.timeout:g} s" if late else "no connection")
            unsent = type(error.__cause__).__name__ == "ConnectError"
            return Answered([reply] * len(batch), max(self._thread.billable - unsent * self.attempts, 0))
        try:
            replies = self._read(raw.http_response.json(), batch)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Answered([Reply(FAILED, "the response was malformed")] * len(batch), self._thread.billable)
        seconds = (time.perf_counter() - start) / len(batch)
        return Answered([replace(reply, seconds=seconds) for reply in replies], self._thread.billable - 1)


def _used(body: Any, name: str, otherwise: int) -> float:
    """A server that reports no usage is taken to have used the most that it could."""
    count = (body.get("usage") or {}).get(name)
    return count if isinstance(count, int) and count >= 0 else otherwise


class HostedChat(_Endpoint):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.most_out = model.max_tokens

    def _body(self, request: Request) -> dict[str, Any]:
        model = self.model
        body: dict[str, Any] = {"model": model.model, "messages": [{"role": "user", "content": request.text}]}
        if model.reasoning:
            body["max_completion_tokens"] = model.max_tokens
        else:
            body |= {"max_tokens": model.max_tokens, "temperature": float(model.temperature)}
        if request.schema and model.send_schema:
            shape = {"name": "reply", "strict": True, "schema": json.loads(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        rest = {"stop": list(model.stop), "reasoning_effort": model.reasoning_effort, "extra_body": model.extra}
        return body | {name: value for name, value in rest.items() if value}

    def identity(self, request: Request) -> Any:
        return ["chat", self.url, self._body(request), request.repeat]

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        return [[request] for request in requests]

    def _send(self, batch: Sequence[Request]) -> Any:
        return self._client.chat.completions.with_raw_response.create(**self._body(batch[0]))

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        choice = body["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        text = message.get("content")
        if message.get("refusal") or reason == "content_filter":
            status = REFUSED
        elif reason == "length":
            status = CUT_OFF
        elif isinstance(text, str) and reason not in ("error", "abort"):
            status = OK if text.strip() else REFUSED
        else:
            raise ValueError("no answer")
        text = text if isinstance(text, str) else ""
        tokens_in = _used(body, "prompt_tokens", most_tokens(batch[0].text))
        # A local server's key may be an ordinary word, which an answer is free to contain.
        text = text.replace(self._key, "[key]") if len(self._key) > 12 else text
        # Some servers count reasoning tokens in the total only.
        tokens_out = max(_used(body, "completion_tokens", self.most_out), _used(body, "total_tokens", 0) - tokens_in)
        return [Reply(status, text, (), tokens_in, tokens_out)]


class HostedEmbeddings(_Endpoint):
    def identity(self, request: Request) -> Any:
        return ["embedding", self.url, self.model.model, self.model.extra, request.text]

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        """A text that may be over the limit for one input goes alone, so that it fails alone."""
        batches: list[list[Request]] = []
        room = 0
        for request in requests:
            size = most_tokens(request.text)
            alone = size > _MOST_INPUT_TOKENS
            if alone or size > room or len(batches[-1]) >= min(self.model.batch, _MOST_INPUTS):
                batches.append([])
                room = 0 if alone else _MOST_REQUEST_TOKENS
            batches[-1].append(request)
            room -= size
        return batches

    def _send(self, batch: Sequence[Request]) -> Any:
        texts = [request.text or " " for request in batch]  # an empty string is rejected
        return self._client.embeddings.with_raw_response.create(
            model=self.model.model, input=texts, encoding_format="float", extra_body=self.model.extra
        )

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        vectors = {row["index"]: [float(value) for value in row["embedding"]] for row in body["data"]}
        if not all(vector and all(map(math.isfinite, vector)) for vector in vectors.values()):
            raise ValueError("no vector")
        sizes = [likely_tokens(request.text) + 1 for request in batch]
        used = _used(body, "prompt_tokens", sum(most_tokens(request.text) for request in batch))
        return [Reply(OK, "", vectors[at], used * size / sum(sizes)) for at, size in enumerate(sizes)]
