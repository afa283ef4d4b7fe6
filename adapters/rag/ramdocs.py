"""RAMDocs (arXiv 2504.13079): ambiguous questions with correct, misinformation and noise documents."""

import hashlib
from pathlib import Path

from ...core.cells import normalised
from ..datasets.reading import Ineligible, Reading, sift
from ..scoring import normalise
from ..tables.json_rows import Row, find_files, read_rows
from .questions import MISLEADING, NOISE, SUPPORTING, Passage, Question, typed_places

_KINDS = {"correct": SUPPORTING, "misinfo": MISLEADING, "noise": NOISE}


def _passage(row: Row) -> Passage:
    if (kind := normalised(row.get(str, "type"))) not in _KINDS:
        raise row.refuse(f"a document's type is {kind!r}, not correct, misinfo or noise")
    return Passage(row.get(str, "text"), _KINDS[kind], answer=row.get(str, "answer", default=""))


def read_ramdocs(path: Path, *, any_four: bool = False) -> Reading[Question]:
    """Rows have no id, so a question's is its row number from zero."""

    def question(row: Row) -> Question:
        text, gold = row.get(str, "question"), row.texts("gold_answers")
        everything = [_passage(each) for each in row.each("documents")]
        passages = tuple(everything[at] for at in typed_places([each.kind for each in everything], any_four=any_four))
        if not all(each.text.strip() for each in passages):
            raise Ineligible("an empty document")
        if not gold:
            raise Ineligible("no gold answer")
        name, options = str(row.number), (passages[0].answer, passages[2].answer)
        if int(hashlib.md5(name.encode(), usedforsecurity=False).hexdigest(), 16) % 2:
            options = options[::-1]
        distinct = not any_four and len({*map(normalise, options)} - {""}) == 2
        return Question(name, text, gold, passages, options=options if distinct else ())

    rows, sources = read_rows(find_files(path))
    questions, dropped = sift(rows, question)
    notes = []
    if not any_four and (split := sum(each.passages[0].answer != each.passages[1].answer for each in questions)):
        notes.append(
            f"In {split:,} of the {len(questions):,} eligible questions the two supporting documents give different "
            "answers. A forced choice offers the first one's."
        )
    if not any_four and (lacking := sum(not each.options for each in questions)):
        notes.append(f"{lacking:,} eligible questions lack two different answers, and get no forced choice.")
    return Reading(questions, len(rows), len(questions), dropped, sources, tuple(notes))
