"""What a router reads from a prompt in any script: its terms, and measures of its shape.

Saved routers depend on every rule here, so a change needs a new kind of column.
"""

import math
import re
import unicodedata
from typing import NamedTuple

from ..core.scripts import UNSPACED, WORD_MARKS, pieces

#: A run of a script that has no spaces, or a word or number, or any other single character, such as = or $.
_TOKEN = re.compile(rf"([{UNSPACED}]+)|((?:[^\W{UNSPACED}]|[{WORD_MARKS}])+|\S)")
#: The same for ASCII in lower case, where it is quicker.
_ASCII_TOKEN = re.compile(r"[a-z0-9_]+|\S")
_NUMBER = re.compile(r"\d[\d.,]*")
_SYMBOL = re.compile(r"[-+*/=<>^_|\\$%#&@~`{}\[\]()\u00b1\u00d7\u00f7\u2190-\u22ff]")


class Shape(NamedTuple):
    """Measures of a prompt that do not depend on its words. The shares are of its characters."""

    log_characters: float
    log_numbers: float
    digit_share: float
    symbol_share: float


def terms(prompt: str) -> list[str]:
    """Return the prompt's words, numbers and symbols in lower case. Text without spaces gives short pieces.

    >>> terms("Solve x=12, 数学题")
    ['solve', 'x', '=', '12', ',', '数', '学', '题', '数学', '学题']
    """
    if prompt.isascii():
        return _ASCII_TOKEN.findall(prompt.lower())
    found = []
    for unspaced, word in _TOKEN.findall(unicodedata.normalize("NFKC", prompt).casefold()):
        if unspaced:
            found += pieces(unspaced)
        else:
            found.append(word)
    return found


def shape(prompt: str) -> Shape:
    """Return how long the prompt is, and how much of it is numbers, and symbols of mathematics or code."""
    prompt = unicodedata.normalize("NFKC", prompt)
    numbers = _NUMBER.findall(prompt)
    digits = "".join(numbers).replace(".", "").replace(",", "")
    characters = max(len(prompt), 1)
    return Shape(
        log_characters=math.log(characters),
        log_numbers=math.log1p(len(numbers)),
        digit_share=len(digits) / characters,
        symbol_share=len(_SYMBOL.findall(prompt)) / characters,
    )
