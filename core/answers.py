"""A reply's short answer, and when two agree. Tables and served replies share this, so a plan reads both alike."""

import re
import unicodedata
from collections.abc import Callable

from .completions import without_thinking
from .option_letters import chosen_option

#: "Answer: Oslo", also under Markdown marks or as "Final answer:".
ANSWER_LINE = re.compile(r"[\s*_#>`-]*(?:(?:final )?answer[\s*_]*:[\s*_]*)+(.*)", re.IGNORECASE)
_BOXED = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]*\})*)\}")
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:/\d+)?")
_TRAILING_ZEROS = re.compile(r"(-?\d+)(?:\.0+|(\.\d*[1-9])0+)")


def answer_key(text: str) -> str:
    """Return what two answers must share to agree. An empty one agrees with nothing.

    >>> answer_key(" Oslo. "), answer_key("3.0"), answer_key("0.50")
    ('oslo', '3', '0.5')
    """
    plain = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".").strip()
    number = _TRAILING_ZEROS.fullmatch(plain)
    return plain if number is None else number[1] + (number[2] or "")


def answer_lines(reply: str) -> list[str]:
    """Return the lines that are not empty, after any reasoning."""
    return [line.strip() for line in without_thinking(reply).splitlines() if line.strip()]


def final_answer(reply: str) -> str:
    """Return what follows a reply's last "Answer:", on that line or else below it. Without one, return all of it."""
    lines = answer_lines(reply)
    for at in reversed(range(len(lines))):
        if match := ANSWER_LINE.fullmatch(lines[at]):
            return match[1] or "\n".join(lines[at + 1 :])
    return reply


def last_number(reply: str) -> str | None:
    r"""Return the formula that a reply boxes, or else the last number of its final answer, as it is written.

    >>> last_number("3 boxes make $1,200.50."), last_number(r"So \boxed{\frac{1}{ 2}}, by step 3."), last_number("No")
    ('1200.50', '\\frac{1}{2}', None)
    """
    if boxed := _BOXED.findall(reply):
        return "".join(boxed[-1].split()).replace(",", "")
    numbers = _NUMBER.findall(final_answer(reply))
    return numbers[-1].replace(",", "") if numbers else None


#: The ways to find a short answer. `collect` calls its column after the one it used, and so a router knows it too.
SHORT_ANSWERS: dict[str, Callable[[str], str | None]] = {
    each.__name__: each for each in (final_answer, chosen_option, last_number)
}
