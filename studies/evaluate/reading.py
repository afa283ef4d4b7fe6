"""Reading a router's new scored rows, in the layout that it was fitted on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...adapters.costs.names import price_places
from ...adapters.costs.price_lists import with_unit_stated
from ...adapters.large.files import stream_if_large
from ...adapters.scores.layout import REPLY_OPTIONS, Layout, Needs, given
from ...adapters.scores.read import ScoreData, read_scores
from ...adapters.tables.files import FILE_COLUMN
from ...core.cells import normalised
from ...core.commands import typed_files
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.plans import Plan
from ...core.rewards import RewardTable
from ...core.scores import BASE, CONFIDENCE, COSTLY, PartialScores, Planner, ScoreTable, two_columns
from ...serving.columns import CodeColumn, EmbeddedColumn, TextColumn, total_width
from ...serving.router import Router
from ...serving.rows import Rows, as_rows
from ..audit.pricing import beyond_the_base, in_units_of_score, with_one_cost
from ..pipeline import load_table
from .own_log import WAS_CALLED, as_it_went, own_log
from .settings import EvaluateSettings

#: What an audit's router keeps among its layout, beside the options of every table.
_PRICING = ("cost", "worth")
#: New rows need these only if the plan reads them.
_OF_REPLIES = tuple(name for name in REPLY_OPTIONS if name != "confidence")
_OWN_COSTS = (
    "Costs are those that these rows state, and not the prices that the router was fitted with. To use those, give "
    "--cost-col ''."
)
_OLD_PRICES = (
    "Costs are at the prices that the router was fitted with. If they have changed, pass --prices, --list-prices, "
    "--price or --cost-col."
)


def saved_layout(router: Router, name: str) -> Layout:
    """Return the options that the router's own rows were read with. `name` is its file's, for messages."""
    try:
        if not all(isinstance(router.layout.get(part) or 0, int | float) for part in _PRICING):
            raise InputError("a cost is not a number")
        if CONFIDENCE in router.rule.signals_read and not router.layout.get("confidence"):
            raise InputError("it names no column of confidences")
        return Layout(**{option: value for option, value in router.layout.items() if option not in _PRICING})
    except (TypeError, InputError) as error:
        raise InputError(f"{name} is damaged (its 'layout': {error}). Fit it again.") from error


class UnscoredCalls(Exception):
    """A plan calls some `systems` that are not in the table."""

    def __init__(self, systems: Sequence[str]) -> None:
        super().__init__()
        self.systems = systems

    def refusal(self) -> InputError:
        return InputError(
            f"The plan calls {listing(self.systems)}, which these rows have no scores for. Add them, spelt as the plan "
            "spells them, or compare routers over the same systems."
        )


def _is_piped(data: ScoreData, *but_for: str) -> bool:
    return not all(
        os.path.isfile(path) or os.path.isdir(path) for path in typed_files(data) or () if path not in but_for
    )


def systems_to_read(data: ScoreData, routers: Sequence[Router], settings: EvaluateSettings) -> list[str]:
    """Return the systems that the `routers` are expected to call, and their references. No other is judged."""
    is_piped = _is_piped(data)
    names: list[str] = []
    for router in routers:
        may_surprise = is_piped and bool(router.columns)  # a pipe cannot be read again for a system that was left out
        if router.promise is None or settings.against_col or may_surprise:
            names += router.systems
        else:
            names += router.promise.concerns(router.systems)
    partial = getattr(data, "observed", data)
    is_judged = isinstance(partial, PartialScores) and partial.kind == "judged"
    if len(set(names)) == 1 and (is_judged or settings.over(routers[0].layout).get("label")):
        names += routers[0].systems  # a judge is checked on the differences between systems
    return sorted(set(names), key=[name for router in routers for name in router.systems].index)


def new_rows(
    data: ScoreData, routers: Sequence[Router], systems: Sequence[str], name: str, settings: EvaluateSettings
) -> tuple[ScoreTable, str]:
    """Return the table that the first of the `routers` is judged on, and the unit of its costs.

    Its `extra` has the columns that any of them reads. A plan from `choose` is judged on those of the `systems` that
    the data have. `name` is the first router's file's, for messages.
    """
    router = routers[0]
    saved_layout(router, name)
    if not router.layout:
        raise InputError(f"{name} is damaged (it has lost its audit's settings), so it cannot be judged. Audit again.")
    if router.promise is not None and (settings.cost is not None or settings.worth is not None):
        raise InputError("--cost and --worth are for a router from audit. A plan from choose is priced in dollars.")

    options = settings.over(_options(data, routers, systems))
    cost, worth = (options.pop(part, None) for part in _PRICING)
    layout, needs = _layout_and_needs(data, routers, options, settings)
    needs = replace(needs, command=f"snrfloor evaluate {name}")
    if router.promise is None and (worth is None or cost is not None):
        needs = replace(needs, costs="if named")
    widths: dict[Planner, int] = {
        RouterPlanner(tuple(routers), for_rival=at > 0): total_width(each.columns) + 2 * len(each.systems)
        for at, each in enumerate(routers)
    }

    def read(systems: Sequence[str], drop: bool) -> ScoreTable | None:
        notes = Notes()
        try:
            table = read_scores(data, replace(layout, systems=systems, drop=drop), needs, notes)
        except InputError:
            return None
        return _named_as_in(routers, replace(table, notes=notes)) if isinstance(table, ScoreTable) else None

    def as_own_log() -> ScoreTable | None:
        is_in_memory = isinstance(data, RewardTable | ScoreTable | PartialScores)
        if router.promise is None or len(routers) > 1 or settings.against_col or is_in_memory or _is_piped(data, "-"):
            return None
        if stream_if_large(data, lambda _: True):
            return None
        return own_log(read, router, RouterPlanner((router,)), systems, drop=layout.drop)

    try:
        table = load_table(data, layout, needs, settings.alpha, planners=widths)
    except InputError:
        if (of_plan := as_own_log()) is None:
            raise
        table = of_plan
    else:
        if table.notes.left_out and not (table.estimated or table.streamed):
            table = as_own_log() or table
    known = [own for each in routers for own in each.systems]
    check_priced_names(list(settings.price or ()), [*known, *table.systems])
    if needs.old_prices:
        table.notes.remark(_OWN_COSTS if table.layout.get("cost_col") else _OLD_PRICES)
    if router.promise is None:
        return _in_units_of_audit(table, router, cost, worth)
    table = table.each_way(lambda own: replace(_named_as_in(routers, own), costs_in_dollars=True))
    if router.promise.reference not in table.systems:
        raise InputError(
            f"The new rows need the scores of the reference, {router.promise.reference!r}. Lay them out as the plan's "
            "file was."
        )
    return table, "dollars"


def check_priced_names(names: Sequence[str], systems: Sequence[str]) -> None:
    """Refuse a price for none of the systems, since the one that was meant would keep its old price."""
    used = {at for system in systems for at in price_places(names, system)}
    if unknown := [name for at, name in enumerate(names) if at not in used]:
        raise InputError(
            f"--price names {listing(unknown)}, but the router's systems are {listing(dict.fromkeys(systems))}. Spell "
            "it as one of those, or leave it out."
        )


def _layout_and_needs(
    data: ScoreData, routers: Sequence[Router], options: dict[str, Any], settings: EvaluateSettings
) -> tuple[Layout, Needs]:
    """Return how to read priced rows for these routers, from the first one's `options` with the user's over them."""
    router = routers[0]
    promise = router.promise
    is_audits = promise is None
    if is_audits:
        options = _in_routers_order(options, router)
    is_log = options.get("logged") or (isinstance(data, PartialScores) and data.is_log)
    if is_log and any(each.rule.open_routes for each in routers):
        raise InputError(
            "A cascade cannot be judged on a log that has only one system's answer to each request. Give every call "
            "that it made and its reference's answer, without --logged, or the log that router.wrap writes."
        )
    if (options.get("logged") or options.get("repeat")) and not any(each.rule.open_routes for each in routers):
        options["confidence"] = ""  # an audit's router then reads its base's confidence as any other column
    of_calls = [each.confidence_column for each in routers if options["confidence"]]
    wanted = [column for each in routers for column in each.needs if column not in of_calls]
    options["features"] = [name for name in options["features"] if name not in of_calls]
    saved = [name for name in _OF_REPLIES if name not in settings.overrides]
    if options.get("logged") or options.get("repeat"):  # a length may still be what prices the calls
        options |= {name: None for name in saved if name != "tokens_out" or not options.get("prices")}
    layout = Layout(**options)
    may_stream = typed_files(data) is not None and not (layout.is_partial or layout.repeat)
    ids = given(layout.id) if may_stream else []  # a streamed table keeps them only as an extra column
    has_prices = layout.price is not None or layout.prices is not None
    return layout, Needs(
        command="snrfloor evaluate",
        pair=is_audits,
        costs="required",
        old_prices=has_prices and not (settings.has_costs or settings.prices is not None),
        extra=list(dict.fromkeys([*wanted, *given(settings.against_col, promise.segments if promise else None), *ids])),
        systems=router.systems if is_audits else (),
        may_lack=saved,
        some_systems=not is_audits,
        fills_gaps=not is_audits,
        in_full=[each.systems[at] for each in routers for route in each.rule.open_routes for at in route],
        named_features=True,
        all_at_once=_why_in_memory(router, settings),
    )


def _why_in_memory(router: Router, settings: EvaluateSettings) -> str | None:
    promise = router.promise
    if promise is not None and (promise.segments or promise.p95 is not None or router.layout.get("also")):
        return "A plan's limits are checked on rows in memory. Use a random sample"
    return settings.against_col and "--against-col ranks all rows. Leave it out, or use a random sample"


def _in_units_of_audit(
    table: ScoreTable, router: Router, cost: float | None, worth: float | None
) -> tuple[ScoreTable, str]:
    """Return the table with its costs in units of score, or if the call is free, in calls. Return that unit too."""
    table = table.each_way(lambda own: in_units_of_score(own, cost, worth))
    if table.costs is None or table.summary(as_judged(table, router).alone(COSTLY).cost).size == 0:
        return table.each_way(lambda own: replace(with_one_cost(own, 1.0), costs_in_dollars=True)), "calls"
    return table, "reward"


def as_judged(table: ScoreTable, router: Router) -> ScoreTable:
    """Return the table with the costs that the router's promise is about. An audit's are those beyond its base's."""
    if router.promise is not None:
        return table
    return beyond_the_base(table, base_has_run=router.confidence_column is not None)


