"""Amazon reviews in the layouts of 2014, 2018 and 2023."""

import ast
import html
import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import InputError, listing
from ...core.windows import Windows
from ..datasets.reading import Reading
from ..tables.delimited import delimited_table
from ..tables.files import locate_columns
from ..tables.json_rows import Row
from ..tables.streams import Stream, first_of, streams
from .cohort import Cohort
from .next_item import Event, next_item_windows

_ENDINGS = (".json", ".jsonl", ".csv")
_ACTION = "review"
_USER, _ITEM, _TIME = (
    ("reviewerID", "user_id"),
    ("parent_asin", "asin"),
    ("unixReviewTime", "timestamp", "sort_timestamp"),
)
#: A later time than this is in milliseconds.
_LAST_SECOND = 1e11


def _records(file: Stream) -> Iterator[Row]:
    """One to a line. The metadata of 2014 is written as Python literals, which are parsed and never run."""
    for line, text in file.lines():
        try:
            fields = ast.literal_eval(text.strip()) if re.match(r"\s*\{\s*'", text) else json.loads(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise Row(None, f"{file}, line {line}").refuse("not a whole record on a line of its own") from None
        yield Row(fields, f"{file}, line {line}")


def _ratings(file: Stream) -> Iterator[Row]:
    """The ratings table of 2023."""
    names = (*_USER, *_ITEM, *_TIME)
    with file.text() as text:
        table = delimited_table(text.read(), names, str(file))
    found = locate_columns(table.header, (), names, str(file))
    for choices in (_USER, _ITEM, _TIME):
        if found.keys().isdisjoint(choices):
            raise Row(None, str(file)).refuse(f"none of {listing(choices)} is among {listing(table.header)}")
    body = table.body(found)
    for line, *cells in zip(body.numbers, *body.columns.values(), strict=True):
        yield Row(dict(zip(body.columns, cells, strict=True)), f"{file}, line {line}")


def _review(row: Row) -> Event:
    """In 2023 the variants of a product share a parent, and only the parent has metadata."""
    user, item, written = (row.get(str, *names).strip() for names in (_USER, _ITEM, _TIME))
    time = float(written) if written.isascii() and written.isdigit() else math.inf
    if not (user and item and math.isfinite(time)):
        raise row.refuse("expected a user, a product, and a time in whole seconds or milliseconds")
    return Event(user, time / 1000 if time > _LAST_SECOND else time, item, _ACTION)


def _plain(text: str) -> str:
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text)).split())


def _product(row: Row) -> tuple[str, str, str]:
    """Title, category and subcategory. A path starts with the department, which all products share."""
    path = row.get(list, "categories", "category", default=[])
    levels = [_plain(str(each)) for each in (path[0] if path and isinstance(path[0], list) else path)][1:3]
    return _plain(row.get(str, "title", default="")), *(*levels, "", "")[:2]  # type: ignore[return-value]


def read_amazon(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    notes: list[str] = []
    named = path.is_file() and path.suffix.lower() != ".zip"
    around = [each for each in streams(path.parent if named else path) if each.name.endswith(_ENDINGS)]
    logs = [Stream(path)] if named else [each for each in around if not each.name.startswith("meta")]
    log = first_of(logs, "file of reviews", path, notes)
    events = [_review(row) for row in (_ratings if log.name.endswith(".csv") else _records)(log)]
    if not events:
        raise InputError(f"{log} holds no reviews. Download it again.")
    sources = (log.source(len(events)),)
    beside = [each for each in around if each.name.startswith("meta") and each.folder == log.folder]
    if not beside:
        notes.append(f"A run needs the products' titles. Put the release's meta_ file beside {log}.")
        untitled = {event.item: ("", "", "") for event in events}
        return replace(next_item_windows(events, untitled, cohort, seed, sources, notes), items=())
    own = [each for each in beside if each.name.partition("_")[2].partition(".")[0] in log.name]
    meta = first_of(own or beside, "metadata", log.folder, notes)
    products = [(row.get(str, *_ITEM).strip(), _product(row)) for row in _records(meta)]
    if not products:
        raise InputError(f"{meta} holds no products. Download it again.")
    described = {name: product for name, product in products if product[0]}
    if not any(product[1] for product in described.values()):
        notes.append("The products have no categories, so no window counts as multi-intent.")
    return next_item_windows(events, described, cohort, seed, (*sources, meta.source(len(products))), notes)
