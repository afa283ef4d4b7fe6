"""Scoring users' answers in any script, with their signs, decimals and option letters kept.

Replications use the published metrics of `scoring.py`, which these agree with on plain English words.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from itertools import groupby, pairwise

from ...core.scripts import UNSPACED, UNSPACED_LETTERS

_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED_LETTERS}]")
#: The marks that are part of a number: a sign, a point, a slash, or a comma that does not separate thousands.
_NUMBER_MARK = re.compile(
    r"(?<![\w)%-])-(?=[$€£]?\.?\d)|(?<![^\W\d])(?<!\.)\.(?=\d)|(?<=\d)/(?=\d)|(?<=\d),(?!\d{3}\b)(?=\d)"
)
_DECIMAL = re.compile(r"(-?)(\d*)\.(\d+?)0*")
#: "The", "an", and an "a" that stands before a word. The "a" of "vitamin a" is no article.
_ARTICLE = re.compile(r"(?<![\w.'-])(the|an)(?![\w'-])|(?<![\w.'-])a(?=\s+[\"'(]?\w)")
_OPTION = re.compile(r"\W*([A-Za-z])\W*")
_LONE_LETTER = re.compile(r"(?<![A-Za-z0-9'\u2019])(?<![A-Za-z]\.)[A-Za-z](?![A-Za-z0-9'\u2019]|\.[A-Za-z]\b)")
#: After "A" or "I", a word shows it to be an article or a pronoun, unless it is one of these.
_AS_A_WORD = re.compile(r" +(?!(is|was|seems|and|or|because|since|as)\b)[a-z]")
_SENTENCE_START = re.compile(r"(^|[.!?\n])[\s\"'*]*$")
#: "The answer is B", "Answer: (b)" or a boxed letter. A capital that starts a phrase, or one of two, is not that.
_DECLARED_OPTION = re.compile(
    r"(?:(?i:answer)(?i: is)?[\s:*]+(?i:option )?|\\boxed\{)(\([A-Za-z]\)|[A-Z](?![\w']| (?!because|since)[a-z]))"
)
_LEADING_OPTION = re.compile(r"\W*([A-Z])(?:[.):](?=\s|$|\*)|\**\s+[(\-\u2013\u2014])")
_ANSWER_MARK = re.compile(r"####|\\boxed\{|(?i:answer)(?: is|\W*:)")
#: The "1 + 1 =" of "1 + 1 = 2".
_WORKING = re.compile(r"^(?:[^A-Za-z\n]|x|\\times|\\cdot|\\div)*=")
_LATEX_FRACTION = re.compile(r"\\d?frac\{(\d+)\}\{(\d+)\}")
_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?[$€£]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d{0,99}\.?\d{1,99})(?:e[-+]?\d\d?\b|/[1-9]\d{0,20})?",
    re.ASCII,
)


def words(text: str) -> list[str]:
    """Return the text's words without case, articles or punctuation. Text without spaces gives single characters.

    >>> words("The U.S. fell -1.50%, or 1,000. 北京")
    ['us', 'fell', '-1.5', 'or', '1000', '北', '京']
    """
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    spaced = _UNSPACED_CHARACTER.sub(r" \1 ", folded)
    return _without_punctuation(_ARTICLE.sub(" ", spaced)) or _without_punctuation(spaced)


def _without_punctuation(text: str) -> list[str]:
    in_numbers = {mark.start() for mark in _NUMBER_MARK.finditer(text)}
    kept = "".join(character for at, character in enumerate(text) if at in in_numbers or not _is_mark(character))
    return [_plain_decimal(word) for word in kept.split()]


def _is_mark(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def _plain_decimal(word: str) -> str:
    """Return .50 as 0.5 and 2.0 as 2, and any other word as it is."""
    decimal = _DECIMAL.fullmatch(word)
    if decimal is None:
        return word
    sign, whole, fraction = decimal.groups()
    return f"{sign}{whole or 0}.{fraction}".removesuffix(".0")


def option_letter(text: str) -> str | None:
    """Return the letter in upper case, if the text is nothing but an option such as A, b or (C)."""
    option = _OPTION.fullmatch(unicodedata.normalize("NFKC", text))
    return None if option is None else option[1].upper()


def options_named(answer: str) -> set[str]:
    """Return the letters that stand alone in the answer, other than the article "a" and the pronoun "I".

    >>> sorted(options_named("A good guess, I think, is (b) or C."))
    ['B', 'C']
    """
    text = unicodedata.normalize("NFKC", answer)
    named = set()
    for letter in _LONE_LETTER.finditer(text):
        starts_sentence = _SENTENCE_START.search(text[max(letter.start() - 8, 0) : letter.start()]) is not None
        may_be_word = letter[0] in "aiI" or (letter[0] == "A" and starts_sentence)
        if not (may_be_word and _AS_A_WORD.match(text[letter.end() : letter.end() + 20].lower())):
            named.add(letter[0].upper())
    return named


def exact(answer: str, gold: str) -> float:
    """Return 1 if the two have the same words, and any at all. Otherwise return 0."""
    wanted = words(gold)
    return 1.0 if wanted and words(answer) == wanted else 0.0


def contains(answer: str, gold: str) -> float:
    """Return 1 if the gold answer appears in the answer as whole words, and otherwise 0."""
    if letter := option_letter(gold):
        return 1.0 if letter in options_named(answer) else 0.0
    wanted = " ".join(words(gold))
    return 1.0 if wanted and f" {wanted} " in f" {' '.join(words(answer))} " else 0.0


def token_f1(answer: str, gold: str) -> float:
    """Return the harmonic mean of the precision and the recall of the answer's words."""
    said = _counted(words(answer))
    wanted = _counted(words(gold))
    if letter := option_letter(gold):  # it counts only where it names the option, and there it is never an article
        said[letter.lower()] = 1 if letter in options_named(answer) else 0
    shared = (said & wanted).total()
    if shared == 0:
        return 0.0
    return 2 * shared / (said.total() + wanted.total())


