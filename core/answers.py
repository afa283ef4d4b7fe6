"""When two short answers agree. Tables and served replies share this, so that a plan reads both alike."""

import re
import unicodedata

_TRAILING_ZEROS = re.compile(r"(-?\d+)(?:\.0+|(\.\d*[1-9])0+)")


def answer_key(text: str) -> str:
    """Return what two answers must share to agree. An empty one agrees with nothing.

    >>> answer_key(" Oslo. "), answer_key("3.0"), answer_key("0.50")
    ('oslo', '3', '0.5')
    """
    plain = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".").strip()
    number = _TRAILING_ZEROS.fullmatch(plain)
    return plain if number is None else number[1] + (number[2] or "")
