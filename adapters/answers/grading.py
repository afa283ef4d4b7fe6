"""Turning a column of text answers into rewards, against a column of right answers."""

import re
from collections.abc import Collection

import numpy as np

from ...core.arrays import Floats
from ...core.notes import Notes
from ...core.option_letters import chosen_option, option_letter, options_named
from ...core.values import to_labels
from ..tables.table import Column
from .mathematics import final_number, is_number
from .metrics import answer_in, contains, declared_answer, exact, score_reply, stated, words
from .published import references

#: A metric is called unsuited when it misreads more than this share of the answers.
_MISREAD_SHARE = 0.2
#: A smaller share is enough where the answers hold the right one, since each of those may be scored wrongly.
_UNCLEAR_SHARE = 0.05
#: The share is judged from this many answers.
_SAMPLED = 500
#: With at most this many different right answers, as with yes and no, they are the options of every question.
_MOST_LABELS = 10
#: Marks of formulas and code, which the metrics over words ignore.
_SYMBOL = re.compile(r"[<>=+#^*|\\]")


def score_answers(answers: Column, reference: Column, metric: str, notes: Notes) -> Floats:
    """Return each answer's best score (n,) over its right answers. None and N/A are answers like any other."""
    texts = to_labels(answers)
    rights = right_answers(reference)
    if empty := int(np.sum(texts == "")):
        message = f"{empty:,} answers in {answers.name!r} are empty, and score 0. Remove any that are failed calls."
        notes.caution("missing", message, (str(answers.name),))
    step = max(len(texts) // _SAMPLED, 1)
    if problem := misread(list(zip(texts[::step], rights[::step], strict=True)), metric):
        notes.caution("scoring", f"In {answers.name!r}, {problem}", (str(answers.name),))
    return np.array([score_reply(text, own, metric) for text, own in zip(texts, rights, strict=True)])


def misread(rows: list[tuple[str, list[str]]], metric: str) -> str | None:
    """Return how the metric fails these answers, each with its right ones, if it fails many."""
    rows = [(answer_in(text, metric), own) for text, own in rows]
    if metric in ("choice", "number"):
        return _unreadable(rows, metric)
    return _symbols_ignored(rows) or {"match": _wordy, "stated": _unstated}.get(metric, _hedged)(rows)


def _share_if_many(found: list[str], rows: list[tuple[str, list[str]]], most: float = _MISREAD_SHARE) -> str | None:
    return f"{len(found) / len(rows):.0%}" if len(found) > most * len(rows) else None


def _unreadable(rows: list[tuple[str, list[str]]], metric: str) -> str | None:
    read_right = option_letter if metric == "choice" else final_number
    if unfit := [own[0] for _, own in rows if all(read_right(right) is None for right in own)]:
        return f"--metric {metric} cannot read right answers such as {unfit[0][:40]!r}. Choose another metric."
    read, what = (
        (chosen_option, "settle on no one option") if metric == "choice" else (final_number, "give no one number")
    )

    def is_unread(text: str, rights: list[str]) -> bool:
        found = read(text)
        return found is None or (metric == "number" and isinstance(found, str) and all(map(is_number, rights)))

    unread = [(text, own) for text, own in rows if text and is_unread(text, own)]
    unclear = [text for text, own in unread if any(contains(text, right) for right in own)]
    if len(unclear) > _UNCLEAR_SHARE * len(rows) or len(unread) > _MISREAD_SHARE * len(rows):
        share = f"{len(unread) / len(rows):.0%}"
        return f"{share} of the answers {what}, and score 0. Read some, and ask for the form that you want."
    return None


def _symbols_ignored(rows: list[tuple[str, list[str]]]) -> str | None:
    formulas = [own[0] for _, own in rows if _SYMBOL.search(own[0])]
    if share := _share_if_many(formulas, rows):
        return (
            f"{share} of the right answers hold symbols that the metric ignores, as {formulas[0][:40]!r} does. Score "
            "them with a function of your own, or with a judge."
        )
    return None


def _wordy(rows: list[tuple[str, list[str]]]) -> str | None:
    wordy = [text for text, own in rows if any(contains(text, right) and not exact(text, right) for right in own)]
    if share := _share_if_many(wordy, rows):
        return (
            f"{share} of the answers hold the right one among other words, and score 0. If they should count, pass "
            "--metric stated."
        )
    return None


def _unstated(rows: list[tuple[str, list[str]]]) -> str | None:
    unclear = [
        text
        for text, own in rows
        if any(contains(declared_answer(text), right) for right in own)
        and not any(stated(text, right) for right in own)
    ]
    if share := _share_if_many(unclear, rows, _UNCLEAR_SHARE):
        return (
            f"{share} of the answers mention the right one without plainly stating it, and score 0. Ask for a last "
            'line that starts with "Answer:", or score with a judge.'
        )
    return None


def _hedged(rows: list[tuple[str, list[str]]]) -> str | None:
    labels = {" ".join(words(own[0])) for _, own in rows}

    def names_several(text: str, right: str) -> bool:
        if option_letter(right):
            return len(options_named(text)) > 1
        return len(labels) <= _MOST_LABELS and sum(contains(text, label) for label in labels) > 1

    if share := _share_if_many([text for text, own in rows if names_several(text, own[0])], rows):
        return f"{share} of the answers name several options, and any of them counts. Score the chosen one alone."
    return None


def right_answers(reference: Column) -> list[list[str]]:
    """Return each row's right answers, of which there may be none."""
    return [[answer for answer in references(cell) if answer.strip()] for cell in to_labels(reference)]


def is_right_answer(word: str, answers: Collection[str], metric: str | None) -> bool:
    """Return whether some of the answers are this very word. A mistyped name of a column seldom is."""
    strict = metric if metric in ("choice", "number") else "match"
    return any(score_reply(answer, [right], strict) == 1 for right in references(word) for answer in answers)
