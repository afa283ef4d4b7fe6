"""REES46: the first events of each shopping session, and whether a purchase follows soon after.

A month does not fit in memory. Events go to DuckDB, which spills to disk and judges a share of the sessions at a time.
Every value from the file reaches it as data, never as part of a query.
"""

import math
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa
from pyarrow import compute, csv

from ...core.cells import position
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.progress import track
from ...core.windows import SHOPPING, Windows
from ..datasets.reading import Reading
from ..tables.streams import Stream, first_of, streams
from .cohort import Cohort
from .packing import UNNAMED, Choices, Item, Window, catalogue, pack

#: The default of a cohort's `shortest`, which here is the length of every window.
SHORTEST = 3
_HEADER_WITHIN_LINES = 30
_COLUMNS = (
    "event_time",
    "event_type",
    "product_id",
    "category_id",
    "category_code",
    "price",
    "user_id",
    "user_session",
)
_LABELS = ("event_type", "product_id", "category_id", "category_code", "user_session")
#: Events of one second are taken in this order. The queries number them from 1, so 2 is a cart and 4 a purchase.
_ACTIONS = ("view", "cart", "remove_from_cart", "purchase")
#: The numbers that are known when a window ends, in the order of the last columns of `_COHORT`.
KNOWN = ("carts", "products", "log_price", "log_seconds")
_BLOCK_CHARACTERS = 2**21
_BLOCKS_IN_CHUNK = 16
_ROWS_AT_ONCE = 4_000_000
_MEMORY = "1500MB"
_HASHES = 2**64

#: A category's id and code are most of a row, so events keep their hash, and `categories` says what each stands for.
#: `details` is a hash of all that tells an event from another of its session, time and action.
_TABLES = """
CREATE TABLE events (
    session UBIGINT, time DOUBLE, action TINYINT, price DOUBLE, shopper UBIGINT, name VARCHAR, category_hash UBIGINT,
    details UBIGINT, CHECK (coalesce(isfinite(time + action + price), false)));
CREATE TABLE categories (category_hash UBIGINT, category VARCHAR, code VARCHAR);
CREATE TABLE eligible (session UBIGINT, bought BOOLEAN);
CREATE MACRO time_in(cell) AS
    epoch(coalesce(try_cast(cell AS TIMESTAMP), try_cast(replace(cell, ' UTC', '') AS TIMESTAMP)));
CREATE MACRO action_in(cell, actions) AS coalesce(list_position(actions, cell), list_position(actions, lower(cell)));
CREATE MACRO price_in(cell) AS coalesce(try_cast(cell AS DOUBLE), try_cast(replace(cell, ',', '.') AS DOUBLE));
"""
#: A session becomes a seeded hash, so ordering by it gives a random order. That hash is slow, so each is made once.
_ADD_EVENTS = """
INSERT INTO events SELECT *, hash(amount, shopper, product_id, category_hash) FROM (
    SELECT session, time_in(event_time), action_in(event_type, $actions), price_in(price) AS amount,
        hash(user_id) AS shopper, product_id, hash(category_id, category_code) AS category_hash
    FROM chunk JOIN (SELECT user_session, md5_number_lower($seed || nullif(user_session, '')) AS session
                     FROM (SELECT DISTINCT user_session FROM chunk)) USING (user_session))
"""
_ADD_CATEGORIES = """
INSERT INTO categories SELECT hash(category_id, category_code), category_id, category_code
FROM (SELECT DISTINCT category_id, category_code FROM chunk)
"""
#: The first row of the chunk with a cell that does not parse, and that cell's column.
_UNREADABLE = """
SELECT row, CASE WHEN time IS NULL THEN 'event_time' WHEN action IS NULL THEN 'event_type' ELSE 'price' END
FROM (SELECT row_number() OVER () - 1 AS row, time_in(event_time) AS time, action_in(event_type, $actions) AS action,
      price_in(price) AS amount FROM chunk)
WHERE NOT coalesce(isfinite(time + action + amount), false) ORDER BY row LIMIT 1
"""
#: For one share of the sessions: their distinct events, whether they buy within the horizon, and any reason that they
#: are not eligible. That takes only the time at which a window ends, so no session is sorted.
_SESSIONS = """
CREATE OR REPLACE TABLE sessions AS SELECT session, events, coalesce(bought <= ends + $horizon, false) AS bought, CASE
    WHEN (session >> 16) % $stride::UBIGINT > 0 THEN 'skipped by the stride'
    WHEN ends IS NULL THEN 'the session is too short'
    WHEN bought <= ends THEN 'a purchase falls inside the window'
    WHEN ends + $horizon > $last THEN 'the file ends before the horizon does' END AS reason
FROM (SELECT session, count(*) AS events, min(time, $length)[$length] AS ends, min(time) FILTER (action = 4) AS bought
      FROM (SELECT DISTINCT session, time, action, details FROM events
            WHERE session BETWEEN $low::UBIGINT AND $high::UBIGINT) GROUP BY session)
"""
_COUNT_SESSIONS = "SELECT reason, count(*), sum(events) FROM sessions GROUP BY reason"
_ADD_ELIGIBLE = """
INSERT INTO eligible SELECT session, bought FROM sessions WHERE reason IS NULL
QUALIFY row_number() OVER (PARTITION BY bought ORDER BY session) <= $size
"""
#: The opening events of `size` eligible sessions, each with its place in its session. They are the first `purchases`
#: sessions that buy, and then the first of the others.
_KEPT = """
CREATE TABLE kept AS
SELECT *, row_number() OVER (PARTITION BY session ORDER BY time, action, name, price, category, code) AS place
FROM (SELECT DISTINCT * FROM events JOIN (
    FROM eligible ORDER BY bought AND row_number() OVER (PARTITION BY bought ORDER BY session) <= $purchases DESC,
        session LIMIT $size) USING (session))
JOIN (SELECT DISTINCT * FROM categories) USING (category_hash) QUALIFY place <= $length
"""
#: One row for each session of the cohort.
_COHORT = """
SELECT session, any_value(shopper ORDER BY place), any_value(bought), list([category, code] ORDER BY place),
    list(action ORDER BY place), count(*) FILTER (action = 2), count(DISTINCT name),
    ln(1 + greatest(avg(price ORDER BY place), 0)), ln(1 + max(time) - min(time))
FROM kept GROUP BY session ORDER BY session
"""