def _counted(found: list[str]) -> Counter[str]:
    """Count the words. Letters of scripts such as Thai count in pairs, since any two texts share single ones."""
    counts: Counter[str] = Counter()
    for are_letters, members in groupby(found, key=lambda word: _UNSPACED_LETTER.match(word) is not None):
        run = list(members)
        counts.update(map("".join, pairwise(run)) if are_letters and len(run) > 1 else run)
    return counts


def chosen_option(answer: str) -> str | None:
    """Return the letter that the answer settles on: the last one that it declares, or else the only one that it names.

    >>> chosen_option("A is tempting, and so is (C). The answer is **B**.")
    'B'
    """
    if declared := _DECLARED_OPTION.findall(unicodedata.normalize("NFKC", answer)):
        return str(declared[-1]).strip("()").upper()
    if leading := _LEADING_OPTION.match(answer):
        return leading[1]
    named = options_named(answer)
    return named.pop() if len(named) == 1 else None


def choice(answer: str, gold: str) -> float:
    """Return 1 if the answer settles on the option whose letter is `gold`, and otherwise 0."""
    letter = option_letter(gold)
    return 1.0 if letter is not None and chosen_option(answer) == letter else 0.0


def final_number(text: str) -> Fraction | None:
    """Return the first number after the last mark of an answer, or else the last number, or None if there is none.

    >>> float(final_number("3 boxes of 400 make $1,200.50."))
    1200.5
    """
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").replace("\N{FRACTION SLASH}", "/")
    plain = _LATEX_FRACTION.sub(r"\1/\2", plain.replace("{,}", ","))
    *before, after_mark = _ANSWER_MARK.split(plain)
    marked = _NUMBER.findall(_WORKING.sub("", after_mark)) if before else []
    found = marked[:1] or _NUMBER.findall(plain)[-1:]
    if not found:
        return None
    top, _, bottom = re.sub(r"[,$€£]", "", found[0]).partition("/")
    return Fraction(top) / Fraction(bottom or 1)


def is_number(text: str) -> bool:
    """Return whether the text is one number, or a worked answer that ends on "####" and one."""
    return _NUMBER.fullmatch(text.rpartition("####")[2].strip().removesuffix("%")) is not None


def number(answer: str, gold: str) -> float:
    """Return 1 if the two end on the same number, to within a millionth of it, and otherwise 0."""
    said = final_number(answer)
    wanted = final_number(gold)
    if said is None or wanted is None:
        return 0.0
    return 1.0 if abs(said - wanted) <= abs(wanted) / 10**6 else 0.0


METRICS: dict[str, Callable[[str, str], float]] = {
    "match": exact,
    "contains": contains,
    "f1": token_f1,
    "choice": choice,
    "number": number,
}
