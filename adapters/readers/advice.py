"""The options to suggest when a table of readers lacks the expected columns."""

import shlex
from collections.abc import Sequence

from ...core.cells import matches
from ...core.readers import BASELINES
from ..tables.hints import hinted
from .layout import ReaderColumns


def reader_advice(header: Sequence[str], keys: Sequence[str], columns: ReaderColumns) -> str:
    """Return a sentence with the options that would name the parts which `header` lacks, or "" if there are none.

    `keys` are the parts that the table needs beside its items and values: the query, and perhaps the reader.
    """
    item = columns.item_part
    value = columns.value_part
    options = []
    if columns.operator is None and hinted("score", header) and not hinted("utility", header):
        item = "condition"
        value = "score"
        options += ["--operator", "|".join(BASELINES)]
    expected = {part: columns.column(part) for part in keys} | {item: item, value: columns.column(value)}
    for part, name in expected.items():
        if not matches(header, name):
            guesses = hinted(part, header)
            options += [f"--{part}", shlex.quote(guesses[0]) if guesses else "COL"]
    if not options:
        return ""
    return f" Check these, and add them to the command: {' '.join(options)}"
