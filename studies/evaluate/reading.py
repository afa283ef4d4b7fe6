"""Reading a router's new scored rows, in the layout that it was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.scores.layout import Layout, Needs, given
from ...adapters.scores.read import ScoreData
from ...adapters.tables.files import FILE_COLUMN
from ...core.cells import normalised
from ...core.errors import InputError, listing
from ...core.plans import Plan
from ...core.rewards import RewardTable
from ...core.scores import BASE, COSTLY, PartialScores, Planner, ScoreTable
from ...serving.columns import CodeColumn, EmbeddedColumn, TextColumn, total_width
from ...serving.router import Router
from ...serving.rows import Rows, as_rows
from ..audit.pricing import in_units_of_score, with_one_cost
from ..pipeline import load_table
from .settings import EvaluateSettings

#: What an audit's router keeps among its layout, beside the options of every table.
_PRICING = ("cost", "worth")


def saved_layout(router: Router, name: str) -> Layout:
    """Return the options that the router's own rows were read with. `name` is its file's, for messages."""
    try:
        if not all(isinstance(router.layout.get(part) or 0, int | float) for part in _PRICING):
            raise InputError("a cost is not a number")
        return Layout(**{option: value for option, value in router.layout.items() if option not in _PRICING})
    except (TypeError, InputError) as error:
        raise InputError(f"{name} is damaged (its 'layout': {error}). Fit it again.") from error


def new_rows(
    data: ScoreData, routers: Sequence[Router], name: str, settings: EvaluateSettings
) -> tuple[ScoreTable, str]:
    """Return the table that the first of the `routers` is judged on, and the unit of its costs.

    Its `extra` has the columns that any of them reads. `name` is the first one's file's, for messages.
    """
    router = routers[0]
    is_audits = router.promise is None
    saved_layout(router, name)
    if not router.layout:
        raise InputError(f"{name} is damaged (it has lost its audit's settings), so it cannot be judged. Audit again.")
    if not is_audits and (settings.cost is not None or settings.worth is not None):
        raise InputError("--cost and --worth are for a router from audit. A plan from choose is priced in dollars.")

    options = settings.over(_options(data, routers))
    cost, worth = (options.pop(part, None) for part in _PRICING)
    if options.get("logged") or options.get("repeat"):
        options["confidence"] = options["confidence"] if any(each.rule.later_steps for each in routers) else ""
    needs = Needs(
        command=f"snrfloor evaluate {name}",
        pair=is_audits,
        costs="if named" if is_audits and (worth is None or cost is not None) else "required",
        extra=list(
            dict.fromkeys([*(column for each in routers for column in each.needs), *given(settings.against_col)])
        ),
        some_systems=not is_audits,
        named_features=True,
        all_at_once=settings.against_col and "--against-col ranks all rows. Leave it out, or use a random sample",
    )
    widths: dict[Planner, int] = {
        RouterPlanner(each, tuple(routers)): total_width(each.columns) + 2 * len(each.systems) for each in routers
    }
    table = load_table(data, Layout(**options), needs, settings.alpha, planners=widths)
    if router.promise is not None:
        table = _named_as_in(routers, table)
        if router.promise.reference not in table.systems:
            raise InputError(
                f"The new rows need the scores of the reference, {router.promise.reference!r}. They have "
                f"{listing(table.systems)}. Lay them out as the plan's file was."
            )
        return replace(table, costs_in_dollars=True), "dollars"

    table = in_units_of_score(table, cost, worth)
    if table.costs is None or table.summary(table.alone(COSTLY).cost).size == 0:
        return replace(with_one_cost(table, 1.0), costs_in_dollars=True), "calls"
    return table, "reward"


@dataclass(frozen=True)
class RouterPlanner:
    """Makes a `router`'s plan for a table that was read for these `routers`, of which the first is being judged."""

    router: Router
    routers: tuple[Router, ...]

    def places(self, table: ScoreTable) -> list[int | None]:
        """Return the table's column for each of the router's systems, or None where it has none.

        An audit's rows are read as the base and the costly system, whatever their files are called.
        """
        router, judged = self.router, self.routers[0]
        places = [table.systems.index(name) if name in table.systems else None for name in router.systems]
        is_by_order = router is judged or (None in places and router.promise is None)
        return [BASE, COSTLY] if judged.promise is None and is_by_order else places

    def __call__(self, table: ScoreTable) -> Plan:
        """Return what the router does on the table, in the order of the table's systems."""
        if self.routers[0].promise is not None:  # a part of a streamed input spells the systems as its rows do
            table = _named_as_in(self.routers, table)
        router = self.router
        places = self.places(table)
        confidences = table.confidences
        plan = router.plan(
            requests_in(table), None if confidences is None else confidences[:, [at or 0 for at in places]]
        )
        if places == list(range(len(table.systems))):
            return plan
        used = zip(router.systems, places, plan.calls.T, strict=True)
        if lacking := [name for name, at, calls in used if at is None and calls.any()]:
            raise InputError(
                f"The plan calls {listing(lacking)}, which these rows have no scores for. They have "
                f"{listing(table.systems)}. Add them, or compare routers over the same systems."
            )
        moves = np.array([np.arange(len(table.systems)) == at for at in places], dtype=np.float64)
        return Plan(answers=plan.answers @ moves, calls=plan.calls @ moves)


def requests_in(table: ScoreTable) -> Rows:
    """Return the columns that routers read. A plan that reads none still needs a row for each example."""
    return as_rows(table.extra if len(table.extra.columns) else table.extra.reindex(range(len(table))))


def _options(data: ScoreData, routers: Sequence[Router]) -> dict[str, Any]:
    """Return the options that read `data` for these routers, unless the user gives others."""
    router = routers[0]
    options = dict(router.layout)
    if isinstance(data, RewardTable | ScoreTable | PartialScores):  # it knows where its own scores are
        options = {part: options.get(part) for part in (*_PRICING, "price")}
        table = data.table if isinstance(data, PartialScores) else data
        if isinstance(table, ScoreTable) and set(router.systems) <= set(table.systems):
            options["systems"] = router.systems
    elif options.get("score") == "score" and options.get("system") in ("system", FILE_COLUMN):
        options |= {"score": None, "system": None}  # they name themselves, so the new rows may be in another layout
    if router.promise is not None:
        options |= {
            "systems": [name for each in routers if each.promise for name in each.systems],
            "base": None,
            "costly": None,
        }

    cascades = [each for each in routers if each.rule.later_steps]
    in_memory = "score" not in options
    options["confidence"] = ("confidence" if in_memory else cascades[0].layout["confidence"]) if cascades else ""
    return options | _features(router)


def _features(router: Router) -> dict[str, Any]:
    """Return the options that read the router's columns as features, for the checks and to estimate unseen scores."""
    texts = [each.reads for each in router.columns if isinstance(each, TextColumn | EmbeddedColumn)]
    categories = [each.reads for each in router.columns if isinstance(each, CodeColumn)]
    others = [each.reads for each in router.columns if each.reads not in (*texts, *categories)]
    return {"features": others, "categorical": categories, "text": texts, "slices": ()}


def _named_as_in(routers: Sequence[Router], table: ScoreTable) -> ScoreTable:
    """Return the table with its systems spelt as the routers spell them."""
    spelt = {normalised(name): name for router in reversed(routers) for name in router.systems}
    known = {name for router in routers for name in router.systems}
    return replace(
        table, systems=tuple(name if name in known else spelt.get(normalised(name), name) for name in table.systems)
    )