class _Session(NamedTuple):
    """A row of `_COHORT`. Each event has an action's number, and a category as its id and its code."""

    shopper: int
    bought: bool
    categories: list[tuple[str, str]]
    actions: list[int]
    known: list[float]


class _Counts(NamedTuple):
    """What became of a file's rows and of its sessions."""

    rows_in_sessions: int
    distinct_rows: int
    eligible: int
    dropped: dict[str, int]


def _skip_if_blank(row: Any) -> str:
    """Tell Arrow what to do with a row that has the wrong number of cells."""
    return "error" if row.text.strip(" \t,;") else "skip"


def _blocks(file: Stream) -> Iterator[Any]:
    """Yield Arrow tables of the wanted columns, as text: a category's id has more digits than a float holds."""
    with file.text() as text:
        opening = islice(iter(text.readline, ""), _HEADER_WITHIN_LINES)
        header_line = next((line for line in opening if "event_time" in line.lower()), None)
        if header_line is None:
            raise InputError(f"{file} is not a REES46 event log: it has no header with event_time. Check the path.")
        separator = max(",;\t", key=header_line.count)
        header = [cell.strip(' "\n') for cell in header_line.split(separator)]
        # Arrow is given the columns' positions as their names, since the file's own names may repeat.
        positions = [str(at) for at in range(len(header))]
        try:
            wanted = [positions[position(header, name)] for name in _COLUMNS]
        except InputError as error:
            raise InputError(f"{file} is not a REES46 event log. {error}") from None
        reading = csv.ReadOptions(column_names=positions, block_size=4 * _BLOCK_CHARACTERS, use_threads=False)
        parsing = csv.ParseOptions(delimiter=separator, invalid_row_handler=_skip_if_blank)
        as_text = dict.fromkeys(wanted, pa.string())
        converting = csv.ConvertOptions(include_columns=wanted, column_types=as_text, check_utf8=False)
        while whole_lines := text.read(_BLOCK_CHARACTERS) + text.readline():
            try:
                table = csv.read_csv(pa.BufferReader(whole_lines.encode()), reading, parsing, converting)
            except pa.ArrowInvalid as error:
                fault = re.sub(r"Row #\d+: ", "", str(error))  # Arrow counts from the start of the block
                raise InputError(
                    f"{file}: {fault[:300]!r}. Complete or remove that row; a last one may have been cut off."
                ) from error
            yield _tidied(table.rename_columns(list(_COLUMNS)))


def _tidied(table: Any) -> Any:
    """Return the table without its blank rows, and without spaces around its labels."""
    blank = reduce(compute.and_, (compute.equal(column, "") for column in table.columns))
    if compute.any(blank).as_py():
        table = table.filter(compute.invert(blank))
    labels = {name: compute.utf8_trim_whitespace(table[name]) for name in _LABELS}
    return pa.table({name: table[name] for name in _COLUMNS} | labels)


def _chunks(file: Stream) -> Iterator[Any]:
    """Yield the same rows in larger tables. Each is parsed on another thread while the one before it is in use."""
    blocks = _blocks(file)

    def next_blocks() -> list[Any]:
        return list(islice(blocks, _BLOCKS_IN_CHUNK))

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next_blocks)
        while tables := coming.result():
            coming = reader.submit(next_blocks)
            yield pa.concat_tables(tables)


