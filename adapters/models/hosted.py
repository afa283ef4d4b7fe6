"""Chat and embeddings from any OpenAI-compatible endpoint."""

import json
import math
import sys
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...core.completions import FINISHED, amount_at, stated_charge, status_of, text_of, tokens_of, tool_calls_of
from ...core.statuses import CUT_OFF, FAILED, OK, REFUSED
from ...serving.signals.confidence import log_probability
from .endpoint import Endpoint
from .model import Answered, Model, Reply, Request, likely_tokens, most_tokens
from .rejections import Rejection

# OpenAI's limits on one request for embeddings.
_MOST_INPUTS = 2048
_MOST_REQUEST_TOKENS = 300_000
_MOST_INPUT_TOKENS = 8192
#: A local server's key may be an ordinary word, which an answer is free to contain. A longer key is hidden.
_LONGEST_WORD = 12


def _with_usage(reply: Reply, usage: Any) -> Reply:
    """Return the reply with the server's counts and charge."""
    tokens: dict[str, Any] = tokens_of(usage, reply.status)
    return replace(reply, charge=stated_charge(usage), counted=bool(tokens), **tokens)


def _label(body: Any, name: str) -> str:
    """Return a short text of the response, or an empty one if it has none."""
    value = body.get(name)
    return value[:200] if isinstance(value, str) and value.isprintable() else ""


def _chat_reply(choice: Any) -> Reply:
    """Return how a completion ended, with its text. Only the reasons for ending that are known to be good pass."""
    message = choice.get("message") or {}
    status, text = status_of(choice), tool_calls_of(message) or text_of(message)
    reason = str(choice.get("finish_reason") or "").strip()
    if status in (REFUSED, CUT_OFF) or (status == OK and text and text.strip()):
        return Reply(status, text or "")
    if not reason:
        return Reply(FAILED, "the reply broke off, with no finish_reason")
    if reason.lower() in FINISHED:
        return Reply(FAILED, "the reply had no text")
    error = choice.get("error") or {}
    return Reply(FAILED, f"the reply ended with {reason[:60]!r} {str(error.get('message', ''))[:200]}".strip())


def reply_in(completion: Any) -> Reply:
    """Return the reply that a chat completion's JSON holds. Calls of tools stand as its text."""
    return replace(
        _with_usage(_chat_reply(completion["choices"][0]), completion.get("usage")),
        provider=_label(completion, "provider"),
        model=_label(completion, "model"),
        tier=_label(completion, "service_tier"),
        confidence=log_probability(completion, {}),
    )


class HostedChat(Endpoint):
    """Sends each prompt in a request of its own."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.max_reply_tokens = model.max_tokens
        #: The settings that the model has turned away. They stay in the cache key, so that a rerun finds its replies.
        self._not_taken = {"logprobs"} if model.reasoning and model.reasoning_effort != "none" else set()
        self._provider: str | None = None
        self._first_call = threading.Lock()

    def identity(self, request: Request) -> Any:
        return ["chat", self.url, self._body(request), request.repeat]

    def batches(self, requests: Sequence[Request]) -> list[list[Request]]:
        return [[request] for request in requests]

    def open(self, earlier: Iterable[Reply]) -> None:
        super().open(earlier)
        self._provider = next((reply.provider for reply in earlier if reply.provider), None)

    def call(self, batch: Sequence[Request]) -> Answered:
        if self.model.served_by == "openrouter":
            with self._first_call:  # the first reply picks the provider for all the others
                if self._provider is None:
                    return super().call(batch)
        return super().call(batch)

    def _body(self, request: Request) -> dict[str, Any]:
        """Return the arguments of the request that are part of its cache key."""
        model = self.model
        body: dict[str, Any] = {"model": model.model, "messages": model.turns(request), **request.options}
        body["max_completion_tokens" if model.reasoning else "max_tokens"] = model.max_tokens
        if model.temperature or not model.reasoning:
            body["temperature"] = float(model.temperature)
        if request.schema and model.send_schema:
            shape = {"name": "reply", "strict": True, "schema": json.loads(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        if model.stop:
            body["stop"] = list(model.stop)
        if model.reasoning_effort:
            body["reasoning_effort"] = model.reasoning_effort
        extra = _pinned_to(model.provider) | model.extra
        if extra:
            body["extra_body"] = extra
        return body

    def _send(self, batch: Sequence[Request]) -> Any:
        model = self.model
        body = self._body(batch[0])
        body["extra_body"] = _pinned_to(self._provider) | body.get("extra_body", {})
        if model.takes_temperature:
            body["temperature"] = float(model.temperature)
        if model.served_by in ("ollama", "deepseek"):  # they ignore max_completion_tokens
            body["max_tokens"] = model.max_tokens
        if batch[0].wants_confidence:
            body["logprobs"] = True
        not_taken = self._not_taken.copy()
        if "max_tokens" in not_taken:
            body["max_completion_tokens"] = model.max_tokens
        body = {name: value for name, value in body.items() if name not in not_taken}
        self._this_thread.sent = set(body)
        return self._client.chat.completions.with_raw_response.create(**body)

    def _can_try_again(self, rejection: Rejection) -> bool:
        """Leave out a setting that the model turns away, unless it is a temperature that the user chose."""
        turned_away = {
            "logprobs": rejection.is_about("logprob"),
            "max_tokens": rejection.does_not_take("max_tokens") and rejection.is_about("max_completion_tokens"),
            "temperature": rejection.does_not_take("temperature") and not self.model.temperature,
        }
        settings = {name for name, is_it in turned_away.items() if is_it and name in self._this_thread.sent}
        if "temperature" in settings - self._not_taken:
            print(f"{self.model.name} takes no temperature, so it answers at its own.", file=sys.stderr)
        self._not_taken.update(settings)
        return bool(settings) or super()._can_try_again(rejection)

    def _broke_off(self, response: Any) -> bool:
        try:
            choice = response.json()["choices"][0]
            return not choice.get("finish_reason") and _chat_reply(choice).status == FAILED
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return False

    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        reply = reply_in(body)
        if len(self._key) > _LONGEST_WORD:
            reply = replace(reply, text=reply.text.replace(self._key, "[key]"))
        if reply.provider and self._provider is None and reply.status != FAILED:
            self._provider = reply.provider
        return [reply]


def _pinned_to(provider: str | None) -> dict[str, Any]:
    """Return the fields that keep OpenRouter to one provider, or none."""
    return {} if provider is None else {"provider": {"order": [provider], "allow_fallbacks": False}}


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
        # Some servers leave out the index, or only that of the first row.
        rows = {row.get("index", at): row for at, row in enumerate(body["data"])}
        vectors = {at: [float(value) for value in row["embedding"]] for at, row in rows.items()}
        if not all(vector and all(map(math.isfinite, vector)) for vector in vectors.values()):
            raise ValueError("no vector")
        tokens = amount_at(body, "usage", "prompt_tokens") or amount_at(body, "usage", "total_tokens")
        charge = stated_charge(body.get("usage"))
        sizes = [likely_tokens(request.text) + 1 for request in batch]
        total = sum(sizes)
        return [
            Reply(
                OK,
                vector=vectors[at],
                tokens_in=tokens * size / total,
                counted=tokens > 0,
                charge=None if charge is None else charge * size / total,
            )
            for at, size in enumerate(sizes)
        ]
