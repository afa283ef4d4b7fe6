"""What an endpoint's error means. Providers share no codes, so this looks for the usual words in its body."""

import json
import re
from dataclasses import dataclass
from typing import Any

from .model import REFUSED, TOO_LONG

_NO_QUOTA = "insufficient_quota"
_NO_SCHEMAS = re.compile(r"response_format|json_schema")
_UNSUPPORTED = re.compile(r"unsupported.(parameter|value)", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy)|invalid_prompt|moderation|flagged", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|many tokens)|maximum.*tokens", re.IGNORECASE)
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
    """An HTTP error, whose `body` holds no key."""

    status: int
    body: str
    says_when: bool
    had_key: bool

    @staticmethod
    def of(error: Any, key: str) -> "Rejection":
        """Return the client's error without the `key`, which servers quote whole or with stars in the middle."""
        body = error.response.text
        if key:
            body = re.sub(r"\S*\*{3,}\S*", "[key]", body.replace(key, "[key]"))
        says_when = any(name in error.response.headers for name in ("retry-after", "retry-after-ms"))
        return Rejection(status=error.status_code, body=body, says_when=says_when, had_key=bool(key))

    @property
    def quoted(self) -> str:
        """The error on one short line."""
        return f"HTTP {self.status}: {' '.join(self.body.split())[:_QUOTED_CHARACTERS]}"

    @property
    def is_unscheduled_limit(self) -> bool:
        """Whether it is a rate limit that will lift, with no header from which the client could tell when."""
        return self.status == 429 and not self.says_when and _NO_QUOTA not in self.body

    @property
    def delay(self) -> float | None:
        """The seconds that its body asks one to wait, if it does."""
        found = _DELAY.search(self.body)
        return None if found is None else float(found[1])

    def is_about(self, setting: str) -> bool:
        """Return whether the request was refused for a setting with this in its name."""
        return self.status in (400, 403, 422) and setting in self.body.lower()

    def about_the_prompt(self, *, prompt_is_long: bool) -> str | None:
        """Return the reply's status if only this prompt is at fault, and otherwise None.

        Where prompt and reply together do not fit, the longer of the two is at fault.
        """
        if _REPLY_TOO_LONG.search(self.body) and prompt_is_long and "input tokens" in self.body:
            return TOO_LONG
        if self._remedy_in_body is not None:
            return None
        if self.status in (400, 403) and _FILTERED.search(self.body):
            return REFUSED
        if self.status == 413 or (self.status in (400, 422) and _TOO_LONG.search(self.body)):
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
        if self.status not in (400, 422):
            return None
        if _NO_SCHEMAS.search(self.body):
            return "If it cannot keep to a schema, set send_schema = false"
        if _UNSUPPORTED.search(self.body):
            return "Correct that setting. A reasoning model needs reasoning = true"
        if _REPLY_TOO_LONG.search(self.body):
            return "Lower max_tokens"
        return "Lower batch" if _BATCH_TOO_LARGE.search(self.body) else None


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
