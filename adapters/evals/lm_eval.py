"""The files that lm-evaluation-harness writes with --log_samples, as one row per document."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..tables.json_table import json_records, table_of_records
from ..tables.json_text import Numbered, as_text
from ..tables.table import EvalTool, Format, InputFile, Table
from .lm_eval_summary import TaskSummary, read_summary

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
    run, summary = _run_and_summary(Path(file.name))
    filters = _filters(records, summary)
    has_one_filter = len(set(filters)) == 1
    examples: dict[tuple[str, int], Numbered] = {}
    times_seen: Counter[tuple[str, str]] = Counter()
    metric_by_column: dict[str, str] = {}
    for (number, record), filter_name in zip(records, filters, strict=True):
        document = as_text(record.get("doc_id"))
        # A document that comes twice through one filter stays two rows, so that it is refused as a repeat.
        times_seen[document, filter_name] += 1
        key = (document, times_seen[document, filter_name])
        if key not in examples:
            examples[key] = (number, _describe(document, record, run))
        _, example = examples[key]
        for metric in _metrics_of(record):
            column = f"{metric},{filter_name}"
            metric_by_column[column] = metric
            example[column] = record.get(metric)
            if has_one_filter:
                example[metric] = record.get(metric)
                example["filter"] = filter_name
    scores = list(metric_by_column.values() if has_one_filter else metric_by_column)
    if has_one_filter:
        metric_by_column |= {metric: metric for metric in scores}
    if len(scores) == 1:
        [only] = scores
        metric_by_column["score"] = metric_by_column[only]
        for _, example in examples.values():
            example["score"] = example.get(only)
            example["metric"] = metric_by_column[only]
    stated = _directions(records, summary)
    by_column = {column: stated[metric] for column, metric in metric_by_column.items() if metric in stated}
    tool = replace(_TOOL, scores=scores, lower_is_better=by_column)
    table = table_of_records(examples.values(), file.name, unit=unit, tool=tool)
    # Each task counts its documents from 0, so to the checks a `doc_id` would look like a repeat.
    return replace(table, only_if_named={"doc_id", *metric_by_column, *table.only_if_named})


def _filters(records: Sequence[Numbered], summary: TaskSummary) -> list[str]:
    """Return each record's filter.

    Up to version 0.4.6 a record does not name it, and a document's first record is that of the first filter. The
    names then come from the summary, or else are filter1, filter2 and so on.
    """
    named = [as_text(record.get("filter", "none")) for _, record in records]
    if any("filter" in record for _, record in records):
        return named
    copies: dict[str, list[Any]] = defaultdict(list)
    places = []
    for _, record in records:
        own = copies[as_text(record.get("doc_id"))]
        places.append(len(own))
        own.append([record.get("doc"), record.get("resps")])
    count = max(places) + 1
    # Filters read the same responses. Records that do not are of other tasks or runs, and so are repeats.
    if count == 1 or any(own != own[:1] * count for own in copies.values()):
        return named
    names = summary.filters or [f"filter{place}" for place in range(1, count + 1)]
    return [names[place] for place in places] if len(names) == count else named


def _directions(records: Sequence[Numbered], summary: TaskSummary) -> dict[str, bool]:
    """Return whether lower is better, for each metric whose direction is known.

    The summary speaks of a task's total. Under `perplexity` a document logs its log-likelihood, where higher is better.
    """
    logged = [record.get("perplexity") for _, record in records]
    if all(isinstance(value, int | float) and value <= 0 for value in logged):
        return summary.lower_is_better | {"perplexity": False}
    return summary.lower_is_better


def _metrics_of(record: dict[str, Any]) -> list[str]:
    """Return the metrics that the record lists, or its numeric fields if it has no such list."""
    if isinstance(record.get("metrics"), list):
        return list(map(str, record["metrics"]))
    return [key for key, value in record.items() if key != "doc_id" and isinstance(value, int | float)]


def _describe(document: str, record: dict[str, Any], run: dict[str, str]) -> dict[str, Any]:
    """Return a document's columns other than its scores. Its id is TASK/DOCUMENT, where the task is known."""
    example_id = f"{run['task']}/{document}" if run and document else document
    return {"id": example_id, **run, **{key: record[key] for key in _DOCUMENT_FIELDS if key in record}}


def _run_and_summary(path: Path) -> tuple[dict[str, str], TaskSummary]:
    """Return the columns `task` and `system` (MODEL@TIME), and the run's summary. A renamed file has neither.

    The task is only in the file's name, and the model only in the summary of the same time beside it.
    """
    name = _SAMPLES_NAME.fullmatch(path.name)
    if name is None:
        return {}, TaskSummary(model=None, filters=[], lower_is_better={})
    summary = read_summary(_summary_path(path, name["time"]), name["task"])
    model = summary.model or path.resolve().parent.name  # lm-eval names the folder for the model
    return {"task": name["task"], "system": f"{model}@{name['time']}"}, summary


def _summary_path(samples: Path, time: str) -> Path:
    """Return the path of a run's file of totals: results_TIME.json, or x_TIME.json after --output_path x.json."""
    usual = samples.with_name(f"results_{time}.json")
    if usual.exists():
        return usual
    others = (path for path in sorted(samples.parent.glob(f"*_{time}.json")) if not _SAMPLES_NAME.fullmatch(path.name))
    return next(others, usual)


def _summaries(paths: Sequence[str]) -> set[str]:
    """Return the names of these runs' files of totals."""
    names = {path: _SAMPLES_NAME.fullmatch(path.name) for path in map(Path, paths)}
    return {_summary_path(path, name["time"]).name for path, name in names.items() if name}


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
FORMAT = Format(
    recognises=_recognises,
    read=_read,
    side_files=_summaries,
    is_log=lambda path: bool(_SAMPLES_NAME.fullmatch(path.name)),
)
