"""`snrfloor.audit`: checks the options, reads the data and runs the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...adapters.files import Tabular
from ...adapters.rewards import as_names, load_rewards
from ...analyses.expressions import Gate
from ...core.errors import listing
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.rewards import RewardTable
from .result import AuditResult
from .table import Settings, audit_table, in_order

Names = str | Sequence[str] | None
_CHEAP = ("features", "categorical", "text", "slices")


def _described(policies: Any) -> Any:
    if isinstance(policies, Mapping):
        return {str(name): str(policy) for name, policy in policies.items()}
    return None if policies is None else list(map(str, policies if isinstance(policies, list | tuple) else [policies]))


def audit(
    data: RewardTable | Tabular,
    *,
    base: str | None = None,
    costly: str | None = None,
    delta: str | None = None,
    score: str | None = None,
    system: str | None = None,
    reference: str | None = None,
    metric: str | None = None,
    repeat: str | None = None,
    drop: bool = False,
    features: Names = None,
    categorical: Names = None,
    text: Names = None,
    slices: Names = None,
    group: str | None = None,
    id: str | None = None,
    cost: float | None = None,
    cost_col: str | None = None,
    budget: float | None = None,
    gate: str | None = None,
    highest: Names = None,
    lowest: Names = None,
    policies: Any = None,
    controls: bool | None = None,
    protocol: str = "calibrated",
    alpha: float = 0.05,
    power: float = 0.8,
    n_resamples: int = 999,
    seed: int = 0,
    progress: bool = False,
) -> AuditResult:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do.

    Args:
        data: a DataFrame, one or more paths (docs/input.md), or a `RewardTable`, which already knows its
            columns. Rows from files also have the column `file`.
        base, costly: the columns of rewards without and with the call. Higher is better.
        delta: the column of their difference, in place of those two.
        score, system: for one row per example and system, the reward's column and the system's. `base` and
            `costly` then name two systems. Without `system`, each file is one; of two, the first is the base.
        reference, metric: the column of right answers, if the rewards' columns hold answers as text; and "match"
            (the default), "f1" or "contains".
        repeat: the column that numbers an example's samples, which are averaged. It needs `id`.
        drop: drop rows with no finite reward, a repeated id or no partner, and count them in `dropped`.
        features: columns known before the call. Each is read as numbers or as categories.
        categorical: features to read as categories even if they look like numbers.
        text: features that hold free text.
        slices: categories whose cross gives the named regimes. By default, the categorical features.
        group: the column that says which rows are not independent, such as a user id.
        id: the column that names examples. Runs are joined on it, and `snrfloor route` echoes it.
        cost, cost_col: what a call costs, in the reward's units: one number, or a column.
        budget: the largest share of examples you can call on. Without it a router may call on 20%, on as
            many as the gate if there is one, or on any share if there is a cost.
        gate: a rule written in advance, such as "history < 5 or topic == 'law'".
        highest, lowest: columns for fixed heuristics that call on the highest or lowest values first.
        policies: what to try in place of all the built-in ones: a list, or a dict by name, of built-in
            names, policies and scikit-learn regressors.
        controls: whether to run the positive controls. By default they run beside a null result, unless a policy
            takes the sequential test, which makes them slow.
        protocol: "paper" reports the mean's interval and the gains as arXiv 2608.10441 does.
        alpha, power: the error rate of tests and intervals, and the power that floors are set at.
        n_resamples: null draws of the routing test.
        progress: show progress on standard error.

    Raises:
        InputError: with the cause and the remedy. No row is ever dropped silently.
    """
    settings = Settings(
        budget=budget,
        cost=cost,
        gate=None if gate is None else Gate(gate),
        highest=as_names(highest),
        lowest=as_names(lowest),
        policies=policies,
        controls=controls,
        protocol=protocol,
        alpha=alpha,
        power=power,
        n_resamples=n_resamples,
        seed=seed,
        id_column=id,
    )
    extra = as_names([*settings.highest, *settings.lowest, *(settings.gate.columns if settings.gate else ())])
    roles: dict[str, Any] = {"base": base, "costly": costly, "delta": delta, "group": group, "id": id}
    roles |= {"features": as_names(features), "categorical": as_names(categorical), "text": as_names(text)}
    roles |= {"slices": as_names(slices), "score": score, "system": system, "reference": reference}
    roles |= {"metric": metric, "repeat": repeat, "drop": drop}
    recorded = {name: value for name, value in vars(settings).items() if name not in ("seed", "id_column")}
    recorded |= roles | {"cost_col": cost_col, "gate": gate, "policies": _described(policies)}
    with showing(progress):
        loaded = load_rewards(data, roles | {"cost": cost_col}, extra)
        notes = list(loaded.warnings)
        if not (isinstance(data, RewardTable) or extra or any(roles[name] for name in _CHEAP)):
            others = f" Unused columns: {listing(loaded.unused)}." if loaded.unused else ""
            notes.append(f"To test routing, name what is known before the call with --features or --text.{others}")
        if isinstance(data, RewardTable):
            settings = replace(settings, id_column=None if data.ids is None else "id")
        rows, sources, dropped = in_order(loaded.table, settings), loaded.sources, loaded.dropped
        del loaded  # it holds a second copy of the table
        result = audit_table(rows, settings, Provenance(version(), seed, recorded, sources), notes)
    return replace(result, dropped=dropped)
