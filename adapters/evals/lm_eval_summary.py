"""The file of totals, such as results_TIME.json, that lm-evaluation-harness writes beside its samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .samples import json_beside, under


@dataclass(frozen=True)
class TaskSummary:
    """What a run's file of totals says about one task. A file that is missing or damaged says nothing.

    Attributes:
        model: the model's name.
        filters: the names of the task's filters, in the order that its samples are logged in.
        lower_is_better: the direction of each metric for which one is stated.
    """

    model: str | None
    filters: list[str]
    lower_is_better: dict[str, bool]


def read_summary(path: Path, task: str) -> TaskSummary:
    """Return what the file at `path` says about the `task`."""
    whole = json_beside(path, path.name)
    model = under(whole, "model_name")
    return TaskSummary(
        model=None if model is None else str(model),
        filters=_filter_names(whole, task),
        lower_is_better=_directions(whole, task),
    )


def _parts(value: Any, kind: type) -> Any:
    """Return the value if it is of this `kind`, a list or a dict, and otherwise an empty one."""
    return value if isinstance(value, kind) else kind()


def _filter_names(whole: Any, task: str) -> list[str]:
    """Return the filters in the task's config, or else those in the keys of its totals, such as acc,strict."""
    configured = _parts(under(whole, "configs", task, "filter_list"), list)
    names = [str(under(each, "name")) for each in configured]
    if not names:
        totals = _parts(under(whole, "results", task), dict)
        names = [key.partition(",")[2] for key in totals if "," in key]
    return list(dict.fromkeys(names))


def _directions(whole: Any, task: str) -> dict[str, bool]:
    """Return whether lower is better for each metric. Older versions say so only in the task's config."""
    configured = _parts(under(whole, "configs", task, "metric_list"), list)
    higher = {str(under(each, "metric")): under(each, "higher_is_better") for each in configured}
    higher |= _parts(under(whole, "higher_is_better", task), dict)
    return {metric: not stated for metric, stated in higher.items() if isinstance(stated, bool)}
