"""The results_TIME.json that lm-evaluation-harness writes beside its samples."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..tables.text import decode


@dataclass(frozen=True)
class Summary:
    """What a run's file of totals says about one task. A file that is missing or damaged says nothing.

    Attributes:
        model: the model's name.
        filters: the names of the task's filters, in the order that its samples are logged in.
        lower_is_better: the direction of each metric for which one is stated.
    """

    model: str | None
    filters: list[str]
    lower_is_better: dict[str, bool]


def read_summary(path: Path, task: str) -> Summary:
    """Return what the file at `path` says about the `task`."""
    try:
        whole = json.loads(decode(path.read_bytes(), path))
    except (OSError, ValueError, RecursionError):
        whole = {}
    model = _under(whole, "model_name")
    return Summary(
        model=None if model is None else str(model),
        filters=_filter_names(whole, task),
        lower_is_better=_directions(whole, task),
    )


def _under(value: Any, *keys: str) -> Any:
    """Return what nested objects hold under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _parts(value: Any, kind: type) -> Any:
    """Return the value if it is of this `kind`, a list or a dict, and otherwise an empty one."""
    return value if isinstance(value, kind) else kind()


def _filter_names(whole: Any, task: str) -> list[str]:
    """Return the filters in the task's config, or else those in the keys of its totals, such as acc,strict."""
    configured = _parts(_under(whole, "configs", task, "filter_list"), list)
    names = [str(_under(each, "name")) for each in configured]
    if not names:
        totals = _parts(_under(whole, "results", task), dict)
        names = [key.partition(",")[2] for key in totals if "," in key]
    return list(dict.fromkeys(names))


def _directions(whole: Any, task: str) -> dict[str, bool]:
    """Return whether lower is better for each metric. Older versions say so only in the task's config."""
    configured = _parts(_under(whole, "configs", task, "metric_list"), list)
    higher = {str(_under(each, "metric")): _under(each, "higher_is_better") for each in configured}
    higher |= _parts(_under(whole, "higher_is_better", task), dict)
    return {metric: not stated for metric, stated in higher.items() if isinstance(stated, bool)}
