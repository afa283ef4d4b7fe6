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
class RuleCompliance(Record):
    """Of the windows that a rule `applies` to, how many broke it. Such answers are counted, and used as they are."""

    rule: str
    applies: int
    broken: int


def _guesses_at_person(windows: Windows, hypotheses: Hypotheses, window: int) -> bool:
    """Return whether a window's hypotheses speak of gender, age or region in words that its history does not hold.

    It goes by a list of words, so it is only a rough screen.
    """
    shown_items = windows.history[window, hypotheses.shown[window]]
    read = " ".join(windows.items["text"].to_numpy()[shown_items]).lower()
    written = " ".join(hypotheses.texts[window]).lower()
    return not set(_PERSONAL.findall(written)) <= set(_PERSONAL.findall(read))


def _rule(name: str, applies: Bools, breaks: Bools) -> RuleCompliance:
    return RuleCompliance(rule=name, applies=int(applies.sum()), broken=int((applies & breaks).sum()))


def broken_rules(windows: Windows, hypotheses: Hypotheses) -> tuple[RuleCompliance, ...]:
    """Return each rule with the number of windows that it applies to, and that break it."""
    weak, strong = strength(windows, hypotheses)
    every = np.ones(len(windows), dtype=bool)
    highest = hypotheses.confidence.max(axis=1)
    rising = np.diff(hypotheses.confidence, axis=1).max(axis=1) > 0
    fixed_label = hypotheses.texts == FALLBACK[windows.domain]
    repeated = np.array([len(set(map(normalised, texts))) < FACETS for texts in hypotheses.texts])
    personal = np.array([_guesses_at_person(windows, hypotheses, window) for window in range(len(windows))])
    return (
        _rule(f"Weak window: every confidence under {WEAK_BELOW}", weak, highest >= WEAK_BELOW),
        _rule("Weak window: the fixed label comes third", weak, ~fixed_label[:, -1]),
        _rule("Other windows: no fixed label", ~weak, fixed_label.any(axis=1)),
        _rule(f"No strong signal: no confidence over {STRONG_ABOVE}", ~strong, highest > STRONG_ABOVE),
        _rule("Strong signal: three different texts", strong & ~weak, repeated),
        _rule("Best first", every, rising),
        _rule("No guess at gender, age or region", every, personal),
    )
