"""Reading a model's JSON reply about a window. Some servers ignore a schema, so everything is checked."""

import json
import re
from typing import Any, NamedTuple

from ...core.windows import FACETS
from ..models.model import CUT_OFF, OK, Reply, without_thinking
from .prompts import FALLBACK

_CODE_FENCE = re.compile(r"^```(json)?|```$")


class Invalid(ValueError):
    """What is wrong with a reply, in words that hold nothing of it. They go into the retry's prompt and cache key."""


class Guess(NamedTuple):
    """One hypothesis, with the `lines` of the prompt that it cites, counted from 1."""

    text: str
    confidence: float
    lines: list[int]


def parse_summary(reply: Reply) -> str:
    """Return the summary in a reply to scheme A, or raise `Invalid`."""
    return _text(_json_object(reply).get("summary"))


def parse_guesses(reply: Reply, events: int) -> list[Guess]:
    """Return the three hypotheses in a reply to scheme B about `events` lines, or raise `Invalid`."""
    guesses = _json_object(reply).get("hypotheses")
    if not isinstance(guesses, list) or len(guesses) != FACETS:
        raise Invalid("there are not exactly three hypotheses")
    return [_guess(each, events) for each in guesses]


def _json_object(reply: Reply) -> dict[str, Any]:
    if reply.status == CUT_OFF:
        raise Invalid("the reply was cut off")
    if reply.status != OK:
        raise Invalid(f"the call's status was {reply.status}")
    try:
        content = json.loads(_CODE_FENCE.sub("", without_thinking(reply.text)), strict=False)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise Invalid("the reply is not one JSON object")
    return content


def _text(value: Any) -> str:
    """Return the text on one line, without the half characters that JSON can hold and UTF-8 cannot."""
    if not isinstance(value, str) or not value.strip():
        raise Invalid("a text is missing or empty")
    return " ".join(value.encode(errors="replace").decode().split())


def _guess(fields: Any, events: int) -> Guess:
    if not isinstance(fields, dict):
        raise Invalid("a hypothesis is not an object")
    text = _text(fields.get("hypothesis"))
    confidence: Any = fields.get("confidence")
    lines = fields.get("evidence_indices")
    # Types are compared exactly, since Python counts JSON's true and false as whole numbers.
    if type(confidence) not in (int, float) or not 0 <= confidence <= 1:
        raise Invalid("a confidence is not a number from 0 to 1")
    needs_evidence = text not in FALLBACK.values()
    if not isinstance(lines, list) or (needs_evidence and not lines):
        raise Invalid("a hypothesis cites no line")
    if not all(type(line) is int and 1 <= line <= events for line in lines):
        raise Invalid("a citation is not the number of a line")
    return Guess(text, float(confidence), lines)
