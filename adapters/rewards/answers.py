"""Turning a column of text answers into rewards, against a column of right answers."""

import numpy as np

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.values import to_labels
from ..answer_text import METRICS, contains, exact, final_number, option_letter, options_named
from ..scoring import references
from ..tables.table import Column
from .log import ReadingLog

#: A metric is called unsuited when it misreads more than this share of the answers.
_MISREAD_SHARE = 0.2
#: That is judged from so many answers.
_SAMPLED = 500


def score_answers(answers: Column, reference: Column, metric: str, log: ReadingLog) -> Floats:
    """Return each answer's best score (n,) over its right answers. None and N/A are answers like any other."""
    texts = to_labels(answers)
    rights = right_answers(reference)
    if empty := int(np.sum(texts == "")):
        message = f"{empty:,} answers in {answers.name!r} are empty, and score 0. Remove any that are failed calls."
        log.caution(Caution("missing", message, (str(answers.name),)))
    step = max(len(texts) // _SAMPLED, 1)
    if problem := misread(list(zip(texts[::step], rights[::step], strict=True)), metric):
        log.caution(Caution("scoring", f"In {answers.name!r}, {problem}", (str(answers.name),)))
    score = METRICS[metric]
    return np.array([max(score(text, right) for right in own) for text, own in zip(texts, rights, strict=True)])


def misread(rows: list[tuple[str, list[str]]], metric: str) -> str | None:
    """Return how the metric fails these answers, each with its right ones, if it fails many."""
    most = _MISREAD_SHARE * len(rows)
    if metric == "match":
        wordy = [text for text, own in rows if any(contains(text, right) and not exact(text, right) for right in own)]
        if len(wordy) > most:
            return (
                f"{len(wordy) / len(rows):.0%} of the answers hold the right one among other words, and score 0. If "
                "they should count, pass --metric contains."
            )
        return None
    if metric in ("choice", "number"):
        read = option_letter if metric == "choice" else final_number
        if unfit := [own[0] for _, own in rows if all(read(right) is None for right in own)]:
            return f"--metric {metric} cannot read right answers such as {unfit[0][:40]!r}. Choose another metric."
        return None
    hedged = [text for text, own in rows if option_letter(own[0]) and len(options_named(text)) > 1]
    if len(hedged) > most:
        return (
            f"{len(hedged) / len(rows):.0%} of the answers name several options, and any of them counts. Put the "
            "chosen letter in a column of its own."
        )
    return None


def right_answers(reference: Column) -> list[list[str]]:
    """Return each row's right answers, of which there may be none."""
    return [[answer for answer in references(cell) if answer.strip()] for cell in to_labels(reference)]