def _load_events(database: Any, file: Stream, seed: int) -> int:
    """Fill the table `events` from the file, and return the number of rows."""
    database.execute(_TABLES)
    rows = 0
    for chunk in _chunks(file):
        database.register("chunk", chunk)
        try:
            database.execute(_ADD_EVENTS, {"seed": f"{seed} ", "actions": list(_ACTIONS)})
        except duckdb.ConstraintException:
            row, column = database.execute(_UNREADABLE, {"actions": list(_ACTIONS)}).fetchone()
            raise InputError(
                f"{file}, row {rows + row + 1:,}, column {column!r}: {listing([chunk[column][row]])} cannot be "
                f"read. Times are like 2019-10-01 00:00:00 UTC, prices are numbers, and events are {listing(_ACTIONS)}."
            ) from None
        database.execute(_ADD_CATEGORIES)
        rows += len(chunk)
    if not rows:
        raise InputError(f"{file} has a header but no events. Download it again.")
    return rows


def _choose_sessions(database: Any, cohort: Cohort, rows: int) -> tuple[list[_Session], _Counts]:
    """Judge every session among the `rows` events, and return those of the cohort with the counts of all."""
    last_time, rows_in_sessions = database.execute("SELECT max(time), count(session) FROM events").fetchone()
    length = SHORTEST if cohort.shortest is None else cohort.shortest
    size = rows if cohort.size is None else cohort.size
    rule = {"horizon": 60 * cohort.horizon_minutes, "last": last_time, "length": length, "stride": cohort.stride}
    shares = math.ceil(rows / _ROWS_AT_ONCE)
    distinct_rows = 0
    by_reason = Counter[str | None]()
    for share in track(range(shares), "Finding sessions"):
        low = _HASHES * share // shares
        high = _HASHES * (share + 1) // shares - 1
        database.execute(_SESSIONS, rule | {"low": low, "high": high})
        for reason, count, events in database.execute(_COUNT_SESSIONS).fetchall():
            by_reason[reason] += count
            distinct_rows += events
        database.execute(_ADD_ELIGIBLE, {"size": size})
    database.execute(_KEPT, {"size": size, "purchases": cohort.purchases, "length": length})
    sessions = [
        _Session(shopper, bought, [tuple(category) for category in categories], actions, known)
        for _, shopper, bought, categories, actions, *known in database.execute(_COHORT).fetchall()
    ]
    dropped = dict(sorted((reason, count) for reason, count in by_reason.items() if reason is not None))
    return sessions, _Counts(rows_in_sessions, distinct_rows, eligible=by_reason[None], dropped=dropped)


def _category_as_item(category_id: str, code: str) -> Item:
    """Return the item that stands for a category. The log has no titles, so a code such as auto.tyres is the text."""
    if not code:
        return Item(text=UNNAMED, category=category_id)
    return Item(text=code.replace(".", " ").replace("_", " "), category=code)


def _packed(sessions: list[_Session], longest: int) -> tuple[Windows, ...]:
    categories = sorted({category for session in sessions for category in session.categories})
    row_of = {category: row for row, category in enumerate(categories)}
    windows = [
        Window(
            id=number,
            user=str(session.shopper),
            history=[row_of[category] for category in session.categories],
            actions=[_ACTIONS[action - 1] for action in session.actions],
            chosen=[session.bought],
            known=session.known,
        )
        for number, session in enumerate(sessions)
    ]
    items = catalogue([_category_as_item(category_id, code) for category_id, code in categories])
    return pack(windows, items, Choices(), domain=SHOPPING, longest=longest, known_names=KNOWN)


def _note_textless(windows: Windows, notes: Notes) -> None:
    texts = windows.items["text"].to_numpy()[windows.history]
    textless = int((texts == UNNAMED).all(axis=1).sum())
    if textless:
        notes.caution(
            "missing",
            f"{textless:,} of {len(windows):,} windows have no category code, so no text to reason from.",
            ("category_code",),
        )


def read_rees46(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    """Read a window for each eligible session, in a random order of sessions.

    Every window has the same length and the same horizon, so neither can give its label away.
    """
    notes = Notes()
    logs = [each for each in streams(path) if each.name.endswith(".csv") or each.path == path]
    file = first_of(logs, "CSV file of events", path, notes)
    with tempfile.TemporaryDirectory(prefix="snrfloor-") as folder:
        try:
            with duckdb.connect(config={"memory_limit": _MEMORY, "temp_directory": folder}) as database:
                database.execute("SET enable_progress_bar = false")
                rows = _load_events(database, file, seed)
                sessions, counts = _choose_sessions(database, cohort, rows)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError(f"No room to sort the events of {file} ({error}). Free some, or set TMPDIR.") from error
    packed = _packed(sessions, cohort.longest)

    if repeats := counts.rows_in_sessions - counts.distinct_rows:
        notes.caution("repeats", f"{repeats:,} rows repeat another, and count once.")
    if packed and cohort.size != 1:  # `data check` keeps one window, which says nothing of the rest
        _note_textless(packed[0], notes)
    if sessionless := rows - counts.rows_in_sessions:
        notes.caution("dropped", f"{sessionless:,} rows have no session, and are left out.", ("user_session",))
    return Reading(
        items=packed,
        rows=rows,
        eligible=counts.eligible,
        dropped=counts.dropped,
        notes=replace(notes, sources=[file.source(rows)]),
    )
