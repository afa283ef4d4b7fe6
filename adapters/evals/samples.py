"""The columns that every evaluation tool's samples are read into, so that commands can use them unnamed."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.statuses import ERRORED, TOO_LONG
from ..costs.usage import CHARGE, ITEMISED, TOKENS
from ..models.rejections import says_too_long
from ..tables.json_table import table_of_records
from ..tables.table import EvalTool, InputFile, Table
from ..tables.text import decode

#: The columns that say how a call went, and nothing about the example. The checks pass over them.
_ABOUT_THE_CALL = ("status", "repeat", *TOKENS, ITEMISED, CHARGE, "cost", "seconds")


def under(value: Any, *keys: str) -> Any:
    """Return what nested objects hold under these keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a list, or none if the value is no list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def count(value: Any, *keys: str) -> int:
    """Return the count that nested objects hold under these keys, or 0."""
    found = under(value, *keys)
    return round(found) if isinstance(found, int | float) and math.isfinite(found) else 0


def token_columns(*, tokens_in: int, output: int, total: int, cached: int, written: int) -> dict[str, int]:
    """Return a call's counts. `tokens_in` includes the cache's, and what else the `total` holds is reasoning."""
    tokens_out = max(output, total - tokens_in)
    return {"tokens_in": tokens_in, "tokens_out": tokens_out, "tokens_cached": cached, "tokens_written": written}


def status_of_error(message: Any) -> str:
    """Return the status of a call that failed with this message."""
    return TOO_LONG if says_too_long(str(message)) else ERRORED


def json_beside(path: Path, name: str) -> Any:
    """Return what the JSON file of this name in the same folder holds, or None if it is missing or damaged."""
    try:
        return json.loads(decode(path.with_name(name).read_bytes(), name))
    except (OSError, ValueError, RecursionError):
        return None


def sample_table(
    rows: Sequence[dict[str, Any]],
    file: InputFile,
    *,
    scores: Sequence[str],
    unread: Iterable[str] = (),
    lower_is_better: Mapping[str, bool] | None = None,
) -> Table:
    """Return the table of a tool's samples, whose first column of `scores` is also called score.

    A row has id and status, and any of system, repeat, prompt, the `TOKENS`, cost and seconds. A column that no row has
    a value in is left out. The checks do not read the `unread` columns. `lower_is_better` has the known directions.
    """
    if len(scores) > 1 and not set(scores) & set(file.expected) - {"score"}:
        file.warnings.append(f"The logs' score is {scores[0]!r}. For another, such as {scores[1]!r}, pass --score.")
    rows = [row | {"score": row.get(scores[0]) if scores else None} for row in rows]
    filled = {name for row in rows for name, value in row.items() if value is not None} | {"score"}
    records = ({name: value for name, value in row.items() if name in filled} for row in rows)
    is_repeated = len({row.get("repeat") for row in rows}) > 1
    directions = dict(lower_is_better or {})
    if scores and scores[0] in directions:
        directions["score"] = directions[scores[0]]
    tool = EvalTool(
        scores=scores, lower_is_better=directions, runs_called=_models_called, repeat="repeat" if is_repeated else None
    )
    table = table_of_records(enumerate(records, 1), file.name, unit="sample", tool=tool)
    return replace(table, only_if_named={*_ABOUT_THE_CALL, *scores, *unread, *table.only_if_named})


def _models_called(labels: Sequence[str], name: str) -> list[str]:
    """Return the one system that has this name after its provider's, or none if there is not just one."""
    found = [label for label in labels if label.endswith((f"/{name}", f":{name}"))]
    return found if len(found) == 1 else []
