"""REES46: the first events of each shopping session, and whether a purchase follows soon after.

A month does not fit in memory. Events go to a DuckDB file, which works through the sessions a share at a time.
Every value from the file reaches it as data, never as part of a query.
"""

import io
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyarrow import compute, csv

from ...core.cells import position
from ...core.errors import InputError, listing
from ...core.progress import track
from ...core.windows import SHOPPING, Windows
from ..datasets.reading import Reading
from ..tables.streams import Stream, first_of, streams
from .cohort import UNNAMED, Cohort, Window, catalogue, pack

SHORTEST, _HEADER_WITHIN = 3, 30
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
#: Events of one second are taken in this order.
_ACTIONS = ("view", "cart", "remove_from_cart", "purchase")
KNOWN = ("carts", "products", "log_price", "log_seconds")
_CHUNK_CHARACTERS, _ROWS_AT_ONCE, _MEMORY = 1 << 25, 2_000_000, "2GB"

_PARSED = """
CREATE OR REPLACE TEMP TABLE parsed AS SELECT
    md5_number_lower($seed || nullif(trim(user_session), '')) AS session,
    epoch(try_cast(replace(event_time, ' UTC', '') AS TIMESTAMP)) AS time,
    list_position($actions, lower(trim(event_type)))::TINYINT AS action,
    trim(category_id) AS category, trim(category_code) AS code,
    try_cast(replace(price, ',', '.') AS DOUBLE) AS price, hash(user_id) AS shopper, trim(product_id) AS name
FROM chunk
"""
_UNREADABLE = """
SELECT rowid, CASE WHEN time IS NULL THEN 'event_time' WHEN action IS NULL THEN 'event_type' ELSE 'price' END
FROM parsed WHERE NOT coalesce(isfinite(time + action + price), false) ORDER BY rowid LIMIT 1
"""
_NUMBERED = """
CREATE OR REPLACE TEMP TABLE numbered AS
SELECT *, row_number() OVER (PARTITION BY session ORDER BY time, action, name, price, category, code) AS place
FROM (SELECT DISTINCT * FROM events WHERE session % $shares = $share)
"""
_SESSIONS = """
CREATE OR REPLACE TEMP TABLE sessions AS SELECT session, bought <= ends + $horizon AS bought, CASE
    WHEN (session >> 16) % $stride > 0 THEN 'skipped by the stride'
    WHEN ends IS NULL THEN 'the session is too short'
    WHEN bought <= ends THEN 'a purchase falls inside the window'
    WHEN ends + $horizon > $last THEN 'the file ends before the horizon does' END AS reason
FROM (SELECT session, max(time) FILTER (place = $length) AS ends, min(time) FILTER (action = 4) AS bought
      FROM numbered GROUP BY session)
"""
_KEPT = """
INSERT INTO kept SELECT numbered.*, coalesce(bought, false) FROM numbered
JOIN (SELECT * FROM sessions WHERE reason IS NULL ORDER BY session LIMIT $size) USING (session) WHERE place <= $length
"""
_COHORT = """
SELECT session, any_value(shopper ORDER BY place), any_value(bought), list([category, code] ORDER BY place),
    list(action ORDER BY place), count(*) FILTER (action = 2), count(DISTINCT name),
    ln(1 + greatest(avg(price ORDER BY place), 0)), ln(1 + max(time) - min(time))
FROM kept WHERE session IN (SELECT DISTINCT session FROM kept ORDER BY session LIMIT $size)
GROUP BY session ORDER BY session
"""


def _chunks(file: Stream) -> Iterator[Any]:
    """Arrow tables of the wanted columns, as text: a category's id has more digits than a float holds."""
    with file.text() as text:
        opening = islice(iter(text.readline, ""), _HEADER_WITHIN)
        first = next((line for line in opening if "event_time" in line.lower()), "")
        if not first:
            raise InputError(f"{file} is not a REES46 event log: it has no header with event_time. Check the path.")
        separator = max(",;\t", key=first.count)
        header = [cell.strip(' "\n') for cell in first.split(separator)]
        try:
            wanted = {str(position(header, name)): name for name in _COLUMNS}
        except InputError as error:
            raise InputError(f"{file} is not a REES46 event log. {error}") from None
        reading = csv.ReadOptions(column_names=list(map(str, range(len(header)))), block_size=1 << 22)
        kinds = csv.ConvertOptions(include_columns=list(wanted), column_types=dict.fromkeys(wanted, pa.string()))
        parsing = csv.ParseOptions(
            delimiter=separator, invalid_row_handler=lambda row: "error" if row.text.strip(" \t,;") else "skip"
        )
        while block := text.read(_CHUNK_CHARACTERS) + text.readline():
            try:
                table = csv.read_csv(io.BytesIO(block.encode()), reading, parsing, kinds)
            except pa.ArrowInvalid as error:
                raise InputError(
                    f"{file}: {str(error)[:300]!r}. Complete or remove that row; a last one may have been cut off."
                ) from error
            blank = reduce(compute.and_, (compute.equal(column, "") for column in table.columns))
            yield table.filter(compute.invert(blank)).rename_columns(list(wanted.values()))


