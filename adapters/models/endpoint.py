"""Talking to an OpenAI-compatible endpoint: its key, its errors, and which attempts it may charge for."""

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...core.errors import InputError
from ...core.extras import optional
from .model import FAILED, REFUSED, TOO_LONG, Answered, Model, Reply, Request, Stopped

# Providers share no error codes, so these look for the usual words in the body of an error.
_NO_QUOTA = "insufficient_quota"
_NO_SCHEMAS = re.compile(r"response_format|json_schema")
_UNSUPPORTED = re.compile(r"unsupported.(parameter|value)", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy)|invalid_prompt|moderation|flagged", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|many tokens)|maximum.*tokens", re.IGNORECASE)

_REMEDY_BY_STATUS = {
    402: "Add credit to the account",
    403: "Check that the key may use this model",
    404: "Check the model's name, and that base_url ends as the provider says (often /v1)",
}
_HARMLESS_HEADER = re.compile(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*")
_PRINTABLE_ASCII = re.compile(r"[!-~]+")
_QUOTED_CHARACTERS = 300


class Endpoint(ABC):
    """What chat and embeddings share. The client retries by itself and honours Retry-After, so nothing here does."""

    max_reply_tokens = 0

    def __init__(self, model: Model) -> None:
        self.model = model
        self.concurrency = model.concurrency
        self.attempts = model.retries + 1
        self.url = str(model.base_url).rstrip("/")
        # Its `billable` counts the attempts at the thread's batch that the endpoint may charge for.
        self._this_thread = threading.local()

    @abstractmethod
    def _send(self, batch: Sequence[Request]) -> Any:
        """Make the request, and return the client's raw response."""

    @abstractmethod
    def _read(self, body: Any, batch: Sequence[Request]) -> list[Reply]:
        """Return the replies in a response's JSON `body`. Any error that it raises marks the body as malformed."""

    @property
    def source(self) -> str:
        return str(self.model.base_url)

    def check(self) -> None:
        self._openai = optional("openai", "llm")
        self._key = ""
        if self.model.key_env:
            self._key = os.environ.get(self.model.key_env, "").strip()
            if not _PRINTABLE_ASCII.fullmatch(self._key):
                raise InputError(f"There is no key for {self.url}. Set the environment variable {self.model.key_env}.")

    def open(self) -> None:
        self.check()
        hooks = {"request": [self._before_attempt], "response": [self._after_attempt]}
        self._client = self._openai.OpenAI(
            base_url=self.url,
            api_key="unused",
            timeout=self.model.timeout,
            max_retries=self.model.retries,
            http_client=self._openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks),
        )

    def close(self) -> None:
        self._client.close()

    def _before_attempt(self, request: Any) -> None:
        """Send this model's key alone. The client adds credentials from OPENAI_* variables, meant for elsewhere."""
        for name in list(request.headers):
            if not _HARMLESS_HEADER.fullmatch(name.lower()):
                del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        self._this_thread.billable += 1

    def _after_attempt(self, response: Any) -> None:
        """Count an attempt that is turned away as free. One that times out or breaks the server may cost."""
        if 300 <= response.status_code < 500:
            self._this_thread.billable -= 1

    def call(self, batch: Sequence[Request]) -> Answered:
        start = time.perf_counter()
        self._this_thread.billable = 0
        try:
            response = self._send(batch)
        except self._openai.APIStatusError as error:
            reply = self._rejected(error)
            if len(batch) > 1 and reply.status != FAILED:  # there is no telling which input it meant
                reply = Reply(FAILED, f"a batch was {reply.status.replace('_', ' ')}: set batch = 1")
            return self._for_all(batch, reply)
        except self._openai.APITimeoutError:
            return self._for_all(batch, Reply(FAILED, f"no answer in {self.model.timeout:g} s"))
        except self._openai.APIConnectionError as error:
            if type(error.__cause__).__name__ == "ConnectError":  # it never reached the server
                self._this_thread.billable = 0
            return self._for_all(batch, Reply(FAILED, "no connection"))
        try:
            replies = self._read(response.http_response.json(), batch)
        except (ValueError, LookupError, TypeError, AttributeError):
            return self._for_all(batch, Reply(FAILED, "the response was malformed"))
        seconds = (time.perf_counter() - start) / len(batch)
        earlier_attempts = self._this_thread.billable - 1
        return Answered([replace(reply, seconds=seconds) for reply in replies], unbilled=earlier_attempts)

    def _for_all(self, batch: Sequence[Request], reply: Reply) -> Answered:
        """Return the same `reply` for every request of a batch that got no answer."""
        return Answered([reply] * len(batch), unbilled=self._this_thread.billable)

    def _rejected(self, error: Any) -> Reply:
        """Return the reply that an HTTP error stands for, or raise `Stopped` if every call would get it."""
        status = error.status_code
        body = self._without_key(error.response.text)
        problem = f"HTTP {status}: {' '.join(body.split())[:_QUOTED_CHARACTERS]}"
        remedy = _remedy_in_body(status, body)
        if remedy is None:
            if status in (400, 403) and _FILTERED.search(body):
                return Reply(REFUSED)
            if status == 413 or (status in (400, 422) and _TOO_LONG.search(body)):
                return Reply(TOO_LONG)
            remedy = self._remedy_for_status(status)
        if remedy is None:
            return Reply(FAILED, problem)
        raise Stopped(f"{self.url} turned {self.model.name} away ({problem}). {remedy}.")

    def _remedy_for_status(self, status: int) -> str | None:
        if 300 <= status < 400:
            return "Set base_url to where it points"
        if status == 401:
            return "Check the key" if self._key else "No key was sent: name its variable in key_env"
        return _REMEDY_BY_STATUS.get(status)

    def _without_key(self, text: str) -> str:
        """Return an error's text without the key, which servers quote whole or with stars in the middle."""
        if not self._key:
            return text
        return re.sub(r"\S*\*{3,}\S*", "[key]", text.replace(self._key, "[key]"))


def _remedy_in_body(status: int, body: str) -> str | None:
    """Return what to do about an error that names the account or a setting, or None for any other."""
    if _NO_QUOTA in body:
        return "The account's quota is used up. Add credit"
    if status in (400, 422) and _NO_SCHEMAS.search(body):
        return "If it cannot keep to a schema, set send_schema = false"
    if status == 400 and _UNSUPPORTED.search(body):
        return "Correct that setting. A reasoning model needs reasoning = true"
    return None
