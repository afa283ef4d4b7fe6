"""Inspect's logs, in JSON, with a row for each sample and epoch."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core.cells import to_number
from ...core.errors import InputError, listing
from ...core.statuses import CANCELLED, CUT_OFF, INVALID, NOT_RUN, OK, REFUSED, TOO_LONG, UNSCORED
from ...core.storage import opened
from ..costs.usage import ITEMISED, as_cell
from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table, starts_like
from .inspect_epochs import attempts, one_row, reduced_scores, reducer_of
from .inspect_reruns import reruns
from .inspect_usage import failed_in_scoring, other_models, usage_columns
from .samples import count, listed, sample_table, status_of_error, under

#: Inspect's words for a score: correct, partly so, incorrect and no answer.
_VALUES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_STATUS_BY_STOP_REASON = {"content_filter": REFUSED, "model_length": TOO_LONG, "max_tokens": CUT_OFF}
#: A log starts with its status and its `eval`, which are looked for in so many bytes.
_HEADER_BYTES = 1 << 22
_HEADER_KEY = re.compile(r'"(status|eval)"\s*:\s*')


def _recognises(file: InputFile) -> bool:
    return len(file.json_values) == 1 and under(file.json_values[0][1], "eval", "task") is not None


def table_of_log(log: dict[str, Any], file: InputFile) -> Table:
    """Return the table of a whole log."""
    run = log.get("eval") or {}
    samples = sorted(listed(log.get("samples")), key=lambda sample: _place(sample.get("id")))
    if not samples:
        raise InputError(f"{file.name} holds no samples. Run Inspect again, without --no-log-samples.")
    scored = [{} if sample.get("invalidation") else dict(_scores(sample.get("scores"))) for sample in samples]
    names = list(dict.fromkeys(name for own in scored for name in own))
    rows = [
        _row(sample, run, has_score=any(own.get(name) is not None for name in names[:1])) | own
        for sample, own in zip(samples, scored, strict=True)
    ]
    rows += _never_run(samples, run, why=CANCELLED if log.get("status") == "cancelled" else NOT_RUN)
    if reducer := reducer_of(run):
        rows = _reduced(rows, names, reducer, log, file)
    if others := sorted({model for sample in samples for model in other_models(sample, run)}):
        file.warnings.append(
            f"The samples in {file.name} also called {listing(others)}. Those calls count in the cost of "
            f"{run.get('model')}, but not in its columns of tokens."
        )
    rows = [row | {ITEMISED: as_cell(row.get(ITEMISED, ()))} for row in rows]
    return sample_table(rows, file, scores=names, unread=["sample", "epoch"])


def _reduced(
    rows: list[dict[str, Any]], names: Sequence[str], reducer: str, log: dict[str, Any], file: InputFile
) -> list[dict[str, Any]]:
    """Return a row for each sample, with the scores of these `names` as Inspect reduced them over its epochs."""
    epochs_of = defaultdict(list)
    for row in rows:
        epochs_of[str(row["sample"])].append(row)
    epochs = max(count(log, "eval", "config", "epochs"), *map(len, epochs_of.values()))
    scores = reduced_scores(log, reducer)
    if not scores and epochs == 1:
        return rows
    if not scores:
        raise InputError(
            f"{file.name} scores each sample by {reducer!r} over its epochs, but does not hold those scores. Finish "
            "the run with `inspect eval-retry`, or score it with `inspect score`."
        )
    file.warnings.append(
        f"As in Inspect, a sample's score in {file.name} is {reducer!r} over its epochs. Its tokens and cost are "
        f"those of {attempts(reducer, epochs)} attempts."
    )
    reduced = []
    for sample, own in epochs_of.items():
        row = one_row(own, reducer) | dict.fromkeys(names)
        reduced.append(row | dict(_scores(scores.get(sample))) if row["status"] == OK else row)
    return reduced


def _place(sample_id: Any) -> tuple[int, str]:
    """Return a key that sorts samples by their ids, since an archive has them in the order that they finished."""
    return (sample_id, "") if isinstance(sample_id, int) else (0, str(sample_id))


def _named(sample_id: Any, epoch: Any, run: dict[str, Any]) -> dict[str, Any]:
    task = run.get("task")
    names = {"id": f"{task}/{sample_id}", "sample": sample_id, "task": task, "system": run.get("model")}
    return names | {"repeat": epoch, "epoch": epoch}


def _row(sample: dict[str, Any], run: dict[str, Any], *, has_score: bool) -> dict[str, Any]:
    """Return a sample's columns other than its scores."""
    return _named(sample.get("id"), sample.get("epoch"), run) | {
        "status": _status(sample, has_score=has_score),
        "prompt": _prompt(sample),
        **usage_columns(sample, run),
        "seconds": sample.get("total_time"),
        "metadata": sample.get("metadata") or None,
    }


