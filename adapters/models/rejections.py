"""What an endpoint's error means. Providers share no codes, so this looks for the usual words in its body."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from ...core.statuses import REFUSED, TOO_LONG

_NO_QUOTA = "insufficient_quota"
_LOW_CREDIT = re.compile(r"credit balance is too low", re.IGNORECASE)
#: OpenAI's 429 for one request that is larger than the account's whole allowance for a minute.
_OVER_ALLOWANCE = re.compile(r"request too large", re.IGNORECASE)
_NOT_TAKEN = re.compile(r"unsupported|not support|deprecated", re.IGNORECASE)
_NO_SCHEMAS = re.compile(r"response_format|json_schema")
_UNSUPPORTED = re.compile(r"unsupported.(parameter|value)", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy)|invalid_prompt|moderation|flagged|request blocked:", re.IGNORECASE)
#: How providers say that a prompt does not fit.
_PROMPT_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(prompt|input)( is)? too (long|large)|maximum prompt length|"
    r"input token(s| count).{0,30} exceed|tokens \+ .max_new_tokens. must be|reduce the length of the messages",
    re.IGNORECASE,
)
#: These words say so only under a status that blames the request. A rate limit or a timeout may use them too.
_TOO_LONG = re.compile(r"too (long|many tokens)|maximum.*tokens", re.IGNORECASE)
_REPLY_TOO_LONG = re.compile(
    r"max_(completion_)?tokens\W.{0,60}(too large|maximum allowed|greater than|less than|must)"
)
_BATCH_TOO_LARGE = re.compile(r"at most \d+ requests|batch size", re.IGNORECASE)
_DELAY = re.compile(r'(?:retryDelay"\s*:\s*"|(?:retry|again) in )(\d+(?:\.\d+)?) ?s', re.IGNORECASE)
_REMEDY_BY_STATUS = {
    402: "Add credit to the account",
    403: "Check that the key may use this model",
    404: "Check the model's name, and that base_url ends as the provider says (often /v1)",
}
_QUOTED_CHARACTERS = 300


@dataclass(frozen=True, kw_only=True)
class Rejection:
    """An HTTP error, whose `body` holds no key. `retry_after` is the seconds that its headers ask one to wait."""

    status: int
    body: str
    retry_after: float | None
    had_key: bool

    @staticmethod
    def of(error: Any, key: str) -> "Rejection":
        """Return the client's error without the `key`, which servers quote whole or with stars in the middle."""
        body = error.response.text
        if key:
            body = re.sub(r"\S*\*{3,}\S*", "[key]", body.replace(key, "[key]"))
        retry_after = _retry_after(error.response.headers)
        return Rejection(status=error.status_code, body=body, retry_after=retry_after, had_key=bool(key))

    @property
    def quoted(self) -> str:
        """The error on one short line."""
        return f"HTTP {self.status}: {' '.join(self.body.split())[:_QUOTED_CHARACTERS]}"

    @property
    def is_rate_limit(self) -> bool:
        """Whether it is a rate limit that will lift."""
        return self.status == 429 and _NO_QUOTA not in self.body and not _OVER_ALLOWANCE.search(self.body)

    @property
    def delay(self) -> float | None:
        """The seconds that it asks one to wait, if it does."""
        found = _DELAY.search(self.body)
        return float(found[1]) if found and self.retry_after is None else self.retry_after

    def does_not_take(self, setting: str) -> bool:
        """Return whether the model has no such setting, or allows only its default."""
        return self.is_about(setting) and _NOT_TAKEN.search(self.body) is not None

    def is_about(self, setting: str) -> bool:
        """Return whether the request was refused for a setting with this in its name."""
        return self.status in (400, 403, 422) and setting in self.body.lower()

    def about_the_prompt(self, *, prompt_is_long: bool) -> str | None:
        """Return the reply's status if only this prompt is at fault, and otherwise None.

        Where prompt and reply together do not fit, the longer of the two is at fault.
        """
        if _REPLY_TOO_LONG.search(self.body) and prompt_is_long and "input tokens" in self.body:
            return TOO_LONG
        if _OVER_ALLOWANCE.search(self.body) and prompt_is_long:
            return TOO_LONG
        if self._remedy_in_body is not None:
            return None
        is_too_long = says_too_long(self.body) or _TOO_LONG.search(self.body)
        if self.status in (400, 403) and _FILTERED.search(self.body):
            return REFUSED
        if self.status == 413 or (self.status in (400, 422) and is_too_long):
            return TOO_LONG
        return None

    @property
    def remedy(self) -> str | None:
        """What to do about an error that every call would get, or None if another call may fare better."""
        if self._remedy_in_body is not None:
            return self._remedy_in_body
        if 300 <= self.status < 400:
            return "Set base_url to where it points"
        if self.status == 401:
            return "Check the key" if self.had_key else "No key was sent: name its variable in key_env or --key-env"
        return _REMEDY_BY_STATUS.get(self.status)

    @property
    def _remedy_in_body(self) -> str | None:
        if _NO_QUOTA in self.body:
            return "The account's quota is used up. Add credit"
        if _LOW_CREDIT.search(self.body):
            return _REMEDY_BY_STATUS[402]
        if self.status == 429 and _OVER_ALLOWANCE.search(self.body):
            return "Lower max_tokens"
        if self.status not in (400, 422):
            return None
        if _NO_SCHEMAS.search(self.body):
            return "If it cannot keep to a schema, set send_schema = false"
        if _UNSUPPORTED.search(self.body):
            return "Correct that setting. A reasoning model needs reasoning = true"
        if _REPLY_TOO_LONG.search(self.body):
            return "Lower max_tokens"
        return "Lower batch" if _BATCH_TOO_LARGE.search(self.body) else None


def says_too_long(message: str) -> bool:
    """Return whether an error's text says that the prompt does not fit the model."""
    return _PROMPT_TOO_LONG.search(message) is not None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, from a header that gives milliseconds, seconds or a date."""
    with suppress(LookupError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(LookupError, ValueError):
        return float(headers["retry-after"])
    with suppress(LookupError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def hidden_status(content: bytes) -> int | None:
    """Return the status of an error that was sent as a success, or None if the content is no error."""
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        return None
    if not isinstance(body, dict) or not body.get("error") or body.get("choices") or body.get("data"):
        return None
    code = body["error"].get("code") if isinstance(body["error"], dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else 502
