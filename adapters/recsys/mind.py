"""MIND: impressions of news, each a history and a slate with clicks."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.notes import Notes
from ...core.windows import NEWS, Windows
from ..datasets.reading import Ineligible, Reading
from ..tables.streams import Stream, first_of, streams
from .cohort import Cohort, lottery
from .packing import Choices, Item, Window, catalogue, pack

# The defaults of a cohort's `candidates` and `shortest`.
CANDIDATES = 40
SHORTEST = 1
# A slate lists articles as N123-1 or N123-0.
_CLICKED = "-1"
_NOT_CLICKED = "-0"
_TIME = re.compile(r"(\d+)/(\d+)/(\d{4}) (\d+):(\d+):(\d+) (?P<half>AM|PM)")
_AS_PUBLISHED = "Use the file as published: separated by tabs, with no header."


class _Impression(NamedTuple):
    """One line of behaviors.tsv. `history` holds article ids, and `slate` the same with their labels."""

    user: str
    time: float
    history: list[str]
    slate: list[str]


def _cells(line: str) -> list[str]:
    """Split at tabs alone, because titles hold bare quotes. Only a line that starts with one was saved with quoting."""
    cells = next(csv.reader([line], delimiter="\t")) if line.startswith('"') else line.split("\t")
    return [cell.strip() for cell in cells]


def _read_articles(file: Stream) -> tuple[dict[str, int], pd.DataFrame]:
    """Return each article's catalogue row by its id, and the catalogue."""
    articles: dict[str, Item] = {}
    for line, text in file.lines():
        cells = _cells(text)
        if len(cells) < 4:
            raise InputError(f"{file}, line {line}: no id, category, subcategory and title. {_AS_PUBLISHED}")
        name, category, subcategory, title = cells[:4]
        article = Item(title, category, subcategory)
        if articles.setdefault(name, article) != article:
            raise InputError(f"{file}, line {line}: {name!r} is the id of two articles. Remove one.")
    names = sorted(articles)
    return {name: row for row, name in enumerate(names)}, catalogue([articles[name] for name in names])


def _timestamp(text: str) -> float:
    """Return the seconds of a time such as 11/9/2019 6:42:51 PM, or raise ValueError."""
    match = _TIME.fullmatch(text)
    if match is None:
        raise ValueError("not a time")
    month, day, year, hour, minute, second = map(int, match.groups()[:6])
    hour %= 12
    if match["half"] == "PM":
        hour += 12
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()


def _impressions(file: Stream) -> Iterator[_Impression]:
    for line, text in file.lines():
        cells = _cells(text.rstrip())
        if len(cells) == 5:  # the impression's id, which an early release lacks
            del cells[0]
        try:
            user, written_time, history, slate = cells
            time = _timestamp(written_time)
        except ValueError:
            raise InputError(
                f"{file}, line {line}: expected a user, a time such as 11/9/2019 6:42:51 PM, a history and a slate. "
                f"{_AS_PUBLISHED}"
            ) from None
        yield _Impression(user, time, history.split(), slate.split())


def _article(labelled: str) -> str:
    return labelled[: -len(_CLICKED)]


def _clicks(impression: _Impression, row_of: Mapping[str, int]) -> set[int]:
    """Return the known articles that were clicked, whether or not the impression is eligible."""
    names = [_article(each) for each in impression.slate if each.endswith(_CLICKED)]
    return {row_of[name] for name in names if name in row_of}


def _labels(impression: _Impression, row_of: Mapping[str, int], shortest: int) -> dict[int, bool]:
    """Return whether each candidate was clicked, or raise `Ineligible`."""
    if not all(each.endswith((_NOT_CLICKED, _CLICKED)) for each in impression.slate):
        raise Ineligible("the slate has no labels")
    if not impression.history:
        raise Ineligible("the history is empty")
    if len(impression.history) < shortest:
        raise Ineligible("the history is too short")
    if not all(name in row_of for name in (*impression.history, *map(_article, impression.slate))):
        raise Ineligible("an article is not in news.tsv")
    # Sorted, so that an article which is listed both ways counts as clicked.
    clicked = {row_of[_article(each)]: each.endswith(_CLICKED) for each in sorted(impression.slate)}
    if not any(clicked.values()):
        raise Ineligible("nothing was clicked")
    if all(clicked.values()):
        raise Ineligible("every candidate was clicked")
    return clicked


def _capped_slate(clicked: Mapping[int, bool], most: int, seed: int) -> list[int]:
    """Return the clicks and a sample of the rest. Cutting a slate at its first 40 would lose the clicks of many."""
    order = np.random.default_rng(seed).permutation(list(clicked)).tolist()
    clicks = [item for item in order if clicked[item]][: most - 1]
    others = [item for item in order if not clicked[item]][: most - len(clicks)]
    return sorted(clicks + others)


def _find_files(path: Path, notes: Notes) -> tuple[Stream, Stream]:
    """Return behaviors.tsv, the training one where there are several, and the news.tsv beside it."""
    names_the_log = path.is_file() and path.suffix.lower() != ".zip"
    files = streams(path.parent if names_the_log else path)
    logs = [Stream(path)] if names_the_log else [file for file in files if file.name == "behaviors.tsv"]
    logs.sort(key=lambda file: "train" not in file.folder.name)
    log = first_of(logs, "behaviors.tsv", path, notes)
    beside = [file for file in files if file.name == "news.tsv" and file.folder == log.folder]
    return log, first_of(beside, "news.tsv", log.folder, notes)


def read_mind(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    """Read a window for each eligible impression, in file order. Every impression's clicks count as popularity."""
    notes = Notes()
    log, news = _find_files(path, notes)
    row_of, articles = _read_articles(news)
    if (articles["subcategory"] == articles["category"]).all():
        notes.remark("The articles have no subcategories, so categories stand in for them.")
    shortest = SHORTEST if cohort.shortest is None else cohort.shortest
    candidates = CANDIDATES if cohort.candidates is None else cohort.candidates

    windows: list[Window] = []
    dropped = Counter[str]()
    choices = Choices()
    rows = 0
    for number, impression in enumerate(_impressions(log)):
        rows += 1
        for article in _clicks(impression, row_of):
            choices.add(article, impression.time)
        try:
            if cohort.skips(number):
                raise Ineligible("skipped by the stride")
            clicked = _labels(impression, row_of, shortest)
        except Ineligible as reason:
            dropped[str(reason)] += 1
            continue
        if cohort.has_room(len(windows)):
            slate = _capped_slate(clicked, candidates, lottery(seed, impression.user, impression.time))
            window = Window(
                id=number,
                user=impression.user,
                history=[row_of[name] for name in impression.history],
                actions=["read"] * len(impression.history),
                slate=slate,
                chosen=[clicked[article] for article in slate],
                time=impression.time,
            )
            windows.append(window)
    if not rows:
        raise InputError(f"{log} is empty. Download it again.")
    return Reading(
        items=pack(windows, articles, choices, domain=NEWS, longest=cohort.longest),
        rows=rows,
        eligible=rows - dropped.total(),
        dropped=dict(dropped),
        notes=replace(notes, sources=[log.source(rows), news.source(len(articles))]),
    )
