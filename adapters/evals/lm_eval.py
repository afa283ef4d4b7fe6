"""The files that lm-evaluation-harness writes with --log_samples, as one row per document."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..tables.json_table import json_records, table_of_records
from ..tables.json_text import Numbered, as_text
from ..tables.table import EvalTool, Format, InputFile, Table
from ..tables.text import decode

_SAMPLES_NAME = re.compile(r"samples_(?P<task>.+)_(?P<time>\d{4}-\d\d-\d\dT[\d.-]*\d)\.jsonl?(?:\.gz)?")
_DOCUMENT_FIELDS = ("doc_id", "doc", "target", "doc_hash")


def _recognises(file: InputFile) -> bool:
    if not file.json_values or '"filtered_resps"' not in file.text:
        return False
    _, records = json_records(file)
    return any("doc_id" in first and "filtered_resps" in first for _, first in records[:1])


def _read(file: InputFile) -> Table:
    """A document comes once for each filter. Its scores go side by side, named as in lm-eval: exact_match,strict."""
    unit, records = json_records(file)
    run = _run_columns(Path(file.name))
    has_one_filter = len({_filter_of(record) for _, record in records}) == 1
    examples: dict[tuple[str, int], Numbered] = {}
    times_seen: Counter[tuple[str, str]] = Counter()
    score_columns = set()
    for number, record in records:
        document = as_text(record.get("doc_id"))
        filter_name = _filter_of(record)
        # A document that comes twice through one filter stays two rows, so that it is refused as a repeat.
        times_seen[document, filter_name] += 1
        key = (document, times_seen[document, filter_name])
        if key not in examples:
            examples[key] = (number, _describe(document, record, run))
        _, example = examples[key]
        for metric in _metrics_of(record):
            column = f"{metric},{filter_name}"
            score_columns.add(column)
            example[column] = record.get(metric)
            if has_one_filter:
                example[metric] = record.get(metric)
                example["filter"] = filter_name
    if len(score_columns) == 1:
        [only] = score_columns
        for _, example in examples.values():
            example["score"] = example.get(only)
    table = table_of_records(examples.values(), file.name, unit=unit, tool=_TOOL)
    # Each task counts its documents from 0, so to the checks a `doc_id` would look like a repeat.
    restating = {"doc_id", *score_columns, *(column.partition(",")[0] for column in score_columns)}
    return replace(table, only_if_named=restating.union(table.only_if_named))


def _filter_of(record: dict[str, Any]) -> str:
    return as_text(record.get("filter", "none"))


def _metrics_of(record: dict[str, Any]) -> list[str]:
    """Return the metrics that the record lists, or its numeric fields if it has no such list."""
    if isinstance(record.get("metrics"), list):
        return list(map(str, record["metrics"]))
    return [key for key, value in record.items() if key != "doc_id" and isinstance(value, int | float)]


def _describe(document: str, record: dict[str, Any], run: dict[str, str]) -> dict[str, Any]:
    """Return a document's columns other than its scores. Its id is TASK/DOCUMENT, where the task is known."""
    example_id = f"{run['task']}/{document}" if run and document else document
    return {"id": example_id, **run, **{key: record[key] for key in _DOCUMENT_FIELDS if key in record}}


def _run_columns(path: Path) -> dict[str, str]:
    """Return `task` and `system` (MODEL@TIME), or nothing if the file has been renamed.

    The task is only in the file's name, and the model only in the summary of the same time beside it.
    """
    name = _SAMPLES_NAME.fullmatch(path.name)
    if name is None:
        return {}
    summary = path.with_name(_summary_name(name))
    try:
        model = str(json.loads(decode(summary.read_bytes(), summary))["model_name"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        model = path.resolve().parent.name  # lm-eval names the folder for the model
    return {"task": name["task"], "system": f"{model}@{name['time']}"}


def _summary_name(samples_name: re.Match[str]) -> str:
    return f"results_{samples_name['time']}.json"


def _summaries(paths: Sequence[str]) -> set[str]:
    """Return the names of these runs' files of totals."""
    names = [_SAMPLES_NAME.fullmatch(Path(path).name) for path in paths]
    return {_summary_name(name) for name in names if name}


def _runs_called(labels: Sequence[str], name: str) -> list[str]:
    """Return the runs, each labelled MODEL@TIME, of the model `name`, or else those with `name` in their time."""
    by_model = []
    by_time = []
    for label in labels:
        model, _, time = label.rpartition("@")
        _, _, without_organisation = model.rpartition("/")
        if name in (model, without_organisation):
            by_model.append(label)
        if name in time:
            by_time.append(label)
    return by_model or by_time


_TOOL = EvalTool(
    must_agree={
        "doc_hash": "The runs are of different documents",
        "filter": "The runs were scored through different filters",
    },
    runs_called=_runs_called,
)
FORMAT = Format(recognises=_recognises, read=_read, side_files=_summaries)
