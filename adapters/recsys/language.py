"""Hypotheses from a language model: asked for, validated, and asked for again a bounded number of times."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.records import Record
from ...core.windows import FACETS, Hypotheses, Windows
from ..models.caller import Caller
from ..models.model import CUT_OFF, OK, Backend, Reply, Request
from .prompts import FALLBACK, prompt, schema

#: The longer scheme goes first, and on a few windows, so that little is spent on a model that cannot answer.
_SCHEMES, _TRIAL = ("B", "A"), 16


class Invalid(ValueError):
    """What is wrong with a reply, in words that hold nothing of it."""


@dataclass(frozen=True, repr=False)
class Generation(Record):
    """One scheme's calls. Windows with the same prompt share a call, so `calls` may be fewer than `windows`.

    Attributes:
        retried: windows whose first reply was invalid.
        problems: why windows have no answer in the end, with counts.
        seconds: the median and the 95th percentile of a call's duration.
    """

    scheme: str
    windows: int
    calls: int
    retried: int
    problems: dict[str, int]
    tokens_in: float
    tokens_out: float
    seconds: tuple[float, float]
    cost: float | None


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise Invalid("a text is missing or empty")
    return " ".join(value.encode(errors="replace").decode().split())


def _guess(found: Any, events: int) -> tuple[str, float, list[int]]:
    if not isinstance(found, dict):
        raise Invalid("a hypothesis is not an object")
    text, confidence, cited = _text(found.get("hypothesis")), found.get("confidence"), found.get("evidence_indices")
    if type(confidence) not in (int, float) or not 0 <= confidence <= 1:  # type: ignore[operator]
        raise Invalid("a confidence is not a number from 0 to 1")
    if not isinstance(cited, list) or not (cited or text in FALLBACK.values()):
        raise Invalid("a hypothesis cites no line")
    if not all(type(line) is int and 1 <= line <= events for line in cited):
        raise Invalid("a citation is not the number of a line")
    return text, float(confidence), cited  # type: ignore[arg-type]


def parse(reply: Reply, scheme: str, events: int) -> Any:
    """The summary, or each hypothesis's text, confidence and lines. Some servers ignore a schema, so all is checked."""
    if reply.status != OK:
        raise Invalid({CUT_OFF: "the reply was cut off"}.get(reply.status, f"the call's status was {reply.status}"))
    try:
        found = json.loads(re.sub(r"^```(json)?|```$", "", reply.text.strip()), strict=False)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise Invalid("the reply is not one JSON object")
    if scheme == "A":
        return _text(found.get("summary"))
    if not isinstance(guesses := found.get("hypotheses"), list) or len(guesses) != FACETS:
        raise Invalid("there are not exactly three hypotheses")
    return [_guess(each, events) for each in guesses]


def _answers(
    caller: Caller, backend: Backend, scheme: str, first: list[Request], events: list[int], retries: int
) -> tuple[dict[int, Any], Generation]:
    """A retry says what was wrong, since the same prompt at temperature 0 would get the same reply."""
    todo, answers, problems, calls, retried = dict(enumerate(first)), {}, {}, dict[Request, Reply](), set()
    for attempt in range(retries + 1):
        asked, todo = todo, {}
        for (at, request), reply in zip(asked.items(), caller.ask(backend, list(asked.values())), strict=True):
            calls[request] = reply
            try:
                answers[at] = parse(reply, scheme, events[at])
            except Invalid as problem:
                problems[at] = str(problem)
                if reply.status in (OK, CUT_OFF):
                    hint = f"\n\nAn earlier reply was of no use: {problem}. Keep to the format, and be brief."
                    todo[at] = replace(first[at], text=first[at].text + hint, repeat=attempt + 1)
        retried |= set(todo) if attempt < retries else set()
    tokens_in, tokens_out = (
        sum(getattr(each, part) for each in calls.values()) for part in ("tokens_in", "tokens_out")
    )
    median, slow = np.percentile([each.seconds for each in calls.values()], [50, 95])
    unsolved = dict(Counter(problem for at, problem in problems.items() if at not in answers))
    cost = backend.model.cost(tokens_in, tokens_out)
    return answers, Generation(
        scheme, len(first), len(calls), len(retried), unsolved, tokens_in, tokens_out, (median, slow), cost
    )


def ask_hypotheses(
    windows: Windows, caller: Caller, backend: Backend, *, shown: int, words: int, retries: int
) -> tuple[Hypotheses, tuple[Generation, ...]]:
    """A window is valid only if it has an answer under both schemes, so that they are compared on the same windows."""
    found, accounts = Hypotheses.blank(windows, shown), list[Generation]()
    places = [np.flatnonzero(row) for row in found.shown]
    events = [len(each) for each in places]
    for scheme in _SCHEMES:
        requests = [
            Request(prompt(windows, at, own, scheme, words), schema=schema(scheme, len(own), words))
            for at, own in enumerate(places)
        ]
        trial = _answers(caller, backend, scheme, requests[:_TRIAL], events, retries)[1]
        if sum(trial.problems.values()) == _TRIAL and not caller.dry_run:
            raise InputError(
                f"{backend.model.name} gave no valid answer to scheme {scheme} for the first {_TRIAL} windows "
                f"({'; '.join(trial.problems)}), so no more were sent. Raise max_tokens, or choose another model."
            )
        answers, account = _answers(caller, backend, scheme, requests, events, retries)
        accounts.insert(0, account)
        found.valid[[at not in answers for at in range(len(windows))]] = False
        for at, answer in answers.items():
            if scheme == "A":
                found.summary[at] = answer
                continue
            for rank, (text, confidence, lines) in enumerate(answer):
                found.texts[at, rank], found.confidence[at, rank] = text, confidence
                found.cited[at, rank, places[at][np.array(lines, dtype=np.int64) - 1]] = True
    return found, tuple(accounts)
