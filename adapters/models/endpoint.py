"""Talking to an OpenAI-compatible endpoint: its key, models and rate limit, and which attempts it may charge for."""

import os
import re
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

from ...core.errors import InputError, unknown
from ...core.extras import optional
from ...core.statuses import FAILED
from .model import Answered, Model, Reply, Request, Stopped, likely_tokens
from .names import is_listed_as
from .rejections import Rejection, hidden_status

#: Where the server names no delay, pauses start at the first of these, and double up to the second.
_FIRST_PAUSE = 2.0
_LONGEST_PAUSE = 60.0
_HARMLESS_HEADER = re.compile(r"host|accept.*|connection|content-.*|user-agent|x-stainless-.*")
_PRINTABLE_ASCII = re.compile(r"[!-~]+")
_SECONDS_TO_LIST = 10
_DAYS_OF_NOTICE = 90
_ANYWAY = "To call it anyway, set check = false, or pass --no-check-models."


class RateLimit:
    """Pauses for as long as the model's `patience` allows, counted from the last call that got through."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._resume_at = 0.0
        self.note_success()

    def note_success(self) -> None:
        self._waited = 0.0
        self._next_pause = _FIRST_PAUSE

    def pause(self, rejection: Rejection) -> None:
        """Hold every call back for the delay that the server names, or raise `Stopped` if that is too long."""
        with self._lock:
            if time.monotonic() < self._resume_at:  # another thread met the same limit
                return
            seconds = self._next_pause if rejection.delay is None else max(0.1, rejection.delay)
            self._next_pause = min(2 * self._next_pause, _LONGEST_PAUSE)
            self._waited += seconds
            if self._waited > self._model.patience:
                raise Stopped(
                    f"The rate limit of {self._model.name} does not lift within {self._model.patience:g} s "
                    f"({rejection.quoted}). Try later, or raise its patience."
                )
            self._resume_at = time.monotonic() + seconds
        print(f"{self._model.name} is at its rate limit. Waiting {seconds:.3g} s.", file=sys.stderr)

    def wait(self) -> bool:
        """Return True once any pause is over, or False if it was cut short."""
        left = self._resume_at - time.monotonic()
        return left <= 0 or not self._stopped.wait(left)

    def stop(self) -> None:
        """Cut short every pause, now and later."""
        self._stopped.set()


class Endpoint(ABC):
    """What chat and embeddings share.

    The client retries by itself. A rate limit that outlasts those retries is waited out here.
    """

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

    def check_ready(self, *, online: bool) -> list[str]:
        self._connect()
        with self._client as client:
            if not (online and self.model.check):
                return []
            try:
                listing = client.with_options(max_retries=0, timeout=_SECONDS_TO_LIST).models.with_raw_response.list()
                offered = listing.http_response.json()
            except self._openai.AuthenticationError as error:
                raise self._turned_away(Rejection.of(error, self._key)) from None
            except (self._openai.APIError, ValueError):  # many servers have no such list
                return []
        return check_offered(self.model, offered, must_be_listed=self.max_reply_tokens > 0)

    def open(self, earlier: Iterable[Reply]) -> None:
        self._connect()
        self._limit = RateLimit(self.model)

    def _connect(self) -> None:
        self._openai = optional("openai", "llm")
        self._key = ""
        if self.model.key_env:
            self._key = os.environ.get(self.model.key_env, "").strip()
            if not _PRINTABLE_ASCII.fullmatch(self._key):
                raise InputError(f"There is no key for {self.url}. Set the environment variable {self.model.key_env}.")
        self._this_thread.billable = 0
        hooks = {"request": [self._before_attempt], "response": [self._after_attempt]}
        self._client = self._openai.OpenAI(
            base_url=self.url,
            api_key="unused",
            timeout=self.model.timeout,
            max_retries=self.model.retries,
            http_client=self._openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks),
        )

    def stop_waiting(self) -> None:
        self._limit.stop()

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
        """Count an attempt that is turned away as free. One that times out or breaks the server may cost.

        An error that comes under the status 200 gets its own status, so that the client retries it like any other.
        So does a reply that broke off, while there are attempts left.
        """
        hidden = hidden_status(response.read()) if response.status_code == 200 else None
        if hidden is not None:
            response.status_code = hidden
        if hidden is not None or 300 <= response.status_code < 500:
            self._this_thread.billable -= 1
        elif response.status_code == 200 and self._this_thread.billable < self.attempts and self._broke_off(response):
            response.status_code = 503

    def _broke_off(self, response: Any) -> bool:
        """Return whether a response that has no error is unfinished all the same."""
        return False

    def call(self, batch: Sequence[Request]) -> Answered:
        self._this_thread.billable = 0
        while self._limit.wait():
            start = time.perf_counter()
            try:
                return self._answered(self._send(batch), batch, start)
            except self._openai.APIStatusError as error:
                rejection = Rejection.of(error, self._key)
                if not self._can_try_again(rejection):
                    return self._for_all(batch, self._rejected(rejection, batch))
            except self._openai.APITimeoutError:
                return self._for_all(batch, Reply(FAILED, f"no answer in {self.model.timeout:g} s"))
            except self._openai.APIConnectionError as error:
                if type(error.__cause__).__name__ == "ConnectError":  # it never reached the server
                    self._this_thread.billable = 0
                return self._for_all(batch, Reply(FAILED, "no connection"))
        return self._for_all(batch, Reply(FAILED, "stopped while waiting for a rate limit"))

    def _answered(self, response: Any, batch: Sequence[Request], start: float) -> Answered:
        self._limit.note_success()
        try:
            replies = self._read(response.http_response.json(), batch)
        except (ValueError, LookupError, TypeError, AttributeError):
            return self._for_all(batch, Reply(FAILED, "the response was malformed"))
        seconds = (time.perf_counter() - start) / len(batch)
        earlier_attempts = self._this_thread.billable - 1
        return Answered([replace(reply, seconds=seconds) for reply in replies], unbilled=earlier_attempts)

    def _can_try_again(self, rejection: Rejection) -> bool:
        """Return whether the same request may yet succeed, having made ready for that."""
        if not rejection.is_rate_limit:
            return False
        self._limit.pause(rejection)
        return True

    def _for_all(self, batch: Sequence[Request], reply: Reply) -> Answered:
        """Return the same `reply` for every request of a batch that got no answer."""
        return Answered([reply] * len(batch), unbilled=self._this_thread.billable)

    def _rejected(self, rejection: Rejection, batch: Sequence[Request]) -> Reply:
        """Return the reply that an HTTP error stands for, or raise `Stopped` if every call would get it."""
        prompt_is_long = likely_tokens(self.model.prompt_text(batch[0])) > self.max_reply_tokens
        status = rejection.about_the_prompt(prompt_is_long=prompt_is_long)
        if status is None and rejection.remedy is not None:
            raise self._turned_away(rejection)
        if status is None:
            return Reply(FAILED, rejection.quoted)
        if len(batch) > 1:  # there is no telling which input it meant
            return Reply(FAILED, f"a batch was {status.replace('_', ' ')}: set batch = 1")
        return Reply(status)

    def _turned_away(self, rejection: Rejection) -> Stopped:
        return Stopped(f"{self.url} turned {self.model.name} away ({rejection.quoted}). {rejection.remedy}.")


def check_offered(model: Model, listing: Any, *, must_be_listed: bool) -> list[str]:
    """Refuse a model that is shut down, or that a whole `listing` lacks. Return a remark if it will go soon."""
    rows = listing.get("data") if isinstance(listing, dict) else None
    if not isinstance(rows, list):
        return []
    by_name = {str(row["id"]): row for row in rows if isinstance(row, dict) and "id" in row}
    alike = [name for name in by_name if is_listed_as(model.model, name)]
    if not alike:
        if by_name and must_be_listed and not listing.get("has_more"):
            raise InputError(f"{unknown(f'model at {model.base_url} called', model.model, by_name)} {_ANYWAY}")
        return []
    last_day = _shutdown(by_name.get(model.model, by_name[alike[0]]))
    if last_day is None:
        return []
    days_left = (last_day - datetime.now(UTC).date()).days
    if days_left <= 0:
        raise InputError(
            f"{model.model} was shut down on {last_day}, by its endpoint's own list. Choose another model."
        )
    return [f"{model.model} will be shut down on {last_day}."] if days_left <= _DAYS_OF_NOTICE else []


def _shutdown(row: dict[str, Any]) -> date | None:
    """Return the day on which the model goes, under OpenAI's name for it or OpenRouter's."""
    try:
        return date.fromisoformat(str(row.get("shutdown_date") or row.get("expiration_date"))[:10])
    except ValueError:
        return None
