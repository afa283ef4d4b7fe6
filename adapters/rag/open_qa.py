"""Questions with a pool of passages, for leave-one-out: HotpotQA's distractor layout, and `ctxs` files."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.cells import normalised
from ...core.notes import Notes
from ..answers.published import contains
from ..datasets.reading import Ineligible, Reading, sift
from ..tables.json_rows import Row, find_files, read_rows
from .questions import NOISE, SUPPORTING, Passage, RagQuestion

DOCUMENTS = 8


def read_hotpotqa(path: Path, *, documents: int = DOCUMENTS) -> Reading[RagQuestion]:
    """Read the questions that have at least `documents` distinct paragraphs, the supporting ones among them."""
    return _read(path, _hotpot_question, documents)


def read_ctxs(path: Path, *, documents: int = DOCUMENTS) -> Reading[RagQuestion]:
    """Read the questions that have at least `documents` distinct retrieved passages, one of them supporting."""
    return _read(path, _ctxs_question, documents)


def _titled_pairs(row: Row, name: str, values: str) -> list[Any]:
    """Return the field `name` as (title, value) pairs.

    HotpotQA's own files hold such pairs. The Hugging Face export holds two parallel lists, "title" and `values`.
    """
    if isinstance(row.fields.get(name), dict):
        lists = Row(row.fields[name], row.place)
        return list(zip(lists.get(list, "title"), lists.get(list, values), strict=False))
    pairs = row.get(list, name)
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise row.refuse(f"{name!r} is not a list of [title, value] pairs")
    return pairs


def _hotpot_question(row: Row) -> RagQuestion:
    text = row.get(str, "question")
    answer = row.get(str, "answer")
    supporting_titles = {normalised(str(title)) for title, _ in _titled_pairs(row, "supporting_facts", "sent_id")}
    passages = []
    for title, listed in _titled_pairs(row, "context", "sentences"):
        sentences = Row({"context": listed}, row.place).texts("context")
        body = " ".join(sentence.strip() for sentence in sentences)
        kind = SUPPORTING if normalised(str(title)) in supporting_titles else NOISE
        passages.append(Passage(body, kind, title=str(title)))
    if supporting_titles - {normalised(passage.title) for passage in passages}:
        raise Ineligible("a supporting paragraph is not among its paragraphs")
    return RagQuestion(
        id=row.get(str, "_id", "id", default=str(row.number)),
        text=text,
        gold=(answer,) if answer.strip() else (),
        passages=tuple(passages),
    )


def _ctxs_question(row: Row) -> RagQuestion:
    text = row.get(str, "question")
    gold = row.texts("answers")
    passages = []
    for context in row.each("ctxs"):
        body = context.get(str, "text")
        answer_in_text = any(contains(body, answer) for answer in gold)  # for files that mark no passage
        has_answer = context.get(bool, "hasanswer", "has_answer", default=answer_in_text)
        kind = SUPPORTING if has_answer or context.get(bool, "isgold", default=False) else NOISE
        passages.append(Passage(body, kind, title=context.get(str, "title", default="")))
    return RagQuestion(id=str(row.number), text=text, gold=gold, passages=tuple(passages))


def distinct(passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """Return the passages without empty ones and copies. Of copies, a supporting one is kept."""
    by_text: dict[str, Passage] = {}
    for passage in passages:
        text = normalised(passage.text)
        if text and (text not in by_text or passage.kind == SUPPORTING):
            by_text[text] = passage
    return tuple(by_text.values())


def _read(path: Path, to_question: Callable[[Row], RagQuestion], documents: int) -> Reading[RagQuestion]:
    seen_ids: set[str] = set()
    seen_texts: set[str] = set()

    def eligible(row: Row) -> RagQuestion:
        question = to_question(row)
        passages = distinct(question.passages)
        if not question.gold:
            raise Ineligible("no gold answer")
        if len(passages) < documents:
            raise Ineligible(f"fewer than {documents} distinct passages")
        if all(passage.kind != SUPPORTING for passage in passages):
            raise Ineligible("no supporting passage")
        text = normalised(question.text)
        if question.id in seen_ids or text in seen_texts:
            raise Ineligible("repeats an earlier question")
        seen_ids.add(question.id)
        seen_texts.add(text)
        return replace(question, passages=passages)

    rows, sources = read_rows(find_files(path))
    questions, dropped = sift(rows, eligible)
    return Reading(
        items=questions, rows=len(rows), eligible=len(questions), dropped=dropped, notes=Notes(sources=list(sources))
    )
