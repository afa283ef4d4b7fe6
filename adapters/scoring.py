"""Scoring an answer's text against reference answers."""

import ast
import json
import re
import string
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")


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


def references(cell: str) -> list[str]:
    """From a JSON list, a printed Python or NumPy list, or answers with | between them."""
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, RecursionError):
            return [str(each) for each in json.loads(cell, parse_float=str) if each is not None]
        # Each text is read alone: NumPy prints no commas, and Python would run its neighbours together.
        if re.fullmatch(r"[\s,]*", _QUOTED.sub("", cell[1:-1])):
            with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
                return [ast.literal_eval(each) for each in _QUOTED.findall(cell)]
    return [part for part in cell.split("|") if part.strip()]
