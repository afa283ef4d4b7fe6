"""From a reader's reply to its answer and its scores."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

_ANSWER_LINE = re.compile(r"[\s*_#>`-]*(?:(?:final )?answer[\s*_]*:[\s*_]*)+(.*)", re.IGNORECASE)
_LONE_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W*", re.IGNORECASE)
_LEADING_LETTER = re.compile(r"\W*(?:option\s+)?([ab])\W+(.+)", re.IGNORECASE)
_NEGATION = re.compile(r"\b(not|never|neither|cannot)\b|n't\b", re.IGNORECASE)


class Parsed(NamedTuple):
    """`fallback` marks a reply that did not keep to the format. `answer` is empty if none could be read."""

    answer: str
    fallback: bool


def normalise(text: str) -> str:
    """Without case, punctuation, articles or extra spaces. Punctuation is deleted, so U.S. is us."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    kept = "".join(c for c in folded if c not in string.punctuation and not unicodedata.category(c).startswith("P"))
    words = kept.split()
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words)


def exact(answer: str, gold: str) -> float:
    return float(normalise(answer) == normalise(gold) != "")


def contains(answer: str, gold: str) -> float:
    """Whether the gold answer appears, as whole words."""
    return float(bool(wanted := normalise(gold)) and f" {wanted} " in f" {normalise(answer)} ")


def token_f1(answer: str, gold: str) -> float:
    said, wanted = Counter(normalise(answer).split()), Counter(normalise(gold).split())
    return 2 * (said & wanted).total() / max(said.total() + wanted.total(), 1)


METRICS: dict[str, Callable[[str, str], float]] = {"match": exact, "contains": contains, "f1": token_f1}


def parse_open(reply: str) -> Parsed:
    """The last line that starts with "answer:", or else the last line that is not empty."""
    lines = [line.strip() for line in reply.rpartition("</think>")[2].splitlines() if line.strip()]
    for at in reversed(range(len(lines))):
        if match := _ANSWER_LINE.fullmatch(lines[at]):
            return Parsed(match[1] or "".join(lines[at + 1 : at + 2]), False)
    return Parsed(lines[-1] if lines else "", True)


def parse_choice(reply: str, options: Sequence[str]) -> Parsed:
    """A lone letter, then a leading letter with its option's text, then a mention of one option alone.

    The answer is the chosen option's text. Only a reply that fits none of the three is a fallback.
    """
    said = parse_open(reply).answer
    if match := _LONE_LETTER.fullmatch(said):
        return Parsed(options["ab".index(match[1].lower())], False)
    if (match := _LEADING_LETTER.fullmatch(said)) and contains(match[2], own := options["ab".index(match[1].lower())]):
        return Parsed(own, False)
    named = [option for option in options if contains(said, option)]
    if len(named) == 2:  # one option may be a part of the other
        named = [option for option in options if exact(said, option)]
    return Parsed(named[0], False) if len(named) == 1 else Parsed("", True)


def parse_verdict(reply: str) -> Parsed:
    """True or False as the first word, or else the only one of the two that is mentioned, and not negated."""
    said = parse_open(reply).answer
    words = re.findall(r"\w+", said.lower())
    named = {"true", "false"}.intersection(words)
    if len(named) == 1 and (words[0] in named or not _NEGATION.search(said)):
        return Parsed(named.pop().title(), False)
    if len(named) == 2 and words[0] in named and words[1] != "or":
        return Parsed(words[0].title(), False)
    return Parsed("", True)
