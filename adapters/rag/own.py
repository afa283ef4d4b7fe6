"""A user's own questions and readers."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...core.answers import final_answer
from ...core.cells import normalised, to_label
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.statuses import FAILED, OK
from ...core.values import refuse, to_labels, to_names
from ..answers.grading import right_answers
from ..answers.published import contains
from ..datasets.reading import Ineligible, Reading, sift
from ..models.model import Reply
from ..own.parts import HOW_TO, OwnPart, WrongShape, shown
from ..own.results import Case, parsed
from ..tables.files import read
from .open_qa import distinct
from .prompts import CUE, with_options
from .questions import NOISE, SUPPORTING, Passage, RagQuestion

_OPTIONAL = ("query", "passages", "text", "title", "evidence_type", "stratum")


def reader_case(question: RagQuestion, shown_at: Sequence[int], *, choice: bool, repeat: int) -> Case:
    """Return what a user's reader is asked. `repeat` tells apart calls that are otherwise the same."""
    passages = [question.passages[at].whole for at in shown_at]
    return {"question": with_options(question, choice=choice), "passages": passages, "repeat": repeat + 1}


def answer_of(returned: Any, _: Case) -> str:
    """Return a reader's answer on one line. It may be a whole reply that ends in "Answer:", a number or a truth."""
    if not isinstance(returned, str | Real | np.bool_):
        raise WrongShape(shown(returned))
    text = returned if isinstance(returned, str) else to_label(returned)
    return " ".join(final_answer(text).split())


def as_reply(answer: str | None) -> Reply:
    """Return the answer as a model that keeps to the format would give it. None is a call that is still to come."""
    return Reply(FAILED) if answer is None else Reply(OK, f"{CUE} {answer}")


def _table(part: OwnPart) -> Any:
    if part.is_table:
        return part.given
    with part.running():
        rows = part.given()
        if not isinstance(rows, pd.DataFrame):
            listed = list(rows) if hasattr(rows, "__iter__") else []
            if not listed or not all(isinstance(row, Mapping) for row in listed):
                raise WrongShape(shown(rows))
            rows = pd.DataFrame(listed)
    return rows


def _passages_in(cell: Any) -> list[Passage] | None:
    """Return the passages in a list of texts, or of objects with a text and perhaps a title. Anything else is None."""
    listed = parsed(cell) if to_label(cell) else []
    if not isinstance(listed, list | tuple | np.ndarray):
        return None
    fields = [each if isinstance(each, Mapping) else {"text": each} for each in listed]
    if not all(isinstance(each.get("text"), str) for each in fields):
        return None
    return [
        Passage(each["text"].strip(), to_label(each.get("evidence_type")), to_label(each.get("title")))
        for each in fields
    ]


def _passages_by_row(frame: pd.DataFrame, name: str) -> list[list[Passage]]:
    if "passages" in frame:
        found = [_passages_in(cell) for cell in frame["passages"].tolist()]
        remedy = 'Write it like ["one passage", "another"], or give each passage a row with the column text.'
        refuse(frame["passages"], np.array([each is None for each in found]), "is not a list of passages", remedy)
        return [each or [] for each in found]
    if "text" not in frame:
        raise InputError(f"{name} needs the column passages, or a row for each passage with its text. {HOW_TO}")
    kinds, titles = (_labels(frame, column) for column in ("evidence_type", "title"))
    return [[Passage(*parts)] for parts in zip(to_labels(frame["text"]), kinds, titles, strict=True)]


def _labels(frame: pd.DataFrame, column: str) -> Sequence[str]:
    return list(to_labels(frame[column])) if column in frame else [""] * len(frame)


def _questions(frame: pd.DataFrame, name: str) -> list[RagQuestion]:
    """Return the questions in the order of their first rows. The rows of one must agree about it."""
    texts = to_labels(frame["question"])
    refuse(frame["question"], texts == "", "is empty", "Give every row its question.")
    ids = list(to_names(frame["query"]) if "query" in frame else map(str, pd.factorize(texts)[0]))
    rows_of: dict[str, list[int]] = {}
    for at, query in enumerate(ids):
        rows_of.setdefault(query, []).append(at)
    about: dict[str, Sequence[Any]] = {
        "question": list(texts),
        "answers": list(map(tuple, right_answers(frame["answers"]))),
        "stratum": _labels(frame, "stratum"),
    }
    stated = {}
    for column, values in about.items():
        first = stated[column] = {
            query: next(filter(None, (values[at] for at in rows)), values[rows[0]]) for query, rows in rows_of.items()
        }
        differs = np.array([bool(value) and value != first[query] for query, value in zip(ids, values, strict=True)])
        if differs.any():
            refuse(frame[column], differs, "differs from an earlier row of the same query", "Give each query one.")
    if "passages" in frame and "query" in frame:
        refuse(frame["query"], pd.Series(ids).duplicated().to_numpy(), "stands twice", "Keep one row for each query.")
    passages = _passages_by_row(frame, name)
    questions = []
    for query, rows in rows_of.items():
        gold = stated["answers"][query]
        own = [_typed(passage, gold) for at in rows for passage in passages[at]]
        questions.append(RagQuestion(query, stated["question"][query], gold, distinct(own), stated["stratum"][query]))
    return questions


def _typed(passage: Passage, gold: Sequence[str]) -> Passage:
    """Return the passage with a kind. Unless the user gave one, it supports if it holds a right answer."""
    holds_answer = any(contains(passage.whole, answer) for answer in gold)
    return Passage(passage.text, passage.kind or (SUPPORTING if holds_answer else NOISE), passage.title)


def read_own_questions(part: OwnPart, most_documents: int) -> tuple[Reading[RagQuestion], int]:
    """Return the user's questions, and how many passages each shows: what half of them have, up to `most_documents`.

    The table has a row for each question with its `passages`, or for each passage with its `text`.
    """
    sheet = read(_table(part), ["question", "answers"], _OPTIONAL)
    questions = _questions(sheet.frame, sheet.name)
    counts = sorted(len(question.passages) for question in questions)
    documents = max(2, min(most_documents, counts[len(counts) // 2] if counts else 0))
    seen: set[str] = set()

    def eligible(question: RagQuestion) -> RagQuestion:
        if not question.gold:
            raise Ineligible("no right answer")
        if len(question.passages) < documents:
            raise Ineligible(f"fewer than {documents} distinct passages")
        if normalised(question.text) in seen:
            raise Ineligible("repeats an earlier question")
        seen.add(normalised(question.text))
        return question

    kept, dropped = sift(questions, eligible)
    notes: Notes = sheet.notes.copy()
    reading = Reading(items=kept, rows=len(questions), eligible=len(kept), dropped=dropped, notes=notes)
    if dropped and kept:
        notes.caution("dropped", f"Questions of yours that are left out, by reason: {reading.reasons}.")
    if cut := sum(len(question.passages) > documents for question in kept):
        notes.remark(f"Readers see the top {documents} passages of a question, and {cut:,} of yours have more.")
    return reading, documents
