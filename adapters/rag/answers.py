"""From a reader's reply to its answer and its scores."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.answers import ANSWER_LINE, answer_lines
from ..answers.published import contains, exact, normalise

#: "B", "(b)." or "Option B", and nothing else.
_LONE_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W*", re.IGNORECASE)
#: "B) Oslo": a letter and then more text.
_LEADING_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W+(.+)", re.IGNORECASE)
#: A capital that must mean an option, since "A" is also a word: "(B)", "B." at the start, or "the answer is B".
_MARKED_LETTER = re.compile(
    r"(?<![Nn]ot )(?:\(([AB])\)|^\W*([AB])[.,:)](?: |$)|(?i:answer is|option):? \W*([AB])\b(?! or))"
)
_DENIALS = ("not", "not entirely", "isn't", "never", "nor", "neither")


class Parsed(NamedTuple):
    """`fallback` marks a reply that did not keep to the format. `answer` is empty if none could be read."""

    answer: str
    fallback: bool


def parse_open(reply: str) -> Parsed:
    """Read the last line that starts with "answer:", or else fall back on the last line that is not empty."""
    lines = answer_lines(reply)
    for at in reversed(range(len(lines))):
        if match := ANSWER_LINE.fullmatch(lines[at]):
            answer = match[1]
            if not answer and at + 1 < len(lines):
                answer = lines[at + 1]
            return Parsed(answer, fallback=False)
    return Parsed(lines[-1] if lines else "", fallback=True)


def parse_choice(reply: str, options: Sequence[str]) -> Parsed:
    """Read which of two options was chosen, and return its text.

    It tries a lone letter, then a leading letter with its option's text, then a mention of one option alone. A
    mention is the option's text, or its letter as in "(B)" or "the answer is B". Only a reply that fits none of the
    three is a fallback.
    """
    return _if_agreed(_option(line, options) for line in _lines_to_read(reply))


def parse_verdict(reply: str) -> Parsed:
    """Read which of True and False is named and not denied. If both are, take the one that the reply starts with."""
    return _if_agreed(_verdict(line) for line in _lines_to_read(reply))


def _lines_to_read(reply: str) -> list[str]:
    """Return the answer line. Without one, return the first and last lines, since explanations come before or after."""
    parsed = parse_open(reply)
    lines = answer_lines(reply)
    if parsed.fallback and lines:
        return [lines[0], lines[-1]]
    return [parsed.answer]


def _if_agreed(readings: Iterable[str | None]) -> Parsed:
    """Return the one answer that the lines give, or a fallback if they give none or disagree."""
    answers = {answer for answer in readings if answer}
    if len(answers) == 1:
        return Parsed(answers.pop(), fallback=False)
    return Parsed("", fallback=True)


def _affirms(line: str, option: str) -> bool:
    """Return whether the line names the option without denying it."""
    denied = any(contains(line, f"{denial} {option}") for denial in _DENIALS)
    return bool(contains(line, option)) and not denied


def _option(line: str, options: Sequence[str]) -> str | None:
    by_letter = dict(zip("ab", options, strict=True))
    if match := _LONE_LETTER.fullmatch(line):
        return by_letter[match[1].lower()]
    for option in options:
        if exact(line, option):
            return option
    if match := _LEADING_LETTER.fullmatch(line):
        lettered = by_letter[match[1].lower()]
        if _affirms(match[2], lettered):
            return lettered
    named = {option for option in options if _affirms(line, option)}
    for groups in _MARKED_LETTER.findall(line):
        named |= {by_letter[letter.lower()] for letter in groups if letter}
    return named.pop() if len(named) == 1 else None


def _verdict(line: str) -> str | None:
    line = re.sub(r"[/-]", " or ", line)  # "True/False" only repeats the question
    named = [verdict for verdict in ("True", "False") if _affirms(line, verdict)]
    words = normalise(line).split()
    if len(named) == 2 and words[1] != "or":
        named = [verdict for verdict in named if verdict.lower() == words[0]]
    return named[0] if len(named) == 1 else None
