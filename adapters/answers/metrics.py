"""Scoring users' answers in any script, with their signs, decimals and option letters kept.

Replications use the published metrics of `published.py`, which these agree with on plain English words.
"""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise

from ...core.answers import answer_key, final_answer
from ...core.completions import without_thinking
from ...core.option_letters import chosen_option, options_named
from ...core.option_letters import option_letter as option_letter
from ...core.scripts import UNSPACED, UNSPACED_LETTERS
from .mathematics import final_number as final_number
from .mathematics import is_formula, same_value
from .mathematics import is_number as is_number

_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED_LETTERS}]")
#: The marks that are part of a number: a bound, a sign, a point, a slash, or a comma that does not separate thousands.
_NUMBER_MARK = re.compile(
    r"(?<![\w<>=-])[<>](?=[=$€£ -]*\d)|"
    r"(?<![\w)%-])-(?=[$€£]?\.?\d)|(?<![^\W\d])(?<!\.)\.(?=\d)|(?<=\d)/(?=\d)|(?<=\d),(?!\d{3}\b)(?=\d)"
)
_DECIMAL = re.compile(r"(-?)(\d*)\.(\d+?)0*")
#: "The", "an", and an "a" that stands before a word. The "a" of "vitamin a" is no article.
_ARTICLE = re.compile(r"(?<![\w.'-])(the|an)(?![\w'-])|(?<![\w.'-])a(?=\s+[\"'(]?\w)")
#: What announces an answer in running text.
_DECLARATION = re.compile(r"\banswer(?: is\b|[ *_]*:)[\s:]*|\bI(?: would|'d| will|'ll) (?:say|go with) ", re.IGNORECASE)
_BOXED = re.compile(r"\\boxed\{(?:\\text\{)?([^{}]*)\}")
#: A full stop ends no sentence after an initial, or after a short title such as St. or Dr.
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:St|Dr|Mr|Ms|Mt|Jr|vs))(?<!\bMrs)[.!][*\"]*\s+|\n|。")
#: A line with no full stop, and then a line of a few words, are a list of candidates.
_LIST = re.compile(r"[^\n]*[^.!\s] *\n[^\w\n]*\w+(?:\.? \w+){0,2}[^\w\n]*(?:\n|\Z)")
_ASIDE = re.compile(
    r",? (?:because|since)\b|, (?:which|who|where|as|not)\b| \(| [-\u2013\u2014] |(?:(?<=yes)|(?<=\bno)),", re.I
)
_COPULA = re.compile(r"\b(?:is|was|are|were)(?: (?:in|on|at|called|named|(?:\w+ )?by))?\b|(?<=\bit)['\u2019]s\b", re.I)
_DOUBT = re.compile(
    r"\?|\b(?:or|not|never|either|neither|nor|maybe|perhaps|possibly|could|might|wrong|incorrect)\b|n't", re.I
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:actually|wait|instead|correction|alternatively|maybe|perhaps|might|could)\b|(?:^|[(.] ?)or\b", re.I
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
    return [_plain_decimal(word) for word in re.sub(r"(?<=[<>]) +", "", kept).split()]


def _is_mark(character: str) -> bool:
    return character in string.punctuation or unicodedata.category(character).startswith("P")


def _plain_decimal(word: str) -> str:
    """Return .50 as 0.5 and 2.0 as 2, and any other word as it is."""
    decimal = _DECIMAL.fullmatch(word)
    if decimal is None:
        return word
    sign, whole, fraction = decimal.groups()
    return f"{sign}{whole or 0}.{fraction}".removesuffix(".0")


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


def declared_answer(answer: str) -> str:
    """Return what the answer boxes, or what follows its last words such as "the answer is", or else all of it."""
    if boxed := _BOXED.findall(answer):
        return str(boxed[-1])
    return str(_DECLARATION.split(answer)[-1]).strip()


def stated(answer: str, gold: str) -> float:
    """Return 1 if the gold answer is the one thing that the answer states, and otherwise 0.

    Only one sentence counts, the declared answer or else the first, so naming more candidates earns nothing.

    >>> [stated(answer, "Oslo") for answer in ("The capital is Oslo.", "It is Oslo or Bergen.", "It is not Oslo.")]
    [1.0, 0.0, 0.0]
    """
    if option_letter(gold):
        return choice(answer, gold)
    declared = declared_answer(answer)
    if exact(answer, gold) or exact(declared, gold):
        return 1.0
    sentence = _SENTENCE_END.split(declared, maxsplit=1)[0]
    claim = sentence if exact(sentence, gold) else _ASIDE.split(sentence, maxsplit=1)[0]
    is_doubted = len(_DOUBT.findall(claim)) > len(_DOUBT.findall(gold))
    if is_doubted or _LIST.match(declared) or _SECOND_THOUGHT.search(declared, len(claim)):
        return 0.0
    parts = [claim]
    if copula := _COPULA.search(claim):
        parts += [claim[: copula.start()], claim[copula.end() :]]
    return max(exact(part, gold) for part in parts)


def choice(answer: str, gold: str) -> float:
    """Return 1 if the answer settles on the option whose letter is `gold`, and otherwise 0."""
    letter = option_letter(gold)
    return 1.0 if letter is not None and chosen_option(answer) == letter else 0.0


def number(answer: str, gold: str) -> float:
    """Return 1 if the two end on the same number, or on equivalent formulas, and otherwise 0."""
    said = final_number(answer)
    wanted = final_number(gold)
    return 1.0 if said is not None and wanted is not None and same_value(said, wanted) else 0.0


METRICS: dict[str, Callable[[str, str], float]] = {
    "match": exact,
    "contains": contains,
    "f1": token_f1,
    "choice": choice,
    "number": number,
    "stated": stated,
}


def answer_in(reply: str, metric: str) -> str:
    """Return the part of a reply that the metric reads. `choice` and `number` find the answer for themselves."""
    text = without_thinking(reply)
    return text if metric in ("choice", "number") else final_answer(text)


def score_reply(reply: str, rights: Iterable[str], metric: str) -> float:
    """Return a reply's best score over its right answers. Every command scores text through this function."""
    answer = answer_in(reply, metric)
    return max(METRICS[metric](answer, answer_in(right, metric)) for right in rights)


def agreement(reply: str, other: str, metric: str | None) -> float:
    """Return how far a reply agrees with an `other`: by the metric, or with none, by being the same short answer.

    >>> agreement("oslo.", "Oslo", None), agreement("I pick B.", "The answer is (B)", "choice")
    (1.0, 1.0)
    """
    if metric is None:
        key = answer_key(without_thinking(other))
        return float(bool(key) and answer_key(without_thinking(reply)) == key)
    right = answer_in(other, metric)
    if metric in ("choice", "stated", "contains"):  # these take a right answer, and not a whole reply
        right = (chosen_option if metric == "choice" else declared_answer)(right) or ""
    return score_reply(reply, [right], metric) if right.strip() else 0.0


def suitable_metric(rights: Sequence[str]) -> str:
    """Return the metric for right answers of this kind. None of them gives a reply more chances for being longer."""
    if all(map(option_letter, rights)):
        return "choice"
    others = [right for right in rights if not is_number(right)]
    is_mathematics = all(map(is_formula, others)) and any("\\" in right or "^" in right for right in others)
    return "number" if is_mathematics or not others else "stated"
