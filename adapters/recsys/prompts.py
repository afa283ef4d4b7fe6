"""The prompts that ask for hypotheses about a history, and the reading of their replies."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.completions import without_thinking
from ...core.statuses import CUT_OFF, OK
from ...core.windows import FACETS, NEWS, PADDING, SHOPPING, Hypotheses, Windows
from ..models.caller import PLAIN
from ..models.model import Model, Reply, Request

# The two ways of asking: for one summary, or for three hypotheses with their confidence and evidence.
SUMMARY_SCHEME = "A"
HYPOTHESES_SCHEME = "B"

#: The two labels that arXiv 2608.10441 fixes for the last hypothesis of an uninformative window.
FALLBACK = {NEWS: "Casual browsing / no strong topical interest", SHOPPING: "Just browsing / no clear purchase goal"}
#: No confidence of a weak window may reach this.
WEAK_BELOW = 0.5
#: Only a strong window's confidence may pass this.
STRONG_ABOVE = 0.7
_VERY_SHORT_HISTORY = 2
_SEVERAL_TOPICS = 2
#: Actions that show no intent to buy.
_GLANCES = ("view", "remove_from_cart", "")

_MOST_TITLE_WORDS = 40
_CHARACTERS_PER_WORD = 8
_CONFIDENCE_STEPS = 20
_CODE_FENCE = re.compile(r"^```(json)?|```$")


@dataclass(frozen=True, kw_only=True)
class _Wording:
    """A domain's words for a history, for what is guessed, for weak and strong windows, and for what follows."""

    events: str
    aim: str
    weak: str
    strong: str
    then: str


_WORDING = {
    NEWS: _Wording(
        events="the headlines that one reader opened",
        aim="news topics",
        weak="there are at most two headlines, or all share one topic",
        strong="the headlines span two or more topics",
        then="give each guess a topic of its own",
    ),
    SHOPPING: _Wording(
        events="what one shopper did",
        aim="kinds of product",
        weak="the shopper only viewed things",
        strong="something was put in the cart, bought or reviewed",
        then=f"the first two may go over {STRONG_ABOVE}. Otherwise none may",
    ),
}


def _instructions(domain: str, scheme: str, words: int) -> str:
    wording = _WORDING[domain]
    start = f"The numbered list shows {wording.events}, oldest first. "
    if scheme == SUMMARY_SCHEME:
        return f'{start}Sum it up in {words} words or fewer. Reply in JSON, with the key "summary".'
    return (
        f'{start}Give three different guesses at what they want next, best first. Reply in JSON: "hypotheses" '
        f'is a list of three objects, each with "hypothesis" (a theme, in {words} words or fewer), "confidence" (its '
        'chance of being right, from 0 to 1) and "evidence_indices" (the numbers of the lines that back it).\n'
        f"If {wording.weak}, keep each confidence under {WEAK_BELOW} and let the third guess be: {FALLBACK[domain]}\n"
        f"Go over {STRONG_ABOVE} only if {wording.strong}.\n"
        "Do not guess the person's gender, age or region."
    )


def _system_turn(domain: str, scheme: str, words: int) -> str:
    """Return the instructions in the paper's order: a role, the task, the keys, and the boundary rules."""
    wording = _WORDING[domain]
    start = f"You study how people choose {wording.aim}. The next message numbers {wording.events}, oldest first. "
    if scheme == SUMMARY_SCHEME:
        task = f"Put their main interest in one sentence of up to {words} words."
        return f'{start}{task} Send only JSON, with the key "summary".'
    return (
        f"{start}Going by that record alone, rank three guesses at what they want next, the likeliest first.\n"
        'Send only JSON. Its "hypotheses" is a list of three objects, each with these keys:\n'
        '- "hypothesis": one particular interest, together with your reason for inferring it.\n'
        '- "confidence": your honest chance that it is right, as any number from 0 to 1.\n'
        '- "evidence_indices": the numbers of the lines that back it.\n'
        f"If {wording.weak}, keep each confidence under {WEAK_BELOW} and let the third guess be: {FALLBACK[domain]}\n"
        f"If {wording.strong}, {wording.then}.\n"
        "Do not guess the person's gender, age or region."
    )


