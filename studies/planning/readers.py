"""`snrfloor.plan_readers`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...analyses.inference.monte_carlo import Simulated
from ...analyses.readers.terms import GEOMETRIES
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.progress import showing
from ...core.records import Provenance, version
from ..stability.verdict import LEAST_QUERIES as VERDICT_QUERIES
from .pilots import with_pilot
from .plan import Ask, Design, ReaderPlan, chance
from .reader_setup import Setup, from_pilot, from_world
from .reader_trials import ReaderTrials, splitting_for
from .search import MOST_TARGET, UNSETTLED, Found, around, effects, search, sizes

LEAST_QUERIES, MOST_QUERIES = 8, 5000

_PILOT_OPTIONS = ("operator", "baseline", "reader", "reader_from", "query", "document", "utility", "condition", "score")


@dataclass(frozen=True)
class _Goal:
    """With `on_average`, the expected reliability is to reach `level`. Otherwise the goal is met with a power."""

    name: str
    geometry: str
    level: float
    on_average: bool

    def words(self, power: float) -> str:
        if self.name == "reliability":
            reach = f"{self.geometry} reliability of {self.level:g}"
            return f"reach an expected {reach}" if self.on_average else f"show {reach} with a chance of {chance(power)}"
        what = "an ordinal-signed gap" if self.name == "gap" else f"stable {self.geometry} structure"
        return f"detect {what} with {chance(power)} power"


def _solve(runs: ReaderTrials, goal: _Goal, ask: Ask, start: int) -> tuple[Found, float, float]:
    """What the search found, and the power there with its error."""

    def measure(queries: float, effect: float, attempt: int) -> Simulated:
        if goal.on_average:
            return runs.expected(queries, effect, attempt)
        return runs.power(queries, effect, attempt, goal.level)

    n, effect, axis = ask.n or 0, ask.effect or 0.0, sizes(LEAST_QUERIES, MOST_QUERIES)
    target = goal.level if goal.on_average else ask.power or 0.0
    if ask.solved_for == "effect":
        found = search(lambda x, at: measure(n, x, at), target, 0.5, effects(0.02, 1.0))
    elif ask.solved_for == "n":
        found = search(lambda x, at: measure(x, effect, at), target, start, axis)
    else:
        found = around(lambda x, at: measure(x, effect, at), n, axis)
    if goal.on_average and found.x is not None:
        shown = runs.power(found.x, effect, 0, goal.level)
        return found, shown.value, shown.se
    return found, ask.power or found.last.value, found.last.se


def _summary(design: Design, found: Found, goal: _Goal, ask: Ask) -> str:
    wanted, effect = goal.words(ask.power or design.power or 0.0), design.effect or 0.0
    if found.x is None:
        limit = f"{max(found.points):,.0f} queries" if ask.n is None else "full stability"
        value = f"{found.last.value:.2f}" if goal.on_average else found.last.percent()
        return f"Unreachable within {limit}: {design.readers} readers do not {wanted}. They get to {value}."
    if ask.solved_for == "n":
        return f"Score about {design.n:,} queries with {design.readers} readers to {wanted}."
    strength = f", if the stability is {effect:.2f} or more" * (ask.solved_for == "effect")
    return f"{design.readers} readers on {design.n:,} queries {wanted}{strength}."


def plan_readers(
    world: Any = None,
    *,
    reliability: float | None = None,
    detect: str | None = None,
    geometry: str = "signed",
    stability: float | None = None,
    n: int | None = None,
    power: float | None = None,
    readers: int | Sequence[int] | None = None,
    alpha: float = 0.05,
    aggregate: str = "pooled",
    pilot: Any = None,
    operator: str | None = None,
    baseline: str | None = None,
    reader: str | None = None,
    reader_from: str | None = None,
    query: str | None = None,
    document: str | Sequence[str] | None = None,
    utility: str | None = None,
    condition: str | Sequence[str] | None = None,
    score: str | None = None,
    assume: float | None = None,
    price: float | None = None,
    trials: int = 400,
    seed: int = 0,
    progress: bool = False,
) -> ReaderPlan:
    """Plan a reader study by simulation. It solves for `n`; given that, for `power`; given both, for `stability`.

    Args:
        world: a `ReaderWorld`, preset or TOML file. By default the preset "leave-one-out".
        reliability: the split-half reliability to reach: on average, or with the chance `power` if that is given.
        detect: in its place, "structure" (the default), which is the geometry's own test in `stability`, or "gap",
            where 97.5% of splits have ordinal above signed reliability.
        stability: from 0 to 1, in place of the world's for that geometry (for a gap, ordinal).
        n: queries.
        readers: how many, or several sizes to compare. The plan takes the one that needs the fewest calls.
        pilot: scores or utilities as `stability` takes them. A pilot's plan always solves for `n`.
        operator, baseline, reader, reader_from, query, document, utility, condition, score: how to read the pilot,
            as in `stability`.
        assume: the reliability to assume at the pilot's own size, in place of the one that it shows.
        price: of one reader call.
        trials: simulated studies behind each answer. Each other point of a curve has a quarter as many.
    """
    settings = {name: value for name, value in locals().items() if name not in ("pilot", "seed", "progress")}
    settings["world"] = None if world is None else str(world)
    columns = {name: settings[name] for name in _PILOT_OPTIONS if settings[name]}
    check_choice("geometry", geometry, GEOMETRIES)
    check_choice("thing to detect called", detect or "gap", ("structure", "gap"))
    check_number("stability", stability or 0, 0, 1)
    check_number("alpha", alpha, 0.001, 0.5)
    for label, value in (("reliability", reliability), ("assume", assume), ("power", power)):
        check_number(label, 0.5 if value is None else value, 0.01, MOST_TARGET)
    check_whole("trials", trials, 40)
    check_whole("n, the number of queries,", LEAST_QUERIES if n is None else n, LEAST_QUERIES, MOST_QUERIES)
    if reliability is not None and detect is not None:
        raise InputError("Give one goal: either --reliability or --detect.")
    name = "reliability" if reliability is not None else detect or "structure"
    average = name == "reliability" and n is None and power is None
    goal = _Goal(name, "ordinal" if name == "gap" else geometry, reliability or 0.0, average)
    splitting = splitting_for(name, aggregate, alpha, seed)
    if pilot is None:
        if columns or assume:
            option = next(iter(columns), "assume").replace("_", "-")
            raise InputError(f"--{option} is about a pilot. Pass --pilot FILE, or drop it.")
        setup = from_world(world, readers, goal.geometry)
        stability = setup.stability if stability is None and None in (n, power) else stability
    elif (world, readers, stability) != (None, None, None):
        raise InputError("A pilot brings its own readers. Leave out --preset, --readers and --stability; see --assume.")
    elif n is not None:
        raise InputError("Power at a pilot's own estimate is no evidence. Leave out --n: the curve shows each size.")
    else:
        setup = from_pilot(pilot, columns, None if name == "gap" else geometry, assume, splitting)
    ask = Ask.of(n, stability if pilot is None else 0.0, power, alpha, price, seed, "--stability")
    with showing(progress):
        runs = [ReaderTrials(each, name, geometry, count, trials, splitting) for count, each in setup.sources.items()]
        plan = _plan(setup, runs, goal, ask)
    return ReaderPlan(**plan, provenance=Provenance(version(), seed, settings, setup.inputs))


def _plan(setup: Setup, runs: Sequence[ReaderTrials], goal: _Goal, ask: Ask) -> dict[str, Any]:
    searches, seen = dict[Design, Found](), setup.seen
    for each in runs:
        found, power, error = _solve(each, goal, ask, setup.queries)
        if seen is not None:
            least, most = (np.ceil((found.x or MOST_QUERIES) * factor) for factor in seen.answer)
            least, most = max(least, LEAST_QUERIES), max(most, LEAST_QUERIES)
            seen = replace(seen, answer=(float(least), float(most) if found.x else math.inf))
        found = found.scaled(setup.scale) if math.isfinite(setup.scale) else Found(None, None, found.last, {})
        queries = ask.n or (max(math.ceil(found.x), LEAST_QUERIES) if found.x else None)
        calls = queries and queries * each.readers * (setup.documents + 1)
        effect = None if setup.stability is None else found.x if ask.effect is None else ask.effect
        searches[Design(each.readers, queries, effect, power, error, found.x_range, calls, ask.cost(calls))] = found

    def rank(design: Design) -> tuple[float, ...]:
        power = design.power if ask.solved_for == "power" else None
        return searches[design].x is None, -(power or 0), design.effect or 0, design.calls or 0

    found = searches[best := min(searches, key=rank)]
    given = f", with {goal.geometry} stability {ask.effect:g}" if setup.stability is not None and ask.effect else ""
    details = [f"{setup.about}{given}. {found.error_text(ask.solved_for)}".strip()]
    if goal.on_average and found.x:
        details.append(f"One study shows that much with a chance of {best.power:.0%}. For a surer one, give --power.")
    details.append(
        f"This plans the geometry's figure. A verdict on reader-specific rules takes {VERDICT_QUERIES} queries at the "
        "least, and usually far more."
    )
    details += ask.bill(best.calls) or [f"That is {best.calls or 0:,} reader calls."] * bool(best.calls)
    if len(runs) == 1 and setup.stability is not None:
        details.append("To weigh more readers against more queries, pass several numbers, such as --readers 6,9,13.")
    axes = "stability" if ask.effect is None else "queries", "expected reliability" if goal.on_average else "power"
    target = goal.level if goal.on_average else ask.power
    plan = vars(best) | {
        "kind": "readers",
        "solved_for": ask.solved_for,
        "reachable": found.x is not None,
        "pilot": None,
        "summary": _summary(best, found, goal, ask) if found.points else "",
        "details": tuple(details),
        "warnings": (*setup.warnings, *[UNSETTLED] * (not found.settled)),
        "curves": tuple(own.curve(f"{d.readers} readers", *axes, target) for d, own in searches.items() if own.points),
        "goal": goal.name,
        "designs": tuple(searches),
    }
    if seen is None:
        return plan
    doubt = ("there is no gap", "a --preset") if goal.name == "gap" else ("nothing lasts", "a reliability to --assume")
    plan = with_pilot(plan, seen, ask, "queries", doubt, calls_each=best.readers * (setup.documents + 1))
    return plan | {"designs": plan["designs"] if plan["reachable"] else ()}
