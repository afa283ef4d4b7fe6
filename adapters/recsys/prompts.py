"""What a model is asked about a window, the shape of its answer, and the boundary rules."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.windows import FACETS, NEWS, SHOPPING, Hypotheses, Windows

#: The two labels that arXiv 2608.10441 fixes for the last hypothesis of an uninformative window.
FALLBACK = {NEWS: "Casual browsing / no strong topical interest", SHOPPING: "Just browsing / no clear purchase goal"}
#: No confidence of a weak window may reach the first, and only a strong window's may pass the second.
WEAK_BELOW, STRONG_ABOVE = 0.5, 0.7
_VERY_SHORT, _SEVERAL_TOPICS, _MOST_WORDS = 2, 2, 40
_GLANCES = ("view", "remove_from_cart", "")


@dataclass(frozen=True)
class _Wording:
    events: str
    aim: str
    weak: str
    strong: str


_WORDING = {
    NEWS: _Wording(
        "the headlines that one reader opened",
        "news topics",
        "there are at most two headlines, or all share one topic",
        "the headlines span two or more topics",
    ),
    SHOPPING: _Wording(
        "what one shopper did",
        "kinds of product",
        "the shopper only viewed things",
        "something was put in the cart, bought or reviewed",
    ),
}


def _instructions(domain: str, scheme: str, words: int) -> str:
    own = _WORDING[domain]
    start = f"The numbered list shows {own.events}, oldest first. "
    if scheme == "A":
        return f'{start}Sum it up in {words} words or fewer. Reply in JSON, with the key "summary".'
    return (
        f'{start}Give three different guesses at what they want next, best first. Reply in JSON: "hypotheses" '
        f'is a list of three objects, each with "hypothesis" (a theme, in {words} words or fewer), "confidence" (its '
        'chance of being right, from 0 to 1) and "evidence_indices" (the numbers of the lines that back it).\n'
        f"If {own.weak}, keep each confidence under {WEAK_BELOW} and let the third guess be: {FALLBACK[domain]}\n"
        f"Go over {STRONG_ABOVE} only if {own.strong}.\n"
        "Do not guess the person's gender, age or region."
    )


def prompt(windows: Windows, window: int, places: Ints, scheme: str, words: int) -> str:
    """The instructions come first, so that a server can reuse them from call to call."""
    lines = []
    for number, place in enumerate(places, 1):
        item = windows.history[window, place]
        text = " ".join(str(windows.items["text"].iloc[item]).split()[:_MOST_WORDS])
        lead = windows.items["category"].iloc[item] if windows.domain == NEWS else windows.actions[window, place]
        lines.append(f"[{number}] {lead}: {text}")
    question = f"Which {_WORDING[windows.domain].aim} do these lines show an interest in? Start with the keywords."
    return "\n".join([_instructions(windows.domain, scheme, words), "", *lines, "", question])


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def schema(scheme: str, events: int, words: int) -> str:
    """Bounded everywhere, so that a small model which is held to it must come to an end."""
    text = {"type": "string", "minLength": 3, "maxLength": max(8 * words, *map(len, FALLBACK.values()))}
    if scheme == "A":
        return json.dumps(_object(summary=text))
    line = {"type": "integer", "enum": list(range(1, events + 1))}
    guess = _object(
        hypothesis=text,
        confidence={"type": "number", "enum": [step / 20 for step in range(21)]},
        evidence_indices={"type": "array", "items": line, "minItems": 1, "maxItems": min(events, max(words // 2, 3))},
    )
    return json.dumps(_object(hypotheses={"type": "array", "items": guess, "minItems": FACETS, "maxItems": FACETS}))


def distinct(codes: Ints) -> Ints:
    """(n,) different values in each row of (n, h), not counting the padding."""
    ordered = np.sort(codes, axis=1)
    return np.asarray(((np.diff(ordered, axis=1, prepend=-1) > 0) & (ordered >= 0)).sum(axis=1))


def strength(windows: Windows, hypotheses: Hypotheses) -> tuple[Bools, Bools]:
    """(n,) which windows are weak, and which are strong, going by the events that were shown."""
    shown = hypotheses.shown
    if windows.domain == SHOPPING:
        acted = (shown & ~np.isin(windows.actions, _GLANCES)).any(axis=1)
        return np.asarray(~acted), np.asarray(acted)
    several = distinct(np.where(shown, windows.codes("category", windows.history), -1)) >= _SEVERAL_TOPICS
    return ~several | (shown.sum(axis=1) <= _VERY_SHORT), several
