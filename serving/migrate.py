"""Bringing a router's file of an earlier format version up to the current one. No decision changes.

Each step takes the JSON of one version and returns that of the next. Nothing else knows of the earlier versions.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from ..core.arrays import Floats, Ints
from .signals.signal import ordered
from .steps import Decision, Predictor, Steps
from .stored import LARGEST, SCHEMA_VERSION, Thresholds, read_field, read_optional, require, require_shape, write_fields
from .text import hashed

Stored = dict[str, Any]
#: No cascade of version 3 was longer than this.
_MOST_STEPS = 3

#: The share of calls that version 1 allowed a router when it had no budget, cost or gate.
_DEFAULT_BUDGET = 0.2
#: The size of an audit that does not give its own. It is small, so that only a large change gets a caution.
_ROWS_IF_UNKNOWN = 100
_MOST_ROWS = 1e12
#: The number of groups was not stored either.
_ROWS_PER_GROUP = 10
#: The settings of an audit that say how its file was laid out, and what a call cost.
_AUDIT_LAYOUT = (
    *("id", "system", "score", "base", "costly", "delta", "reference", "metric", "lower_is_better", "repeat", "group"),
    *("logged", "propensity", "label", "cost_col", "cost"),
)


def migrated(stored: Stored) -> Stored:
    """Return a file's JSON as the current version has it."""
    for step in (_to_version_2, _to_version_3, _to_version_4)[stored["schema_version"] - 1 :]:
        stored = step(stored)
    return stored | {"schema_version": SCHEMA_VERSION}


def _to_version_2(stored: Stored) -> Stored:
    """Version 2 added the kinds choice and ranker, and `audited`."""
    require(read_field(stored, "kind", str) in ("gate", "learned"), "version 1 has no such kind")
    require("audited" not in stored, "version 1 has no 'audited'")
    return stored | {"audited": None}


def _to_version_3(stored: Stored) -> Stored:
    """Version 3 made the kinds gate, learned and choice one, and hashed the terms of text."""
    kind = read_field(stored, "kind", str)
    require(kind in ("gate", "learned", "choice", "ranker"), f"version 2 has no kind {kind!r}")
    columns = [] if kind == "gate" else list(map(_with_hashed_terms, read_field(stored, "columns", list)))
    stored = stored | {"columns": columns}
    if kind == "ranker":
        return stored
    if kind == "choice":
        rule = read_field(stored, "rule", dict)
        rule = {"higher_rate_share" if name == "thrift" else name: value for name, value in rule.items()}
        return stored | {"kind": "router", "rule": rule, "profile": read_field(stored, "audited", dict)}

    settings = _entry(_entry(stored.get("about"), "provenance"), "settings")
    layout = {name: settings.get(name) for name in _AUDIT_LAYOUT} if isinstance(settings, dict) else {}
    names = [layout.get("base"), layout.get("costly")]
    are_names = all(isinstance(name, str) for name in names) and names[0] != names[1]
    rule = _threshold_rule(stored)
    return stored | {
        "kind": "router",
        "systems": names if are_names else ["base", "costly"],
        "rule": rule,
        "promise": None,
        "layout": layout,
        "profile": read_optional(stored, "audited", dict) or _inferred_profile(stored, rule, settings),
    }


def _to_version_4(stored: Stored) -> Stored:
    """Version 4 made the rules router and cascade one, and draws lots by group."""
    if read_field(stored, "kind", str) != "router":
        return stored
    rule = read_field(stored, "rule", dict)
    kind = read_field(rule, "kind", str)
    require(kind != "steps", "version 3 has no such rule")
    if kind in ("router", "cascade"):
        steps = _router_as_steps(rule) if kind == "router" else _cascade_as_steps(rule)
        rule = {"kind": "steps", **write_fields(steps)}
    return stored | {"rule": rule, "group_column": None}


def _router_as_steps(rule: Stored) -> Steps:
    """A router picked the system with the largest predicted score - rate x predicted cost, at one of two rates."""
    rates, least_costs = (read_field(rule, name, Floats) for name in ("rates", "least_costs"))
    require_shape("rates", rates, 2)
    require(0 <= rates[0] <= rates[1], "'rates' are negative or out of order")
    require_shape("least_costs", least_costs, least_costs.size)
    each = np.eye(len(least_costs))
    floors = np.append(np.full(len(each), -LARGEST), least_costs)
    predictor = Predictor(read_field(rule, "weights", Floats), read_field(rule, "intercepts", Floats), floors)
    share = read_field(rule, "higher_rate_share", float)
    require(0 <= share <= 1, "'higher_rate_share' is not a share from 0 to 1")
    shares = np.array([1 - share, share])
    weights = np.array([np.vstack([np.zeros(len(each)), each, -rate * each]) for rate in rates[shares > 0]])
    return Steps(predictor, shares[shares > 0], (Decision(np.arange(0), np.arange(len(each)), weights, np.empty(0)),))


