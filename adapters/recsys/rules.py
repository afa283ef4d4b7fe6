"""How often hypotheses break the boundary rules that their generator was given."""

import re
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools
from ...core.cells import normalised
from ...core.records import Record
from ...core.windows import FACETS, Hypotheses, Windows
from .prompts import FALLBACK, STRONG_ABOVE, WEAK_BELOW, strength

_PERSONAL = re.compile(
    r"\b(?:(?:fe)?male|wom[ae]n|m[ae]n|girl|boy|lady|he|she|mother|father|teenager|elderly|middle-aged|retiree"
    r"|millennial|years?[ -]old|lives in|living in|resident of)\b"
)


@dataclass(frozen=True, repr=False)
class Rule(Record):
    """Of the windows that a rule `applies` to, how many broke it. Such answers are counted, and used as they are."""

    rule: str
    applies: int
    broken: int


def _personal(windows: Windows, found: Hypotheses, at: int) -> bool:
    """A word list, so only a rough screen. A word that the history itself holds is no guess."""
    seen = " ".join(windows.items["text"].to_numpy()[windows.history[at, found.shown[at]]])
    return bool(set(_PERSONAL.findall(" ".join(found.texts[at]).lower())) - set(_PERSONAL.findall(seen.lower())))


def broken_rules(windows: Windows, found: Hypotheses) -> tuple[Rule, ...]:
    (weak, strong), top, every = strength(windows, found), found.confidence.max(axis=1), np.ones(len(windows), bool)
    fallback = found.texts == FALLBACK[windows.domain]
    repeated = np.array([len(set(map(normalised, texts))) < FACETS for texts in found.texts])
    personal = np.array([_personal(windows, found, at) for at in range(len(windows))])
    rules: dict[str, tuple[Bools, Bools]] = {
        f"Weak window: every confidence under {WEAK_BELOW}": (weak, top >= WEAK_BELOW),
        "Weak window: the fixed label comes third": (weak, ~fallback[:, -1]),
        "Other windows: no fixed label": (~weak, fallback.any(axis=1)),
        f"No strong signal: no confidence over {STRONG_ABOVE}": (~strong, top > STRONG_ABOVE),
        "Strong signal: three different texts": (strong & ~weak, repeated),
        "Best first": (every, np.diff(found.confidence, axis=1).max(axis=1) > 0),
        "No guess at gender, age or region": (every, personal),
    }
    return tuple(Rule(name, int(where.sum()), int((where & broken).sum())) for name, (where, broken) in rules.items())
