"""What can be told of the audited rows from a router of format version 1, which kept no record of them.

Its `about` has the audit's settings and the sizes of its files. Users may edit that, so nothing in it is required.
"""

import math
from typing import Any

import numpy as np

from ...serving.audited import Audited
from ...serving.router import GateRouter, LearnedRouter, Router

#: The share of calls that release 1 allowed a router when it had no budget, cost or gate.
_DEFAULT_BUDGET = 0.2
#: The size of an audit that does not give its own. It is small, so that only a large change gets a caution.
_ROWS_IF_UNKNOWN = 100
_MOST_ROWS = 1e12
#: The number of groups was not stored either.
_ROWS_PER_GROUP = 10


def inferred_audited(router: Router, columns: int) -> Audited:
    """Return the record for a router with so many encoders. Its `call_share` is NaN unless it used its whole budget."""
    provenance = _entry(router.about, "provenance")
    settings = _entry(provenance, "settings")
    budget = _budget(settings)
    rows = _rows(_entry(provenance, "inputs"))
    # Two runs' files, or one in long form, have two lines for each example.
    examples = rows / 2 if _entry(settings, "score") or _entry(settings, "system") else rows
    units = examples / _ROWS_PER_GROUP if _entry(settings, "group") or _entry(settings, "repeat") else examples
    return Audited(
        rows=max(examples, 1.0),
        independent_rows=max(units, 1.0),
        budget=budget,
        call_share=budget if budget < 1 and _uses_whole_budget(router) else math.nan,
        score_cuts=np.empty(0),
        shares_above=np.empty(0),
        unfamiliar_shares=np.zeros(columns),
    )


def _entry(holder: Any, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None


def _budget(settings: Any) -> float:
    if not isinstance(settings, dict) or "budget" not in settings:
        return 1.0
    budget = settings["budget"]
    if isinstance(budget, float) and 0 < budget < 1:
        return budget
    if all(settings.get(name) is None for name in ("budget", "cost", "cost_col", "gate")):
        return _DEFAULT_BUDGET
    return 1.0


def _rows(inputs: Any) -> float:
    counts = [_entry(each, "rows") for each in inputs] if isinstance(inputs, list) else []
    return float(
        sum(count for count in counts if isinstance(count, int) and 0 < count < _MOST_ROWS) or _ROWS_IF_UNKNOWN
    )


def _uses_whole_budget(router: Router) -> bool:
    """Return whether it was the budget that limited its calls. Otherwise it calls wherever the call helps."""
    if isinstance(router, LearnedRouter):
        return router.cutoff.threshold > 0
    return isinstance(router, GateRouter) and router.kept < 1