def stop_reason(sample: dict[str, Any]) -> Any:
    """Return why the model's last reply ended."""
    return next((choice.get("stop_reason") for choice in listed(under(sample, "output", "choices"))), None)


def _status(sample: dict[str, Any], *, has_score: bool) -> str:
    """Return why the sample has no score. A reply that was scored is ok, since a refusal may be the right answer."""
    if sample.get("invalidation"):
        return INVALID
    error = sample.get("error")
    if "CancelledError" in str(under(error, "message")):
        return CANCELLED
    if has_score and (not error or failed_in_scoring(sample)):
        return OK
    if unanswered := _STATUS_BY_STOP_REASON.get(str(stop_reason(sample))):
        return unanswered
    return status_of_error(under(error, "message")) if error and not failed_in_scoring(sample) else UNSCORED


def _prompt(sample: dict[str, Any]) -> str:
    """Return the sample's input: its text, or the text of its turns. A long one is kept apart, as an attachment."""
    given = sample.get("input")
    contents = [given] if isinstance(given, str) else [turn.get("content") for turn in listed(given)]
    parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else listed(each))]
    texts = [as_text(part.get("text")) for part in parts]
    return "\n".join(under(sample, "attachments", text.removeprefix("attachment://")) or text for text in texts)


def _scores(scores: Any) -> Iterator[tuple[str, Any]]:
    """Yield each scorer's name with its number. A dict of values gives NAME.KEY for each."""
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        value = under(score, "value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", _number(each)) for key, each in value.items())
        elif (number := _number(value)) is not None:
            yield scorer, number


def _number(value: Any) -> Any:
    """Return a score as a number. A word that Inspect gives no number to stays, to be refused with its place."""
    if isinstance(value, float) and math.isnan(value):  # Inspect's mark for a sample that could not be scored
        return None
    if not isinstance(value, str):
        return value
    number = _VALUES.get(value.lower(), to_number(value))
    return value if number is None else number


def _never_run(samples: list[dict[str, Any]], run: dict[str, Any], *, why: str) -> list[dict[str, Any]]:
    """Return a row with no score for each sample and epoch that was planned, and that the log lacks."""
    planned = under(run, "dataset", "sample_ids") or []
    epochs = range(1, (under(run, "config", "epochs") or 1) + 1)
    logged = {(str(sample.get("id")), sample.get("epoch")) for sample in samples}
    lacking = [(each, epoch) for each in planned for epoch in epochs if (str(each), epoch) not in logged]
    return [_named(each, epoch, run) | {"status": why} for each, epoch in lacking]


def _is_log(path: Path) -> bool:
    is_list_of_logs = path.name == "logs.json"
    return path.suffix == ".json" and not is_list_of_logs and starts_like(path, b'"status"', b'"eval"')


def _header(path: str) -> dict[str, Any]:
    """Return a log's status and its `eval` without reading its samples, or nothing if they cannot be read."""
    with opened(path) as file:
        start = file.read(_HEADER_BYTES).decode(errors="replace")
    header: dict[str, Any] = {}
    end = 0
    try:
        while len(header) < 2 and (key := _HEADER_KEY.search(start, end)):
            header[key[1]], end = json.JSONDecoder().raw_decode(start, key.end())
    except (ValueError, RecursionError):
        return {}
    return header


def _replaced(paths: Sequence[str]) -> dict[str, str]:
    return reruns({path: _header(path) for path in paths})


FORMAT = Format(
    recognises=_recognises,
    read=lambda file: table_of_log(file.json_values[0][1], file),
    is_log=_is_log,
    replaced=_replaced,
)
