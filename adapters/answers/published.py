"""The published exact match and F1, which replications use, and reading a cell of reference answers."""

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

from ...core.cells import to_label

_ARTICLES = ("a", "an", "the")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_BRACKETED = re.compile(r"""\[.*\]|\{.*\}|\(['"].*\)""", re.DOTALL)
#: All that a printed list or array of texts holds besides the quoted texts.
_LIST_PUNCTUATION = re.compile(r"(?:[\s,\[\]()]|np\.str_)*+")
#: How a printed list begins, as against an answer that happens to stand in brackets.
_LIST_START = re.compile(r"\W['\"\[{]|.array\(")


def normalise(text: str) -> str:
    """Return the text without case, punctuation, articles or extra spaces.

    Punctuation is deleted, so U.S. is us. A text of nothing but articles keeps them, since A may be an answer.
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    kept = "".join(c for c in folded if c not in string.punctuation and not unicodedata.category(c).startswith("P"))
    words = kept.split()
    without_articles = [word for word in words if word not in _ARTICLES]
    return " ".join(without_articles or words)


def exact(answer: str, gold: str) -> float:
    """Return 1 if the two are the same once normalised, and are not empty. Otherwise return 0."""
    wanted = normalise(gold)
    return 1.0 if wanted and normalise(answer) == wanted else 0.0


def contains(answer: str, gold: str) -> float:
    """Return 1 if the gold answer appears in the answer as whole words, and otherwise 0."""
    wanted = normalise(gold)
    return 1.0 if wanted and f" {wanted} " in f" {normalise(answer)} " else 0.0


def token_f1(answer: str, gold: str) -> float:
    """Return the harmonic mean of the precision and the recall of the answer's words."""
    said = Counter(normalise(answer).split())
    wanted = Counter(normalise(gold).split())
    shared = (said & wanted).total()
    if shared == 0:
        return 0.0
    return 2 * shared / (said.total() + wanted.total())


METRICS: dict[str, Callable[[str, str], float]] = {"match": exact, "contains": contains, "f1": token_f1}


def references(cell: str) -> list[str]:
    """Return the answers in a cell of JSON, a printed Python or NumPy list, or text with | between answers.

    A list that cannot be read gives none.
    """
    if _BRACKETED.fullmatch(cell):
        with suppress(ValueError, RecursionError):
            return _answers_in(json.loads(cell))
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return _answers_in(python_literal(cell))
        if _LIST_START.match(cell):
            return []
    return [to_label(part) for part in cell.split("|")]


def python_literal(cell: str) -> Any:
    """Return the value that Python or NumPy printed as `cell`. It is parsed, and never run."""
    with warnings.catch_warnings(action="ignore"):
        if _LIST_PUNCTUATION.fullmatch(_QUOTED.sub("", cell)):
            # NumPy prints no commas, and Python would run neighbouring texts together. So each is read alone.
            return [ast.literal_eval(quoted) for quoted in _QUOTED.findall(cell)]
        return ast.literal_eval(cell)


def _answers_in(value: Any) -> list[str]:
    """Return the answers at any depth of `value`. Of an object, as in SQuAD, only its `text` is an answer."""
    if value is None:
        return []
    if isinstance(value, dict):
        return _answers_in(value.get("text"))
    if isinstance(value, list | tuple | set):
        return [answer for part in value for answer in _answers_in(part)]
    return [to_label(value)]