@dataclass(frozen=True, kw_only=True)
class HypothesisPrompting:
    """How to ask about each window's latest `shown` events, for texts of at most `words` words.

    `layout` is that of the prompt.
    """

    windows: Windows
    shown: int
    words: int
    layout: str

    @cached_property
    def places(self) -> list[Ints]:
        """For each window, the places in its history of the events that are shown."""
        return [np.flatnonzero(row) for row in Hypotheses.blank(self.windows, self.shown).shown]

    def requests(self, scheme: str, model: Model) -> list[Request]:
        """Return a request for each window. Its text is part of the cache key.

        The instructions come first, so that a server can reuse them from call to call. A model's own template gets
        them as {question}, and the events as {context}.
        """
        domain = self.windows.domain
        is_plain = self.layout == PLAIN
        instructions = (_instructions if is_plain else _system_turn)(domain, scheme, self.words)
        question = f"Which {_WORDING[domain].aim} do these lines show an interest in? Start with the keywords."
        requests = []
        for window, places in enumerate(self.places):
            events = self._events(window)
            if is_plain:
                request = Request(
                    f"{instructions}\n\n{events}\n\n{question}", schema=schema(scheme, len(places), self.words)
                )
            elif model.system is None:
                request = Request(events, schema=self._paper_schema(scheme, len(places), model), system=instructions)
            else:  # its own system prompt takes that turn
                request = Request(f"{instructions}\n\n{events}", schema=self._paper_schema(scheme, len(places), model))
            requests.append(replace(request, question=instructions, context=events) if model.template else request)
        return requests

    def _paper_schema(self, scheme: str, events: int, model: Model) -> str:
        """Return a schema with room for a reason. A local model's confidence stays in steps, so that it must end."""
        words = self.words if scheme == SUMMARY_SCHEME else 2 * self.words
        return schema(scheme, events, words, free_confidence=model.hosted)

    def _events(self, window: int) -> str:
        windows = self.windows
        lines = []
        for number, place in enumerate(self.places[window], 1):
            item = windows.history[window, place]
            text = " ".join(str(windows.items["text"].iloc[item]).split()[:_MOST_TITLE_WORDS])
            lead = windows.items["category"].iloc[item] if windows.domain == NEWS else windows.actions[window, place]
            lines.append(f"[{number}] {lead}: {text}")
        return "\n".join(lines)


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def schema(scheme: str, events: int, words: int, *, free_confidence: bool = False) -> str:
    """Return the JSON Schema of a reply about `events` lines.

    It is bounded everywhere, so that a small model which is held to it must come to an end.
    """
    longest_text = max(_CHARACTERS_PER_WORD * words, *map(len, FALLBACK.values()))
    text = {"type": "string", "minLength": 3, "maxLength": longest_text}
    if scheme == SUMMARY_SCHEME:
        return json.dumps(_object(summary=text))
    line = {"type": "integer", "enum": list(range(1, events + 1))}
    most_citations = min(events, max(words // 2, 3))
    confidence: dict[str, Any] = {"type": "number", "minimum": 0, "maximum": 1}
    if not free_confidence:
        confidence = {"type": "number", "enum": [step / _CONFIDENCE_STEPS for step in range(_CONFIDENCE_STEPS + 1)]}
    guess = _object(
        hypothesis=text,
        confidence=confidence,
        evidence_indices={"type": "array", "items": line, "minItems": 1, "maxItems": most_citations},
    )
    return json.dumps(_object(hypotheses={"type": "array", "items": guess, "minItems": FACETS, "maxItems": FACETS}))


def _count_distinct(codes: Ints) -> Ints:
    """Return (n,) how many different values each row of `codes` (n, h) has, not counting the padding."""
    rises = np.diff(np.sort(codes, axis=1), axis=1, prepend=PADDING) > 0
    return np.asarray(rises.sum(axis=1))


def strength(windows: Windows, hypotheses: Hypotheses) -> tuple[Bools, Bools]:
    """Return (n,) which windows are weak, and (n,) which are strong, going by the events that were shown."""
    shown = hypotheses.shown
    if windows.domain == SHOPPING:
        acted = (shown & ~np.isin(windows.actions, _GLANCES)).any(axis=1)
        return np.asarray(~acted), np.asarray(acted)
    topics = _count_distinct(np.where(shown, windows.codes("category", windows.history), PADDING))
    several_topics = topics >= _SEVERAL_TOPICS
    very_short = shown.sum(axis=1) <= _VERY_SHORT_HISTORY
    return ~several_topics | very_short, several_topics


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
