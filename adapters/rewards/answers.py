"""Turning a column of text answers into rewards, against a column of right answers."""

import re

import numpy as np

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.values import to_labels
from ..scoring import METRICS, references
from ..tables.table import Column
from .log import ReadingLog

#: A number whose sign, point or slash matters, and would be deleted as punctuation.
_PUNCTUATED_NUMBER = re.compile(r"-[\d./]+|\d*[./]\d+")
#: The metric is called unsuited when more than one reference in this many is such a number.
_ONE_IN = 20


def score_answers(answers: Column, reference: Column, metric: str, log: ReadingLog) -> Floats:
    """Return each answer's best score (n,) over its right answers. None and N/A are answers like any other."""
    texts = to_labels(answers)
    rights = right_answers(reference)
    if empty := int(np.sum(texts == "")):
        message = f"{empty:,} answers in {answers.name!r} are empty, and score 0. Remove any that are failed calls."
        log.caution(Caution("missing", message, (str(answers.name),)))
    numeric = [own for own in rights if _PUNCTUATED_NUMBER.fullmatch(own[0])]
    if len(numeric) > len(rights) / _ONE_IN:
        message = "Scoring deletes punctuation, so -5 matches 5 and 1.5 matches 15. Score numbers yourself."
        log.caution(Caution("scoring", message, (str(reference.name),)))
    score = METRICS[metric]
    return np.array([max(score(text, right) for right in own) for text, own in zip(texts, rights, strict=True)])


def right_answers(reference: Column) -> list[list[str]]:
    """Return each row's right answers, of which there may be none."""
    return [[answer for answer in references(cell) if answer.strip()] for cell in to_labels(reference)]
