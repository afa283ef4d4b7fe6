"""The quick way through a large delimited file that has no quotes, blank rows or other oddities."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .header import Header
from .table import SYSTEM_POOL, TOTALS_WITHIN_LAST, Body, check_rows, text_body

#: A shorter text is read in a moment either way.
_LEAST_CHARACTERS = 1_000_000


def plain_body(text: str, separator: str, header: Header, places: dict[str, int], name: str) -> Body | None:
    """Return the columns at `places`, or None if the text needs the reader that can say what is wrong and where."""
    if len(text) < _LEAST_CHARACTERS or header.line != 1 or '"' in text:
        return None
    if " " in text and (f"{separator} " in text or "\n " in text):
        return None
    numbered = [str(at) for at in range(len(header.names))]
    wanted = [str(at) for at in sorted({0, *places.values()})]
    try:
        read = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(skip_rows=1, column_names=numbered),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.large_string())),
            memory_pool=SYSTEM_POOL,
        )
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None
    blank_or_header = pc.is_in(pc.utf8_trim_whitespace(read["0"]), pa.array(["", header.names[0].strip()]))
    if pc.any(blank_or_header).as_py():
        return None
    check_rows(len(read), name)
    numbers = range(2, len(read) + 2)
    last_rows = [line.split(separator) for line in _last_lines(text, min(TOTALS_WITHIN_LAST, len(read)))]
    columns = {column: read[str(at)] for column, at in places.items()}
    return text_body(numbers, columns, zip(numbers[-TOTALS_WITHIN_LAST:], last_rows, strict=True), name)


def _last_lines(text: str, count: int) -> list[str]:
    """Return the text's last lines, without making a copy of the rest."""
    start = len(text) - 1
    for _ in range(count):
        start = text.rfind("\n", 0, start)
    return text[start + 1 :].split("\n")[:count]