def _load(database: Any, file: Stream, seed: int) -> int:
    rows = 0
    for chunk in _chunks(file):
        database.register("chunk", chunk)
        database.execute(_PARSED, {"seed": f"{seed} ", "actions": list(_ACTIONS)})
        if bad := database.execute(_UNREADABLE).fetchone():
            raise InputError(
                f"{file}, row {rows + bad[0] + 1:,}, column {bad[1]!r}: {listing([chunk[bad[1]][bad[0]]])} cannot be "
                f"read. Times are like 2019-10-01 00:00:00 UTC, prices are numbers, and events are {listing(_ACTIONS)}."
            )
        database.execute("INSERT INTO events FROM parsed" if rows else "CREATE OR REPLACE TABLE events AS FROM parsed")
        rows += len(chunk)
    if not rows:
        raise InputError(f"{file} has a header but no events. Download it again.")
    return rows


def _windows(database: Any, size: int, longest: int) -> tuple[Windows, ...]:
    found = database.execute(_COHORT, {"size": size}).fetchall()
    kinds = sorted({tuple(event) for row in found for event in row[3]})
    number = {kind: at for at, kind in enumerate(kinds)}
    rows = [
        Window(
            at,
            str(user),
            [number[tuple(each)] for each in events],
            [_ACTIONS[each - 1] for each in actions],
            [bought],
            known=known,
        )
        for at, (_, user, bought, events, actions, *known) in enumerate(found)
    ]
    items = catalogue([(code.replace(".", " ").replace("_", " ") or UNNAMED, code or name, "") for name, code in kinds])
    return (pack(rows, items, SHOPPING, longest, known_names=KNOWN),) if rows else ()


def read_rees46(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    """Every window has the same length and the same horizon, so neither can give its label away."""
    notes: list[str] = []
    logs = [each for each in streams(path) if each.name.endswith(".csv") or each.path == path]
    file, counts, distinct = first_of(logs, "CSV file of events", path, notes), Counter[str | None](), 0
    with tempfile.TemporaryDirectory(prefix="snrfloor-") as folder:
        try:
            with duckdb.connect(Path(folder) / "events.duckdb", config={"memory_limit": _MEMORY}) as database:
                database.execute("SET enable_progress_bar = false")
                rows = _load(database, file, seed)
                [(last, named)] = database.execute("SELECT max(time), count(session) FROM events").fetchall()
                database.execute("CREATE TABLE kept AS SELECT *, 0 AS place, false AS bought FROM events LIMIT 0")
                shares, length, size = math.ceil(rows / _ROWS_AT_ONCE), cohort.shortest or SHORTEST, cohort.size or rows
                rule = {"horizon": 60 * cohort.horizon_minutes, "last": last, "length": length, "stride": cohort.stride}
                for share in track(range(shares), "Finding sessions"):
                    distinct += database.execute(_NUMBERED, {"shares": shares, "share": share}).fetchall()[0][0]
                    database.execute(_SESSIONS, rule)
                    counts.update(dict(database.execute("SELECT reason, count(*) FROM sessions GROUP BY 1").fetchall()))
                    database.execute(_KEPT, {"size": size, "length": length})
                windows = _windows(database, size, cohort.longest)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError(f"No room to sort the events of {file} ({error}). Free some, or set TMPDIR.") from error
    if named > distinct:
        notes.append(f"{named - distinct:,} rows repeat another, and count once.")
    for each in windows * (size > 1):
        if unnamed := int((each.items["text"].to_numpy()[each.history] == UNNAMED).all(axis=1).sum()):
            notes.append(f"{unnamed:,} of {len(each):,} windows have no category code, so no text to reason from.")
    if rows > named:
        notes.append(f"{rows - named:,} rows have no session, and are left out.")
    dropped = dict(sorted((reason, count) for reason, count in counts.items() if reason))
    return Reading(windows, rows, counts[None], dropped, (file.source(rows),), tuple(notes))
