"""Questions with a pool of passages, for leave-one-out: HotpotQA's distractor layout, and `ctxs` files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.cells import normalised
from ..datasets.reading import Ineligible, Reading, sift
from ..scoring import contains
from ..tables.json_rows import Row, find_files, read_rows
from .questions import NOISE, SUPPORTING, Passage, Question

DOCUMENTS = 8


def _pairs(row: Row, name: str, second: str) -> list[Any]:
    """HotpotQA's own files hold [title, value] pairs. The Hugging Face export holds two parallel lists."""
    if isinstance(row.fields.get(name), dict):
        part = Row(row.fields[name], row.place)
        return list(zip(part.get(list, "title"), part.get(list, second), strict=False))
    pairs = row.get(list, name)
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise row.refuse(f"{name!r} is not a list of [title, value] pairs")
    return pairs


def _hotpot(row: Row) -> Question:
    text, gold = row.get(str, "question"), row.get(str, "answer")
    needed, passages = {normalised(str(title)) for title, _ in _pairs(row, "supporting_facts", "sent_id")}, []
    for title, sentences in _pairs(row, "context", "sentences"):
        body = " ".join(each.strip() for each in Row({"context": sentences}, row.place).texts("context"))
        passages.append(Passage(body, SUPPORTING if normalised(str(title)) in needed else NOISE, str(title)))
    if needed - {normalised(each.title) for each in passages}:
        raise Ineligible("a supporting paragraph is not among its paragraphs")
    name = row.get(str, "_id", "id", default=str(row.number))
    return Question(name, text, (gold,) * bool(gold.strip()), tuple(passages))


def _ctxs(row: Row) -> Question:
    text, gold, passages = row.get(str, "question"), row.texts("answers"), []
    for each in row.each("ctxs"):
        body = each.get(str, "text")
        found = any(contains(body, answer) for answer in gold)  # for files that mark no passage
        supports = each.get(bool, "hasanswer", "has_answer", default=found) or each.get(bool, "isgold", default=False)
        passages.append(Passage(body, SUPPORTING if supports else NOISE, each.get(str, "title", default="")))
    return Question(str(row.number), text, gold, tuple(passages))


def _read(path: Path, convert: Callable[[Row], Question], documents: int) -> Reading[Question]:
    asked: set[str] = set()

    def question(row: Row) -> Question:
        found, unique = convert(row), dict[str, Passage]()
        for each in found.passages:
            if (key := normalised(each.text)) and (key not in unique or each.kind == SUPPORTING):
                unique[key] = each
        if not found.gold:
            raise Ineligible("no gold answer")
        if len(unique) < documents:
            raise Ineligible(f"fewer than {documents} distinct passages")
        if all(each.kind != SUPPORTING for each in unique.values()):
            raise Ineligible("no supporting passage")
        if not asked.isdisjoint(marks := (f"id {found.id}", normalised(found.text))):
            raise Ineligible("repeats an earlier question")
        asked.update(marks)
        return replace(found, passages=tuple(unique.values()))

    rows, sources = read_rows(find_files(path))
    questions, dropped = sift(rows, question)
    return Reading(questions, len(rows), len(questions), dropped, sources)


def read_hotpotqa(path: Path, *, documents: int = DOCUMENTS) -> Reading[Question]:
    return _read(path, _hotpot, documents)


def read_ctxs(path: Path, *, documents: int = DOCUMENTS) -> Reading[Question]:
    return _read(path, _ctxs, documents)
