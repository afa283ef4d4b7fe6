"""Inspect's logs, in JSON, with a row for each sample and epoch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.cells import to_number
from ...core.errors import InputError
from ..tables.json_text import as_text
from ..tables.table import Format, InputFile, Table, starts_like
from .samples import listed, sample_table, under

#: Inspect's words for a score: correct, partly so, incorrect and no answer.
_VALUES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0}
_INPUT_TOKENS = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write")


def _recognises(file: InputFile) -> bool:
    return len(file.json_values) == 1 and under(file.json_values[0][1], "eval", "task") is not None


def table_of_log(log: dict[str, Any], file: InputFile) -> Table:
    """Return the table of a whole log."""
    run = log.get("eval") or {}
    samples = sorted(listed(log.get("samples")), key=lambda sample: _place(sample.get("id")))
    if not samples:
        raise InputError(f"{file.name} holds no samples. Run Inspect again, without --no-log-samples.")
    scored = [dict(_scores(sample)) for sample in samples]
    rows = [_row(sample, run) | own for sample, own in zip(samples, scored, strict=True)]
    rows += _never_run(samples, run, why="cancelled" if log.get("status") == "cancelled" else "not run")
    names = list(dict.fromkeys(name for own in scored for name in own))
    return sample_table(rows, file, scores=names, unread=["sample", "epoch"])


def _place(sample_id: Any) -> tuple[int, str]:
    """Return a key that sorts samples by their ids, since an archive has them in the order that they finished."""
    return (sample_id, "") if isinstance(sample_id, int) else (0, str(sample_id))


def _named(sample_id: Any, epoch: Any, run: dict[str, Any]) -> dict[str, Any]:
    task = run.get("task")
    names = {"id": f"{task}/{sample_id}", "sample": sample_id, "task": task, "system": run.get("model")}
    return names | {"repeat": epoch, "epoch": epoch}


def _row(sample: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """Return a sample's columns other than its scores. Tokens are those of the model under test, and not a grader's."""
    usage = under(sample, "model_usage", str(run.get("model"))) or {}
    error = sample.get("error")
    status = "ok"
    if error:
        status = "cancelled" if "CancelledError" in str(under(error, "message")) else "errored"
    return _named(sample.get("id"), sample.get("epoch"), run) | {
        "status": status,
        "prompt": _prompt(sample),
        "tokens_in": sum(usage.get(name) or 0 for name in _INPUT_TOKENS) if usage else None,
        "tokens_out": usage.get("output_tokens"),
        "cost": usage.get("total_cost"),
        "seconds": sample.get("total_time"),
        "metadata": sample.get("metadata") or None,
    }


def _prompt(sample: dict[str, Any]) -> str:
    """Return the sample's input: its text, or the text of its turns. A long one is kept apart, as an attachment."""
    given = sample.get("input")
    contents = [given] if isinstance(given, str) else [turn.get("content") for turn in listed(given)]
    parts = [part for each in contents for part in ([{"text": each}] if isinstance(each, str) else listed(each))]
    texts = [as_text(part.get("text")) for part in parts]
    return "\n".join(under(sample, "attachments", text.removeprefix("attachment://")) or text for text in texts)


def _scores(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each scorer's name with its number. A dict of values gives NAME.KEY for each."""
    scores = sample.get("scores")
    for scorer, score in scores.items() if isinstance(scores, dict) else ():
        value = under(score, "value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{key}", _number(each)) for key, each in value.items())
        else:
            yield scorer, _number(value)


def _number(value: Any) -> Any:
    """Return a score as a number. A word that Inspect gives no number to stays, to be refused with its place."""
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


FORMAT = Format(recognises=_recognises, read=lambda file: table_of_log(file.json_values[0][1], file), is_log=_is_log)