def _cascade_as_steps(rule: Stored) -> Steps:
    """A cascade went on below a threshold, and on a share of the ties. At that one knot, ranks are 0, 1/2 and 1."""
    steps = read_field(rule, "steps", Ints)
    require(steps.ndim == 1 and 1 < len(steps) <= _MOST_STEPS, "'steps' are not a few distinct systems")
    thresholds, tie_shares = read_field(rule, "thresholds", Thresholds), read_field(rule, "tie_shares", Floats)
    require_shape("thresholds", thresholds, len(steps) - 1)
    require_shape("tie_shares", tie_shares, len(steps) - 1)
    require(((tie_shares >= 0) & (tie_shares <= 1)).all(), "'tie_shares' are not shares from 0 to 1")
    passes_ties = np.array(list(product([True, False], repeat=len(thresholds))))
    shares = np.where(passes_ties, tie_shares, 1 - tie_shares).prod(axis=1)
    passes_ties, shares = passes_ties[shares > 0], shares[shares > 0]
    decisions = [Decision(steps[:0], steps[:1], np.zeros((len(shares), 1, 1)), np.empty(0))]
    for called, knot in enumerate(ordered(thresholds), 1):
        weights = np.zeros((len(shares), 1 + 3 * called, 1))
        weights[:, 0, 0] = np.where(passes_ties[:, called - 1], 0.75, 0.25)
        weights[:, -3] = -1
        decisions.append(Decision(steps[:called], steps[[called]], weights, np.array([[knot]])))
    return Steps(Predictor(), shares, tuple(decisions), ("confidence",))


def _with_hashed_terms(column: Any) -> Any:
    if not isinstance(column, dict) or "terms" not in column:
        return column
    return column | {"terms": list(map(hashed, read_field(column, "terms", tuple[str, ...])))}


def _threshold_rule(stored: Stored) -> Stored:
    if stored["kind"] == "gate":
        return {
            "kind": "gate",
            "expression": read_field(stored, "expression", str),
            "kept": read_field(stored, "kept", float),
        }
    cutoff = read_field(stored, "cutoff", dict)
    return {
        "kind": "cutoff",
        "model": read_field(stored, "model", dict),
        "threshold": read_field(cutoff, "threshold", float),
        "tie_share": read_field(cutoff, "tie_share", float),
    }


def _inferred_profile(stored: Stored, rule: Mapping[str, Any], settings: Any) -> Stored:
    """Return what the audit's settings and the sizes of its files tell of its rows.

    Users may edit those, so nothing in them is required. The share of calls is known only if the budget limited it.
    """
    budget = _budget(settings)
    inputs = _entry(_entry(stored.get("about"), "provenance"), "inputs")
    counts = [_entry(each, "rows") for each in inputs] if isinstance(inputs, list) else []
    rows = sum(count for count in counts if isinstance(count, int) and 0 < count < _MOST_ROWS) or _ROWS_IF_UNKNOWN
    # Two runs' files, or one in long form, have two lines for each example.
    examples = rows / 2 if _entry(settings, "score") or _entry(settings, "system") else rows
    units = examples / _ROWS_PER_GROUP if _entry(settings, "group") or _entry(settings, "repeat") else examples
    uses_whole_budget = rule["kept"] < 1 if rule["kind"] == "gate" else rule["threshold"] > 0
    return {
        "rows": max(examples, 1.0),
        "independent_rows": max(units, 1.0),
        "budget": budget,
        "call_share": budget if budget < 1 and uses_whole_budget else None,
        "score_cuts": [],
        "shares_above": [],
        "unfamiliar_shares": [0.0] * len(stored["columns"]),
    }


def _budget(settings: Any) -> float:
    if not isinstance(settings, dict) or "budget" not in settings:
        return 1.0
    budget = settings["budget"]
    if isinstance(budget, float) and 0 < budget < 1:
        return budget
    if all(settings.get(name) is None for name in ("budget", "cost", "cost_col", "gate")):
        return _DEFAULT_BUDGET
    return 1.0


def _entry(holder: Any, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None
