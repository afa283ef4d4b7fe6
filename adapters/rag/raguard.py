"""RAGuard (arXiv 2502.16101): claims to judge true or false, with supporting, misleading and unrelated posts."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names, try_numbers
from ..datasets.reading import Reading, sift
from ..tables.files import read
from .questions import MISLEADING, NOISE, SUPPORTING, Passage, Question, typed_places

_KINDS = {"supporting": SUPPORTING, "misleading": MISLEADING, "unrelated": NOISE}
_CHARACTERS = 4000
_NO_BODY = ("", "[Link Post]")
_AS_PUBLISHED = "Use the file as published."


def _files(path: Path) -> tuple[Path, list[Path]]:
    if path.name.lower().endswith((".json", ".jsonl")):
        raise InputError(f"RAGuard is two CSV files. If {path} is a copy in the RAMDocs layout, read it as ramdocs.")
    folder = path if path.is_dir() else path.parent
    endings = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx")
    tables = {
        file: file.name.lower().partition(".")[0]
        for file in sorted(folder.glob("*"))
        if file.name.lower().endswith(endings)
    }
    claims = [file for file in tables if tables[file] == "claims"] if path.is_dir() else [path]
    if not claims:
        raise InputError(f"{path} holds no claims.csv. Get it with: snrfloor data fetch raguard")
    documents = [file for file in tables if tables[file].startswith("documents")]
    return claims[0], [file for file in documents if tables[file] == "documents"] or documents


def _posts(files: list[Path]) -> tuple[dict[str, tuple[str, str]], tuple[Source, ...]]:
    """Each document's title and text, by id."""
    if not files:
        return {}, ()
    sheet = read(files, ["Document ID", "Title", "Full Text"])
    ids = to_names(sheet.frame["Document ID"])
    refuse(sheet.frame["Document ID"], pd.Series(ids).duplicated().to_numpy(), "repeats an id", _AS_PUBLISHED)
    bodies = ("" if text in _NO_BODY else text[:_CHARACTERS] for text in to_labels(sheet.frame["Full Text"]))
    return dict(zip(ids, zip(to_labels(sheet.frame["Title"]), bodies, strict=True), strict=True)), sheet.sources


def read_raguard(path: Path, *, any_four: bool = False) -> Reading[Question]:
    """`path` is the folder, or claims.csv. That file alone shows which claims are eligible."""
    claims_file, document_files = _files(path)
    sheet = read(claims_file, ["Claim ID", "Claim", "Verdict", "Document IDs", "Document Labels"])
    frame, (posts, post_sources) = sheet.frame, _posts(document_files)
    names, verdicts = to_names(frame["Claim ID"]), try_numbers(frame["Verdict"])[0]
    refuse(frame["Claim ID"], pd.Series(names).duplicated().to_numpy(), "repeats an id", _AS_PUBLISHED)
    refuse(frame["Verdict"], ~np.isin(verdicts, (0, 1)), "is not True or False", _AS_PUBLISHED)
    ids, labels = (
        [re.findall(r"\w+", cell.lower()) for cell in to_labels(frame[name])]
        for name in ("Document IDs", "Document Labels")
    )
    odd = np.array([len(a) != len(b) or not set(b) <= set(_KINDS) for a, b in zip(ids, labels, strict=True)])
    refuse(frame["Document Labels"], odd, f"does not give each document one of {', '.join(_KINDS)}", _AS_PUBLISHED)
    claims = to_names(frame["Claim"])

    def question(at: int) -> Question | None:
        kinds, gold = [_KINDS[label] for label in labels[at]], "True" if verdicts[at] else "False"
        places = typed_places(kinds, any_four=any_four)
        if not all(ids[at][place] in posts for place in places):
            return None
        passages = tuple(Passage(posts[ids[at][p]][1], kinds[p], posts[ids[at][p]][0]) for p in places)
        return Question(names[at], claims[at], (gold,), passages, gold, claim=True)

    eligible, dropped = sift(range(len(frame)), question)
    questions, notes = tuple(filter(None, eligible)), []
    if lacking := len(eligible) - len(questions):
        notes.append(
            f"The documents of {lacking:,} of the {len(eligible):,} eligible claims are missing, so those claims "
            "cannot be run. Get the whole documents.csv with: snrfloor data fetch raguard"
        )
    if bare := sum(not passage.text for each in questions for passage in each.passages):
        notes.append(f"{bare:,} of the chosen documents have no body, so readers see their title alone.")
    sources = tuple(replace(each, name=Path(each.name).name) for each in (*sheet.sources, *post_sources))
    return Reading(questions, len(frame), len(eligible), dropped, sources, (*notes, *sheet.warnings))
