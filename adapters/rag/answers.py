"""From a reader's reply to its answer and its scores."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..scoring import contains, exact, normalise

_ANSWER_LINE = re.compile(r"[\s*_#>`-]*(?:(?:final )?answer[\s*_]*:[\s*_]*)+(.*)", re.IGNORECASE)
_LONE_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W*", re.IGNORECASE)
_LEADING_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W+(.+)", re.IGNORECASE)
_MARKED_LETTER = re.compile(
    r"(?<![Nn]ot )(?:\(([AB])\)|^\W*([AB])[.,:)](?: |$)|(?i:answer is|option):? \W*([AB])\b(?! or))"
)
_DENIALS = ("not", "not entirely", "isn't", "never", "nor", "neither")


class Parsed(NamedTuple):
    """`fallback` marks a reply that did not keep to the format. `answer` is empty if none could be read."""

    answer: str
    fallback: bool


def _lines(reply: str) -> list[str]:
    return [line.strip() for line in reply.rpartition("</think>")[2].splitlines() if line.strip()]


def parse_open(reply: str) -> Parsed:
    """The last line that starts with "answer:", or else the last line that is not empty."""
    lines = _lines(reply)
    for at in reversed(range(len(lines))):
        if match := _ANSWER_LINE.fullmatch(lines[at]):
            return Parsed(match[1] or "".join(lines[at + 1 : at + 2]), False)
    return Parsed(lines[-1] if lines else "", True)


def _candidates(reply: str) -> list[str]:
    """The answer line. Without one, the first line and then the last, since explanations come before or after."""
    parsed, lines = parse_open(reply), _lines(reply)
    return [*lines[:1] * parsed.fallback, parsed.answer]


def _mentioned(said: str, options: Sequence[str]) -> list[str]:
    """The options that it names without denying them."""
    named = [option for option in options if contains(said, option)]
    return [option for option in named if not any(contains(said, f"{no} {option}") for no in _DENIALS)]


def _option(said: str, options: Sequence[str]) -> str | None:
    by_letter = dict(zip("ab", options, strict=True))
    if match := _LONE_LETTER.fullmatch(said):
        return by_letter[match[1].lower()]
    if whole := [option for option in options if exact(said, option)]:
        return whole[0]
    if (match := _LEADING_LETTER.fullmatch(said)) and _mentioned(match[2], [own := by_letter[match[1].lower()]]):
        return own
    named = {by_letter[letter.lower()] for found in _MARKED_LETTER.findall(said) for letter in filter(None, found)}
    named |= set(_mentioned(said, options))
    return named.pop() if len(named) == 1 else None


def parse_choice(reply: str, options: Sequence[str]) -> Parsed:
    """A lone letter, then a leading letter with its option's text, then a mention of one option alone.

    A mention is the option's text, or its letter as in "(B)" or "the answer is B". The answer is the chosen
    option's text, and only a reply that fits none of the three is a fallback.
    """
    return _agreed({_option(said, options) for said in _candidates(reply)})


def _verdict(said: str) -> str | None:
    spaced = re.sub(r"[/-]", " or ", said)
    named, words = _mentioned(spaced, ("True", "False")), normalise(spaced).split()
    if len(named) == 2 and words[1] != "or":
        named = [each for each in named if each.lower() == words[0]]
    return named[0] if len(named) == 1 else None


def parse_verdict(reply: str) -> Parsed:
    """The one of True and False that is named and not denied. If both are, the one that the reply starts with."""
    return _agreed({_verdict(said) for said in _candidates(reply)})


def _agreed(found: set[str | None]) -> Parsed:
    answers = list(filter(None, found))
    return Parsed(answers[0], False) if len(answers) == 1 else Parsed("", True)
