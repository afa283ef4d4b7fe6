"""Amazon reviews in the layouts of 2014, 2018 and 2023."""

import ast
import html
import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...core.errors import InputError
from ...core.windows import Windows
from ..json_rows import Row
from ..reading import Reading
from ..streams import Stream, first_of, streams
from .cohort import Cohort
from .next_item import Event, next_item_windows

_ENDINGS = (".json", ".jsonl", ".csv")
_ACTION = "review"
#: A later time than this is in milliseconds.
_LAST_SECOND = 1e11


def _records(file: Stream) -> Iterator[Row]:
    """One to a line. The metadata of 2014 is written as Python literals, which are parsed and never run."""
    for line, text in file.lines():
        try:
            fields = ast.literal_eval(text.strip()) if re.match(r"\s*\{\s*'", text) else json.loads(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise Row(None, f"{file}, line {line}").refuse("not a whole record") from None
        yield Row(fields, f"{file}, line {line}")


def _ratings(file: Stream) -> Iterator[Row]:
    """The ratings table of 2023."""
    header, separator = list[str](), ","
    for line, text in file.lines():
        separator = separator if header else max(",;\t", key=text.count)
        cells = [cell.strip(' "') for cell in text.split(separator)]
        if header:
            yield Row(dict(zip(header, cells, strict=False)), f"{file}, line {line}")
        header = header or [cell.lower() for cell in cells]


def _review(row: Row) -> Event:
    """In 2023 the variants of a product share a parent, and only the parent has metadata."""
    user, item = row.get(str, "reviewerID", "user_id"), row.get(str, "parent_asin", "asin")
    written = row.get(str, "unixReviewTime", "timestamp", "sort_timestamp")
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
    products = [(row.get(str, "parent_asin", "asin"), _product(row)) for row in _records(meta)]
    described = {name: product for name, product in products if product[0]}
    if not any(product[1] for product in described.values()):
        notes.append("The products have no categories, so no window counts as multi-intent.")
    return next_item_windows(events, described, cohort, seed, (*sources, meta.source(len(products))), notes)