@dataclass(frozen=True)
class RouterPlanner:
    """Makes a plan for a table that was read for these `routers`: the one that is judged, and then any rival."""

    routers: tuple[Router, ...]
    for_rival: bool = False

    @property
    def router(self) -> Router:
        return self.routers[1] if self.for_rival else self.routers[0]

    def places(self, table: ScoreTable) -> list[int | None]:
        """Return the table's column for each of the router's systems, or None where it has none.

        An audit's rows are read as the base and the costly system, whatever their files are called.
        """
        router, judged = self.router, self.routers[0]
        places = [table.systems.index(name) if name in table.systems else None for name in router.systems]
        is_by_order = not self.for_rival or (None in places and router.promise is None)
        return [BASE, COSTLY] if judged.promise is None and is_by_order else places

    def __call__(self, table: ScoreTable) -> Plan:
        """Return what the router does on the table, in the order of the table's systems."""
        if self.routers[0].promise is not None:  # a part of a streamed input spells the systems as its rows do
            table = _named_as_in(self.routers, table)
        router = self.router
        places = self.places(table)
        columns = [at or 0 for at in places]
        signals = {name: table.signals[name][:, columns] for name in router.rule.signals_read if name in table.signals}
        plan = router.plan(self.requests(table), signals)
        if router.confidence_column and self.for_rival:  # its base has run on every request
            plan = Plan(answers=plan.answers, calls=two_columns(1.0, plan.calls[:, COSTLY]))
        plan = self._among_systems(plan, places, len(table.systems))
        return as_it_went(plan, table.signals[WAS_CALLED] == 1) if WAS_CALLED in table.signals else plan

    def _among_systems(self, plan: Plan, places: list[int | None], systems: int) -> Plan:
        if places == list(range(systems)):
            return plan
        used = zip(self.router.systems, places, plan.calls.T, strict=True)
        if lacking := [name for name, at, calls in used if at is None and calls.any()]:
            raise UnscoredCalls(lacking)
        return plan.among(places, systems)

    def requests(self, table: ScoreTable) -> Rows:
        """Return the columns that the router reads. One that reads none still needs a row for each example."""
        frame = table.extra if len(table.extra.columns) else table.extra.reindex(range(len(table)))
        name = self.router.confidence_column
        if name and table.confidences is not None:
            frame = frame.assign(**{name: table.confidences[:, self.places(table)[BASE] or 0]})
        return as_rows(frame)


