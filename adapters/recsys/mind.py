"""MIND: impressions of news, each a history and a slate with clicks."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.windows import NEWS, Windows
from ..datasets.reading import Ineligible, Reading
from ..tables.streams import Stream, first_of, streams
from .cohort import Cohort, Window, catalogue, lottery, pack

CANDIDATES = 40
_TIME = re.compile(r"(\d+)/(\d+)/(\d{4}) (\d+):(\d+):(\d+) ([AP])M")
_AS_PUBLISHED = "Use the file as published: separated by tabs, with no header."


def _cells(line: str) -> list[str]:
    """Split at tabs alone, because titles hold bare quotes. Only a line that starts with one was saved with quoting."""
    cells = next(csv.reader([line], delimiter="\t")) if line.startswith('"') else line.split("\t")
    return [cell.strip() for cell in cells]


def _articles(file: Stream) -> tuple[dict[str, int], pd.DataFrame]:
    rows: dict[str, tuple[str, str, str]] = {}
    for line, text in file.lines():
        cells = _cells(text)
        if len(cells) < 4:
            raise InputError(f"{file}, line {line}: no id, category, subcategory and title. {_AS_PUBLISHED}")
        if rows.setdefault(cells[0], (cells[3], cells[1], cells[2])) != (cells[3], cells[1], cells[2]):
            raise InputError(f"{file}, line {line}: {cells[0]!r} is the id of two articles. Remove one.")
    names = sorted(rows)
    return {name: at for at, name in enumerate(names)}, catalogue([rows[name] for name in names])


def _impressions(file: Stream) -> Iterator[tuple[str, float, list[str], list[str]]]:
    """User, time, history and slate. An early release has no impression id before them."""
    for line, text in file.lines():
        cells = _cells(text.rstrip())
        try:
            if len(cells) not in (4, 5) or not (time := _TIME.fullmatch(cells[-3])):
                raise ValueError
            month, day, year, hour, minute, second = map(int, time.groups()[:6])
            when = datetime(year, month, day, hour % 12 + 12 * (time[7] == "P"), minute, second, tzinfo=UTC)
        except ValueError:
            raise InputError(
                f"{file}, line {line}: expected a user, a time such as 11/9/2019 6:42:51 PM, a history and a slate. "
                f"{_AS_PUBLISHED}"
            ) from None
        yield cells[-4], when.timestamp(), cells[-2].split(), cells[-1].split()


def _labelled(history: list[str], slate: list[str], known: Mapping[str, int], shortest: int) -> dict[int, bool]:
    """Whether each candidate was clicked."""
    if not all(each.endswith(("-0", "-1")) for each in slate):
        raise Ineligible("the slate has no labels")
    if len(history) < shortest:
        raise Ineligible("the history is too short" if history else "the history is empty")
    if not all(name in known for name in (*history, *(each[:-2] for each in slate))):
        raise Ineligible("an article is not in news.tsv")
    clicked = {known[each[:-2]]: each.endswith("1") for each in sorted(slate)}
    if len(set(clicked.values())) < 2:
        raise Ineligible("every candidate was clicked" if any(clicked.values()) else "nothing was clicked")
    return clicked


def _capped(clicked: Mapping[int, bool], most: int, seed: int) -> list[int]:
    """The clicks, and a sample of the rest. Cutting a slate at its first 40 would lose the clicks of many."""
    order = np.random.default_rng(seed).permutation(list(clicked)).tolist()
    clicks = [item for item in order if clicked[item]][: most - 1]
    return sorted(clicks + [item for item in order if not clicked[item]][: most - len(clicks)])


def read_mind(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    notes: list[str] = []
    named = path.is_file() and path.suffix.lower() != ".zip"
    around = streams(path.parent if named else path)
    logs = [Stream(path)] if named else [each for each in around if each.name == "behaviors.tsv"]
    log = first_of(sorted(logs, key=lambda each: "train" not in each.folder.name), "behaviors.tsv", path, notes)
    beside = [each for each in around if each.name == "news.tsv" and each.folder == log.folder]
    news = first_of(beside, "news.tsv", log.folder, notes)
    known, items = _articles(news)
    if (items["subcategory"] == items["category"]).all():
        notes.append("The articles have no subcategories, so categories stand in for them.")
    windows: list[Window] = []
    dropped, rows, picked, times = Counter[str](), 0, list[int](), list[float]()
    for rows, (user, time, history, slate) in enumerate(_impressions(log), 1):
        clicks = {known[each[:-2]] for each in slate if each.endswith("-1") and each[:-2] in known}
        picked += clicks
        times += [time] * len(clicks)
        try:
            if (rows - 1) % cohort.stride:
                raise Ineligible("skipped by the stride")
            clicked = _labelled(history, slate, known, cohort.shortest or 1)
        except Ineligible as reason:
            dropped[str(reason)] += 1
            continue
        if len(windows) != cohort.size:
            kept = _capped(clicked, cohort.candidates or CANDIDATES, lottery(seed, user, time))
            read, labels = [known[name] for name in history], [clicked[item] for item in kept]
            windows.append(Window(rows - 1, user, read, ["read"] * len(read), labels, kept, time))
    if not rows:
        raise InputError(f"{log} is empty. Download it again.")
    packed = (pack(windows, items, NEWS, cohort.longest, (picked, times)),) if windows else ()
    sources = log.source(rows), news.source(len(items))
    return Reading(packed, rows, rows - dropped.total(), dict(dropped), sources, tuple(notes))
