"""RAGuard (arXiv 2502.16101): claims to judge true or false, with supporting, misleading and unrelated posts."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.notes import Notes
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names, try_numbers
from ..datasets.reading import Reading, sift
from ..tables.files import read
from .questions import MISLEADING, NOISE, SUPPORTING, Passage, RagQuestion, typed_places

_KINDS = {"supporting": SUPPORTING, "misleading": MISLEADING, "unrelated": NOISE}
_TABLE_ENDINGS = (".csv", ".csv.gz", ".tsv", ".parquet", ".xlsx")
#: A post is cut to this length.
_MOST_CHARACTERS = 4000
_NO_BODY = ("", "[Link Post]")
_AS_PUBLISHED = "Use the file as published."


class _Post(NamedTuple):
    title: str
    body: str


class _Claim(NamedTuple):
    """One row of claims.csv. `verdict` is "True" or "False", and `kinds` has an entry for each document."""

    id: str
    text: str
    verdict: str
    document_ids: list[str]
    kinds: list[str]


def _stem(file: Path) -> str:
    return file.name.lower().partition(".")[0]


def _find_files(path: Path) -> tuple[Path, list[Path]]:
    """Return the file of claims, and those of documents: the whole one if it is there, or else its parts."""
    if path.name.lower().endswith((".json", ".jsonl")):
        raise InputError(f"RAGuard is two CSV files. If {path} is a copy in the RAMDocs layout, read it as ramdocs.")
    folder = path if path.is_dir() else path.parent
    tables = [file for file in sorted(folder.glob("*")) if file.name.lower().endswith(_TABLE_ENDINGS)]
    claims = [file for file in tables if _stem(file) == "claims"] if path.is_dir() else [path]
    if not claims:
        raise InputError(f"{path} holds no claims.csv. Get it with: snrfloor data fetch raguard")
    documents = [file for file in tables if _stem(file) == "documents"]
    if not documents:
        documents = [file for file in tables if _stem(file).startswith("documents")]
    return claims[0], documents


def _unique_ids(column: "pd.Series[Any]") -> list[str]:
    ids = to_names(column)
    refuse(column, pd.Series(ids).duplicated().to_numpy(), "repeats an id", _AS_PUBLISHED)
    return list(ids)


def _read_posts(files: list[Path]) -> tuple[dict[str, _Post], tuple[Source, ...]]:
    """Return the posts by id, and the files that they came from."""
    if not files:
        return {}, ()
    sheet = read(files, ["Document ID", "Title", "Full Text"])
    ids = _unique_ids(sheet.frame["Document ID"])
    titles = to_labels(sheet.frame["Title"])
    bodies = ["" if text in _NO_BODY else text[:_MOST_CHARACTERS] for text in to_labels(sheet.frame["Full Text"])]
    return dict(zip(ids, map(_Post, titles, bodies), strict=True)), tuple(sheet.notes.sources)


def _listed(column: "pd.Series[Any]") -> list[list[str]]:
    """Return the words of each cell, which holds a list such as ['supporting', 'unrelated']."""
    return [re.findall(r"\w+", cell.lower()) for cell in to_labels(column)]


def _claims(frame: pd.DataFrame) -> list[_Claim]:
    ids = _unique_ids(frame["Claim ID"])
    verdicts, _ = try_numbers(frame["Verdict"])
    refuse(frame["Verdict"], ~np.isin(verdicts, (0, 1)), "is not True or False", _AS_PUBLISHED)
    document_ids = _listed(frame["Document IDs"])
    labels = _listed(frame["Document Labels"])
    labelled = [
        len(own_labels) == len(own_ids) and set(own_labels) <= set(_KINDS)
        for own_ids, own_labels in zip(document_ids, labels, strict=True)
    ]
    problem = f"does not give each document one of {', '.join(_KINDS)}"
    refuse(frame["Document Labels"], np.logical_not(labelled), problem, _AS_PUBLISHED)
    texts = to_names(frame["Claim"])
    return [
        _Claim(
            id=ids[at],
            text=texts[at],
            verdict="True" if verdicts[at] else "False",
            document_ids=document_ids[at],
            kinds=[_KINDS[label] for label in labels[at]],
        )
        for at in range(len(frame))
    ]


def _question(claim: _Claim, posts: Mapping[str, _Post], *, any_four: bool) -> RagQuestion | None:
    """Return an eligible claim as a question, or None if one of its four documents is not among the `posts`."""
    passages = []
    for place in typed_places(claim.kinds, any_four=any_four):
        post = posts.get(claim.document_ids[place])
        if post is None:
            return None
        passages.append(Passage(post.body, claim.kinds[place], title=post.title))
    return RagQuestion(
        id=claim.id, text=claim.text, gold=(claim.verdict,), passages=tuple(passages), stratum=claim.verdict, claim=True
    )


def read_raguard(path: Path, *, any_four: bool = False) -> Reading[RagQuestion]:
    """Read the claims that have the design's four documents.

    `path` is the folder, or claims.csv. That file alone shows which claims are eligible.
    """
    claims_file, document_files = _find_files(path)
    sheet = read(claims_file, ["Claim ID", "Claim", "Verdict", "Document IDs", "Document Labels"])
    posts, post_sources = _read_posts(document_files)
    eligible, dropped = sift(_claims(sheet.frame), lambda claim: _question(claim, posts, any_four=any_four))
    questions = tuple(question for question in eligible if question is not None)

    notes = Notes()
    if len(questions) < len(eligible):
        notes.caution(
            "missing",
            f"The documents of {len(eligible) - len(questions):,} of the {len(eligible):,} eligible claims are "
            "missing, so those claims cannot be run. Get the whole documents.csv with: snrfloor data fetch raguard",
        )
    without_body = sum(not passage.text for question in questions for passage in question.passages)
    if without_body:
        notes.remark(f"{without_body:,} of the chosen documents have no body, so readers see their title alone.")
    notes.extend(sheet.notes)
    notes.sources = [replace(source, name=Path(source.name).name) for source in (*notes.sources, *post_sources)]
    return Reading(items=questions, rows=len(sheet.frame), eligible=len(eligible), dropped=dropped, notes=notes)