def _options(data: ScoreData, routers: Sequence[Router], systems: Sequence[str]) -> dict[str, Any]:
    """Return the options that read `data` for these routers, unless the user gives others."""
    router = routers[0]
    options = dict(router.layout)
    if options.get("prices"):
        options["prices"] = with_unit_stated(options["prices"])
    for rival in routers[1:]:
        options |= {name: options.get(name) or rival.layout.get(name) for name in ("answer", "signal_cost")}
        options["signals"] = [*options.get("signals", ()), *rival.layout.get("signals", ())]
    options["latency"] = options.get("latency") or ""  # another column may be in another unit
    confident = [each for each in routers if CONFIDENCE in each.rule.signals_read or each.confidence_column]
    options["confidence"] = confident[0].layout["confidence"] if confident else ""
    if isinstance(data, RewardTable | ScoreTable | PartialScores):
        options = _for_table(data.table if isinstance(data, PartialScores) else data, router, options)
    elif options.get("score") == "score" and options.get("system") in ("system", FILE_COLUMN):
        options |= {"score": None, "system": None}  # they name themselves, so the new rows may be in another layout
    if router.promise is not None:
        options |= {"systems": systems, "base": None, "costly": None}
    return options | _features(router)


def _for_table(table: RewardTable | ScoreTable, router: Router, saved: dict[str, Any]) -> dict[str, Any]:
    """Return those of the `saved` options that a table in memory does not settle itself."""
    options = {part: saved.get(part) for part in (*_PRICING, "price")}
    options |= {"lower_is_better": bool(saved.get("lower_is_better")), "confidence": ""}
    if isinstance(table, RewardTable):
        return options
    if table.costs is not None:
        options["price"] = None
    if set(router.systems) <= set(table.systems):
        options["systems"] = router.systems
    if table.layout and table.groups is None:
        options["group"] = saved.get("group")
    if saved["confidence"]:
        own = table.layout.get("confidence") or "confidence"
        options["confidence"] = saved["confidence"] if table.confidences is None else own
    if saved.get("cost_col") and router.promise is None and options["worth"] is None:  # they are units of score
        has_column = table.costs is not None and not (table.layout.get("price") or table.layout.get("prices"))
        options["cost_col"] = (table.layout.get("cost_col") or "cost") if has_column else saved["cost_col"]
    return options


def _in_routers_order(options: dict[str, Any], router: Router) -> dict[str, Any]:
    """Return the options, which must not make the base of an audit's router its costly system."""
    if tuple(options.get("systems") or ())[::-1] == router.systems:
        return options | {"systems": router.systems}
    if (options.get("costly"), options.get("base")) == router.systems:
        raise InputError(f"The router's base is {router.systems[BASE]!r}. Swap --base and --costly, or leave them out.")
    return options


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
