"""Finding the number or formula that a reply ends on, whole, and comparing two of them.

Plain numbers are read here, exactly. Anything else goes to `math-verify`, which is loaded on first use.
"""

import os
import re
import threading
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ...core.option_letters import SENTENCE_END

#: A real number, or else the LaTeX of a formula that is not one, such as x^2 + 1.
Value = Fraction | str

_SECONDS_A_FORMULA = 5
_LONGEST_FORMULA = 300
_LARGEST_EXPONENT = 999
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_SUPERSCRIPT = re.compile("[\u2070\u00b9\u00b2\u00b3\u2074-\u2079\u207b]+")
_VULGAR_FRACTION = re.compile("[\u00bc-\u00be\u2150-\u215e]")
_SIGNS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{FRACTION SLASH}": "/", "\N{MULTIPLICATION SIGN}": r"\times "}
    | {"÷": "/", "π": r"\pi ", "√": r"\sqrt", "±": r"\pm ", "≈": "="}
)
#: Other spellings of the same mathematics, in the order that they are replaced.
_RESPELLINGS = [
    (re.compile(pattern, re.ASCII), replacement)
    for pattern, replacement in (
        (r"\\?[$€£¥₹%]|\\[()\[\]!]|\\(?:left|right|displaystyle)\b|\^\{\\circ\}|\^\\circ|°", ""),
        (r"\\(?:text(?:bf|rm)?|math(?:bf|rm)|mbox)\{([^{}]*)\}", r" \1"),
        (r"\\[,;: ]|~|\\q?quad\b", " "),
        (r"\{,\}", ","),
        (r"\\approx\b", "="),
        (r"\\[dt]frac", r"\\frac"),
        (r"[ \t]+", " "),
        (r"(?<![\w.,/])\d{1,3}(?: \d{3})+(?![\d/])", lambda digits: digits[0].replace(" ", "")),
        (r"\\frac(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"\\?(?<![A-Za-z])sqrt ?(?:\(([^()]*)\)|(\d+))", r"\\sqrt{\1\2}"),
        (r"(?<=\d) ?pi\b", r"\\pi"),
        (r"(?<=\d) ?x ?(?=\d)", r"\\times "),
        (r"(?<=\d)\*\*(?=\d)", "^"),
        (r"(?<![\w)])\*\*|\*\*(?![\w(])|`", ""),
        (r"\^(-?\d+)", r"^{\1}"),
    )
]

_DECIMAL = r"(?:\d{1,3}(?:,\d{3}){1,30}(?!\d)(?:\.\d{1,99})?|\d{0,99}\.\d{1,99}|\d{1,99})(?:[eE][-+]?\d\d?\b)?"
_PLAIN = re.compile(
    rf"(?P<sign>[-+]?)(?:(?P<decimal>{_DECIMAL})(?: ?(?P<scale>{'|'.join(_SCALES)}))?"
    r"|(?:(?P<whole>\d{1,99})(?: | ?(?=\\)))?(?:(?P<ratio>\d{1,99}/\d{1,99})|\\frac\{(?P<top>-?\d{1,99})\}"
    r"\{(?P<bottom>\d{1,99})\}))",
    re.ASCII,
)
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"
_BRACKETS = r"\((?:[-+*/^{}\d ,.xyz]|\\[a-z]+)++\)"
_COMMAND = (
    rf"\\(?:(?!boxed|begin|end)[a-z]+(?:\[\d\])?(?:{_GROUP})+|pi(?![a-z])|infty"
    rf"|(?:log|ln|sin|cos|tan)(?:_\d|_{_GROUP})? ?(?:{_DECIMAL})?)"
)
_POWER = rf"(?:\^(?:{_GROUP}|{_BRACKETS}|[a-z]))*"
#: A letter straight after a number is a variable, unless it is a common unit such as the m of 5m.
_COEFFICIENT_OF = r"[a-fijknp-rt-z](?![A-Za-z])"
_TERM = (
    rf"(?:\d+ \d+/\d+|{_DECIMAL}(?: ?(?:{'|'.join(_SCALES)})\b)?|{_COMMAND}|{_BRACKETS}|[nxyz](?![A-Za-z])){_POWER}"
    rf"(?:(?:[ .]?{_COMMAND}|{_BRACKETS}|{_COEFFICIENT_OF}){_POWER})*+"
)
_OPERATOR = r"(?: ?(?:[-+*/]|\\(?:times|cdot|div|pm)) ?-?|[:,](?=\d))"
_EXPRESSION = re.compile(
    rf"(?<![A-Za-z\d^])(?<![\w}}]_)(?<![\^_]\{{)(?<!\^\{{-)(?!(?<=[A-Za-z.])\.)(?:(?<!\))-|\\pm ?)?"
    rf"{_TERM}(?:{_OPERATOR}{_TERM})*+",
    re.ASCII,
)
_QUANTITY = re.compile(r"[0-9\\]")
#: "####" is also a heading in Markdown, so before words it marks an answer only on the last line.
_ANSWER_MARK = re.compile(rf"\\boxed ?(?P<box>{_GROUP})|####(?=[^A-Za-z\n]*\n|[^\n]*\Z)|(?i:answer)(?: is\b|[ *_]*:)")
_FILLER = re.compile(r"[\s:*_]*")
_EQUALS = re.compile(r"[A-Za-z ]{0,20}= ?")
_ALTERNATIVE = re.compile(r"[ *]*,? or [ *]*(?:maybe |perhaps )?")
#: What rules out the number after it. "At least 4" and "no more than 4" may well be the answer 4.
_STRICT_BOUND = re.compile(
    r"(?:(?<!\bno )(?<!\bnot )\b(?:less|fewer|smaller|lower|more|greater|larger|higher) than|"
    r"(?<![\w<>=/-])[<>])[ *]*\Z",
    re.IGNORECASE,
)
_PROSE = re.compile(r"(?<![\\A-Za-z{])[A-Za-z]{3}|[^\x00-\x7f]|[\n#]|^(?:[A-Z][a-z][ ,.']|I[ '])")
#: What may stand around one expression and leave it the whole answer: a name for it, and units.
_LABEL = re.compile(r"[\s*]*(?:[^,<>]*= ?|(?:[A-Za-z]+:? )*)")
_UNITS = re.compile(r"(?:[A-Za-z\s.*/]|(?<=[A-Za-z])\^\{-?\d\})*")
#: Towers of powers, and huge powers and factorials, which can take hours where no time limit can be set.
_EXPLOSIVE = re.compile(r"\^[{(][^})]*[\^!]|\^\{[^}]*\}\^|\^\{-?\d{5}|\d{5}!|!\)?!")


def final_number(text: str) -> Value | None:
    r"""Return the value that the text gives as its answer, or else its last. With none, or a choice of two, it is None.

    >>> float(final_number("3 boxes of 400 make $1,200.50."))
    1200.5
    >>> final_number(r"So it is \boxed{2\frac{1}{2}} hours, as step 3 shows.")
    Fraction(5, 2)
    """
    plain = _respelled(text)
    if _QUANTITY.search(plain) and not _PROSE.search(plain) and "\\boxed" not in plain:
        return _whole_value(plain.removesuffix("!"))
    found = _expressions(plain)
    marks = list(_ANSWER_MARK.finditer(plain))
    loosely_marked = None
    for mark in reversed(marks):
        if mark["box"]:
            return _whole_value(mark["box"][1:-1])
        first = next((at for at, each in enumerate(found) if each.start() >= mark.end()), None)
        if first is not None and _FILLER.fullmatch(plain, mark.end(), found[first].start()):
            return _settled_value(found, first)
        if mark is marks[-1]:
            loosely_marked = first
    if not found:
        return None
    if loosely_marked is None:
        return _settled_value(found, len(found) - 1)
    # Of the two numbers in "Answer: after 5 days there are 18", either might be meant.
    first_found = found[loosely_marked]
    rest = SENTENCE_END.split(plain[first_found.end() :], maxsplit=1)[0]
    is_unclear = "=" not in rest and not all(
        _restates(_value(each[0]), _value(first_found[0])) for each in _expressions(rest)
    )
    return None if is_unclear else _settled_value(found, loosely_marked)


def is_number(text: str) -> bool:
    """Return whether the text is one plain number, or a worked answer that ends on "####" and one."""
    return _PLAIN.fullmatch(_respelled(text.rpartition("####")[2])) is not None


def is_formula(text: str) -> bool:
    """Return whether the text is nothing but mathematics. A date such as 2020-01-05 passes too."""
    plain = _respelled(text)
    return _QUANTITY.search(plain) is not None and _PROSE.search(plain) is None


def same_value(said: Value, wanted: Value) -> bool:
    """Return whether two formulas are equivalent, or two numbers agree: whole ones exactly, others to a millionth."""
    if isinstance(said, Fraction) and isinstance(wanted, Fraction):
        are_whole = said.denominator == wanted.denominator == 1
        return said == wanted or (not are_whole and abs(said - wanted) <= abs(wanted) / 10**6)
    if isinstance(said, Fraction) or isinstance(wanted, Fraction):
        return False
    if said.replace(" ", "") == wanted.replace(" ", ""):
        return True
    from math_verify import verify  # type: ignore[import-untyped]

    return bool(verify(_parsed(wanted), _parsed(said), timeout_seconds=_time_limit()))


def _respelled(text: str) -> str:
    # Unicode's normal form alone would run a power or a fraction into the digits before it.
    text = _VULGAR_FRACTION.sub(r" \g<0>", _SUPERSCRIPT.sub(r"^{\g<0>}", text))
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text.strip()


def _expressions(plain: str) -> list[re.Match[str]]:
    return [each for each in _EXPRESSION.finditer(plain) if _QUANTITY.search(each[0])]


def _settled_value(found: list[re.Match[str]], at: int) -> Value | None:
    """Return the value of the expression at `at`, or of what it equals, unless it is a bound or one of two."""
    start = found[at].start()
    if _STRICT_BOUND.search(found[at].string, max(start - 20, 0), start):
        return None

    def joins(link: re.Pattern[str], left: int) -> bool:
        if not 0 <= left < len(found) - 1:
            return False
        return link.fullmatch(found[left].string, found[left].end(), found[left + 1].start()) is not None

    while joins(_EQUALS, at):
        at += 1
    value = _value(found[at][0])
    others = [_value(found[other][0]) for other in (at - 1, at + 1) if joins(_ALTERNATIVE, min(at, other))]
    return value if all(_restates(other, value) for other in others) else None


def _restates(one: Value, other: Value) -> bool:
    """Return whether two values are the same but for rounding or a percentage, as in "1/3, or 33.3%"."""
    if isinstance(one, str) or isinstance(other, str):
        return same_value(one, other)
    small, large = sorted((one, other), key=abs)
    if small.denominator == large.denominator == 1:
        return small == large
    return any(abs(small * scale - large) <= abs(large) / 50 for scale in (1, 100))


def _whole_value(formula: str) -> Value | None:
    """Return the value of a text that is all answer, such as what a box holds."""
    if found := _expressions(formula):
        last = found[-1]
        if _LABEL.fullmatch(formula, 0, last.start()) and _UNITS.fullmatch(formula, last.end()):
            return _settled_value(found, len(found) - 1)
    return _value(formula.strip().removesuffix(".")) if formula.strip() else None


@lru_cache(maxsize=4096)
def _value(expression: str) -> Value:
    plain = _PLAIN.fullmatch(expression)
    if plain is None:
        real = _real_value(expression)
        return expression if real is None else real
    try:
        if plain["decimal"]:
            size = Fraction(plain["decimal"].replace(",", "")) * _SCALES.get(plain["scale"], 1)
        else:
            size = int(plain["whole"] or 0) + Fraction(plain["ratio"] or f"{plain['top']}/{plain['bottom']}")
    except ZeroDivisionError:
        return expression
    return -size if plain["sign"] == "-" else size


def _real_value(formula: str) -> Fraction | None:
    """Return the formula's value to 30 digits, if it is a real number. `verify` would call all tiny numbers equal."""
    from math_verify.errors import TimeoutException  # type: ignore[import-untyped]
    from math_verify.utils import timeout  # type: ignore[import-untyped]

    parsed = _parsed(formula)
    if not parsed or not getattr(parsed[0], "is_number", False):
        return None
    try:
        digits = str(timeout(_time_limit())(parsed[0].evalf)(30))
        return Fraction(digits) if abs(int(digits.partition("e")[2] or 0)) <= _LARGEST_EXPONENT else None
    except (TimeoutException, ArithmeticError, TypeError, ValueError):
        return None


@lru_cache(maxsize=4096)
def _parsed(formula: str) -> list[Any]:
    """Return SymPy's form of the whole formula, in a list that is empty if it cannot be read."""
    if len(formula) > _LONGEST_FORMULA or ":" in formula or _EXPLOSIVE.search(formula):  # 3:30 is no ratio
        return []
    from math_verify import LatexExtractionConfig, parse

    return list(
        parse(
            f"\\boxed{{{formula}}}",
            [LatexExtractionConfig()],
            fallback_mode="no_fallback",
            extraction_mode="first_match",
            parsing_timeout=_time_limit() or 0,
        )
    )


def _time_limit() -> int | None:
    """Return the seconds allowed. `math-verify` keeps time by a signal, which only Unix's main thread can receive."""
    return _SECONDS_A_FORMULA if os.name == "posix" and threading.current_thread() is threading.main_thread() else None
