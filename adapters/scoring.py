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
from typing import Any

from ..core.cells import to_label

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


def _texts(value: Any) -> list[str]:
    """Of an object, as in SQuAD, only its `text` is an answer."""
    if isinstance(value, list | tuple | set):
        return [text for each in value for text in _texts(each)]
    return _texts(value.get("text")) if isinstance(value, dict) else [] if value is None else [to_label(value)]


def references(cell: str) -> list[str]:
    """From JSON, a printed Python or NumPy list, or answers with | between them. None of an unreadable list."""
    if cell[:1] + cell[-1:] in ("[]", "{}") or re.fullmatch(r"\(['\"].*\)", cell, re.DOTALL):
        with suppress(ValueError, RecursionError):
            return _texts(json.loads(cell))
        with (
            suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            # NumPy prints no commas, and Python would run neighbouring texts together. So each is read alone.
            if re.fullmatch(r"(?:[\s,\[\]()]|np\.str_)*+", _QUOTED.sub("", cell)):
                return _texts([ast.literal_eval(each) for each in _QUOTED.findall(cell)])
            return _texts(ast.literal_eval(cell))
        if re.match(r"\W['\"\[{]|.array\(", cell):
            return []
    return [to_label(part) for part in cell.split("|")]
