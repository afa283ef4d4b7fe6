"""Which of Inspect's logs were replaced by a rerun. Inspect leaves a failed log beside the one that completes it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .samples import under


@dataclass(frozen=True, kw_only=True)
class _Attempt:
    """One log. A retry keeps the `task_id`, and a run that was started afresh has only the same `setup`."""

    task_id: Any
    setup: list[Any]
    samples: set[str]
    created: float
    succeeded: bool

    def replaces(self, other: "_Attempt") -> bool:
        is_retry = self.task_id is not None and self.task_id == other.task_id
        is_later = (self.created, self.succeeded) > (other.created, other.succeeded)
        covers = self.setup == other.setup and self.samples >= other.samples
        return is_later and covers and (is_retry or (self.succeeded and not other.succeeded))


def _attempt(header: Any) -> _Attempt | None:
    run = under(header, "eval")
    try:
        return _Attempt(
            task_id=run.get("task_id"),
            setup=[run.get(name) or None for name in ("task", "model", "task_args", "solver", "solver_args")],
            samples=set(map(str, under(run, "dataset", "sample_ids") or [])),
            created=datetime.fromisoformat(run["created"]).timestamp(),
            succeeded=header.get("status") == "success",
        )
    except (AttributeError, KeyError, TypeError, ValueError):  # a damaged log is refused once it is read
        return None


def reruns(headers: Mapping[str, Any]) -> dict[str, str]:
    """Take each log's header by its path, and return the path of each replaced log with that of its last rerun."""
    attempts = {path: attempt for path, header in headers.items() if (attempt := _attempt(header))}
    in_order = sorted(attempts, key=lambda path: (attempts[path].created, attempts[path].succeeded))
    return {old: new for old in attempts for new in in_order if attempts[new].replaces(attempts[old])}
