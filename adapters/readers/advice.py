"""The options to suggest when a table of readers lacks the expected columns."""

import shlex
from collections.abc import Mapping, Sequence

from ...core.cells import matches
from ...core.readers import BASELINES
from ..tables.files import FILE_COLUMN, Tabular, read_each
from ..tables.hints import hinted


def reader_advice(data: Tabular, parts: Sequence[str], named: Mapping[str, str], operator: str | None) -> str:
    """The options that would name the `parts` of a table of readers."""
    header, options = [name for name in map(str, read_each(data, [], None)[0].frame) if name != FILE_COLUMN], []
    if operator is None and not hinted("utility", header) and hinted("score", header):
        parts = [{"document": "condition", "utility": "score"}.get(part, part) for part in parts]
        options += ["--operator", "|".join(BASELINES)]
    for part in parts:
        if not matches(header, named.get(part, part)):
            options += [f"--{part}", shlex.quote([*hinted(part, header), "COL"][0])]
    return f" Check these, and add them to the command: {' '.join(options)}" if options else ""
