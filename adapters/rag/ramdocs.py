"""RAMDocs (arXiv 2504.13079): ambiguous questions with correct, misinformation and noise documents."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from ...core.cells import normalised
from ...core.notes import Notes
from ..answers.published import normalise
from ..datasets.reading import Ineligible, Reading, sift
from ..tables.json_rows import Row, find_files, read_rows
from .questions import MISLEADING, NOISE, SUPPORTING, Passage, RagQuestion, typed_places

_KINDS = {"correct": SUPPORTING, "misinfo": MISLEADING, "noise": NOISE}


def _passage(row: Row) -> Passage:
    kind = normalised(row.get(str, "type"))
    if kind not in _KINDS:
        raise row.refuse(f"a document's type is {kind!r}, not correct, misinfo or noise")
    return Passage(row.get(str, "text"), _KINDS[kind], answer=row.get(str, "answer", default=""))


def _options(question_id: str, passages: Sequence[Passage]) -> tuple[str, ...]:
    """Return the right and the misleading answer as options A and B, or nothing unless they are two different answers.

    The MD5 of the id decides their order, so the right letter is A for about half of the questions.
    """
    supporting, _, misleading, _ = passages
    answers = {normalise(supporting.answer), normalise(misleading.answer)}
    if len(answers) < 2 or "" in answers:
        return ()
    checksum = int(hashlib.md5(question_id.encode(), usedforsecurity=False).hexdigest(), 16)
    if checksum % 2 == 0:
        return supporting.answer, misleading.answer
    return misleading.answer, supporting.answer


def _question(row: Row, *, any_four: bool) -> RagQuestion:
    text = row.get(str, "question")
    gold = row.texts("gold_answers")
    documents = [_passage(each) for each in row.each("documents")]
    places = typed_places([document.kind for document in documents], any_four=any_four)
    passages = tuple(documents[at] for at in places)
    if not all(passage.text.strip() for passage in passages):
        raise Ineligible("an empty document")
    if not gold:
        raise Ineligible("no gold answer")
    question_id = str(row.number)
    options = () if any_four else _options(question_id, passages)
    return RagQuestion(id=question_id, text=text, gold=gold, passages=passages, options=options)


def _forced_choice_notes(questions: Sequence[RagQuestion]) -> tuple[str, ...]:
    notes = []
    ambiguous = sum(each.passages[0].answer != each.passages[1].answer for each in questions)
    if ambiguous:
        notes.append(
            f"In {ambiguous:,} of the {len(questions):,} eligible questions the two supporting documents give "
            "different answers. A forced choice offers the first one's."
        )
    without_options = sum(not each.options for each in questions)
    if without_options:
        notes.append(f"{without_options:,} eligible questions lack two different answers, and get no forced choice.")
    return tuple(notes)


def read_ramdocs(path: Path, *, any_four: bool = False) -> Reading[RagQuestion]:
    """Read the questions that have the design's four documents. Rows have no id, so each gets its number from zero."""
    rows, sources = read_rows(find_files(path))
    questions, dropped = sift(rows, lambda row: _question(row, any_four=any_four))
    return Reading(
        items=questions,
        rows=len(rows),
        eligible=len(questions),
        dropped=dropped,
        notes=Notes([] if any_four else list(_forced_choice_notes(questions)), sources=list(sources)),
    )
