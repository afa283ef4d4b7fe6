"""The list of file formats. To add one, write a module that has a `FORMAT`, and add its line here."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from . import json_table
from .table import Format, InputFile, Table

#: A file is read by the first that recognises it.
_MODULES = [
    # Binary formats come first, since a file that is not text is refused once its text is asked for.
    "tables.parquet",
    "evals.inspect_archive",
    "tables.workbook",
    "tables.unsupported",
    "tables.served_lines",
    # Text formats, from the most particular to the most general.
    "evals.inspect_json",
    "evals.helm",
    "evals.promptfoo",
    "evals.lm_eval",
    "tables.json_table",
    "evals.trec_eval",
    "tables.delimited",
]
FORMATS: list[Format] = [import_module(f"..{module}", __package__).FORMAT for module in _MODULES]


def parse(file: InputFile, json_formats: Sequence[Format] = ()) -> Table:
    """Return the file's table, going by what it holds and not by its name. `json_formats` go before plain JSON."""
    found = next(each for each in FORMATS if each.recognises(file))
    if found is json_table.FORMAT:
        found = next((each for each in json_formats if each.recognises(file)), found)
    return found.read(file)


def side_files(paths: Sequence[str]) -> set[str]:
    """Return the names of the files that accompany these tables, and are not tables themselves."""
    return {name for each in FORMATS for name in each.side_files(paths)}


def replaced_logs(paths: Sequence[str]) -> dict[str, str]:
    """Return the paths of the logs that a rerun among them replaces, each with the rerun's path."""
    files = [path for path in paths if os.path.isfile(path)] if len(paths) > 1 else []
    replaced: dict[str, str] = {}
    for each in FORMATS:
        replaced |= each.replaced([path for path in files if each.is_log(Path(path))])
    return replaced


def logs_in(folder: Path) -> list[str]:
    """Return the evaluation tools' logs at any depth of a folder, in the order of their paths."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [str(path) for path in files if any(each.is_log(path) for each in FORMATS)]
