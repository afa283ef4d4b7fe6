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
from ...core.notes import Notes
from ...core.windows import Windows
from ..datasets.reading import Reading
from ..tables.delimited import delimited_table
from ..tables.files import locate_columns
from ..tables.json_rows import Row
from ..tables.streams import Stream, first_of, streams
from .cohort import Cohort
from .next_item import Event, next_item_windows
from .packing import Item

_ENDINGS = (".json", ".jsonl", ".csv")
_ACTION = "review"
# What each field is called in the different releases. In 2023 the variants of a product share a parent, and only
# the parent has metadata, so its id comes first.
_USER = ("reviewerID", "user_id")
_ITEM = ("parent_asin", "asin")
_TIME = ("unixReviewTime", "timestamp", "sort_timestamp")
_PYTHON_DICT = re.compile(r"\s*\{\s*'")
_HTML_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_RATING = re.compile(r'"?([^,"]+)"?,"?([^,"]+)"?,"?[0-5](?:\.0)?"?,"?\d+"?\s*$')
_ROWS_LOOKED_AT = 100
#: A later time than this is in milliseconds.
_LAST_SECOND = 1e11


def _records(file: Stream) -> Iterator[Row]:
    """Yield the record on each line. The metadata of 2014 is in Python literals, which are parsed and never run."""
    for line, text in file.lines():
        try:
            fields = ast.literal_eval(text.strip()) if _PYTHON_DICT.match(text) else json.loads(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise Row(None, f"{file}, line {line}").refuse("not a whole record on a line of its own") from None
        yield Row(fields, f"{file}, line {line}")


def _ratings(file: Stream) -> Iterator[Row]:
    """Yield the rows of a ratings table as records."""
    names = (*_USER, *_ITEM, *_TIME)
    with file.text() as opened:
        text = opened.read()
    header = _missing_header(text)
    table = delimited_table(header + text, names, str(file))
    found = locate_columns(table.header, (), names, str(file))
    for choices in (_USER, _ITEM, _TIME):
        if found.keys().isdisjoint(choices):
            raise Row(None, str(file)).refuse(f"none of {listing(choices)} is among {listing(table.header)}")
    body = table.body(found)
    for line, *cells in zip(body.numbers, *body.columns.values(), strict=True):
        yield Row(dict(zip(body.columns, cells, strict=True)), f"{file}, line {line - len(header.splitlines())}")


def _missing_header(text: str) -> str:
    """Return the header line that a ratings table lacks, or "" if it has one.

    That of 2014 starts with the user, and that of 2018 with the product. A product's id is the shorter one.
    """
    rows = [_RATING.match(line) for line in text.lstrip().split("\n", _ROWS_LOOKED_AT)[:_ROWS_LOOKED_AT]]
    if rows[0] is None:
        return ""
    starts_with_product = sum(len(row[1]) - len(row[2]) for row in rows if row) < 0
    return f"{'asin,user_id' if starts_with_product else 'user_id,asin'},rating,timestamp\n"


def _review(row: Row) -> Event:
    user = row.get(str, *_USER).strip()
    item = row.get(str, *_ITEM).strip()
    digits = row.get(str, *_TIME).strip()
    time = float(digits) if digits.isascii() and digits.isdigit() else math.nan
    if not (user and item and math.isfinite(time)):
        raise row.refuse("expected a user, a product, and a time in whole seconds or milliseconds")
    if time > _LAST_SECOND:
        time /= 1000
    return Event(user=user, time=time, item=item, action=_ACTION)


def _without_html(text: str) -> str:
    return " ".join(html.unescape(_HTML_TAG.sub(" ", text)).split())


def _product(row: Row) -> Item:
    """Return a product's title and categories. A path starts with the department, which all products share."""
    path = row.get(list, "categories", "category", default=[])
    if path and isinstance(path[0], list):  # in 2014 a product has several paths
        path = path[0]
    below_department = [_without_html(str(level)) for level in path[1:3]]
    return Item(_without_html(row.get(str, "title", default="")), *below_department)


def _read_reviews(log: Stream) -> list[Event]:
    rows = _ratings(log) if log.name.endswith(".csv") else _records(log)
    events = [_review(row) for row in rows]
    if not events:
        raise InputError(f"{log} holds no reviews. Download it again.")
    return events


def _find_metadata(log: Stream, files: list[Stream], notes: Notes) -> Stream | None:
    """Return the metadata beside the log, if any. Of several, meta_Beauty.json goes with a log named for Beauty."""
    beside = [file for file in files if file.name.startswith("meta") and file.folder == log.folder]
    if not beside:
        return None
    same_department = [file for file in beside if _department(file) in log.name]
    return first_of(same_department or beside, "metadata", log.folder, notes)


def _department(metadata: Stream) -> str:
    after_meta = metadata.name.partition("_")[2]
    return after_meta.partition(".")[0]


def read_amazon(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    """Read a window for each reviewer. `path` is a folder, an archive, or a file of reviews beside its metadata.

    Without metadata the reviewers are still counted, and no window is returned.
    """
    notes = Notes()
    names_the_log = path.is_file() and path.suffix.lower() != ".zip"
    files = [file for file in streams(path.parent if names_the_log else path) if file.name.endswith(_ENDINGS)]
    logs = [Stream(path)] if names_the_log else [file for file in files if not file.name.startswith("meta")]
    log = first_of(logs, "file of reviews", path, notes)
    events = _read_reviews(log)
    notes.sources.append(log.source(len(events)))

    metadata = _find_metadata(log, files, notes)
    if metadata is None:
        notes.remark(f"A run needs the products' titles. Put the release's meta_ file beside {log}.")
        untitled = {event.item: Item() for event in events}
        return replace(next_item_windows(events, untitled, cohort, seed, notes), items=())
    products = [(row.get(str, *_ITEM).strip(), _product(row)) for row in _records(metadata)]
    if not products:
        raise InputError(f"{metadata} holds no products. Download it again.")
    titled = {name: product for name, product in products if product.text}
    if not any(product.category for product in titled.values()):
        notes.remark("The products have no categories, so no window counts as multi-intent.")
    notes.sources.append(metadata.source(len(products)))
    return next_item_windows(events, titled, cohort, seed, notes)
