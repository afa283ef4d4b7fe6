"""`snrfloor.plan_readers`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.reader_input import load_tensor
from ...analyses.intervals import mean_interval
from ...analyses.readers.terms import GEOMETRIES
from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.progress import showing
from ...core.readers import TOLERANCE, UtilityTensor, pair_counts
from ...core.records import Provenance, version
from ...sim.readers.world import ReaderWorld
from ..splitting import LEAST_READERS, Splitting, usable
from ..worlds import world_of
from .pilots import open_ended, pilot_lines
from .plan import Ask, Design, PilotRange, ReaderPlan, chance
from .reader_pilot import measured_reliability, odds, whole_set
from .reader_trials import PilotSource, PlantedSource, ReaderTrials, Source, WorldSource, splitting_for
from .search import UNSETTLED, Found, around, effects, search, sizes

DEFAULT_WORLD = "leave-one-out"
LEAST_QUERIES, MOST_QUERIES = 8, 5000
MOST_READERS = 30
#: A pilot whose reliability is lower is simulated at this one, and the answer is scaled.
_LEAST_SIMULATED = 0.1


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

    def measure(queries: float, effect: float, attempt: int) -> Any:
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


def _panel(world: ReaderWorld, readers: int) -> ReaderWorld:
    rates = world.activity
    return replace(world, readers=readers, activity=tuple(np.resize(rates, readers)) if np.ndim(rates) else rates)


def _own_structure(tensor: UtilityTensor, goal: _Goal, settings: Splitting) -> tuple[Source, PilotRange, float]:
    """The source; what the pilot measured, with the factors that its interval's ends put on the size; and the
    factor that its estimate does."""
    if goal.name == "gap":
        ordinal, signed = (measured_reliability(tensor, name, settings) for name in ("ordinal", "signed"))
        seen, shares = ordinal.less(signed), {"ordinal": ordinal.estimate, "signed": signed.estimate}
        name, values = "the gap", (*seen.ci(settings.alpha)[::-1], seen.estimate)
        factors = [(seen.estimate / each) ** 2 if min(each, seen.estimate) > 0 else math.inf for each in values]
    else:
        seen = measured_reliability(tensor, goal.geometry, settings)
        shares = {goal.geometry: max(seen.estimate, _LEAST_SIMULATED)}
        name, values = f"{goal.geometry} reliability", (*seen.ci(settings.alpha)[::-1], seen.estimate)
        factors = [odds(shares[goal.geometry]) / odds(each) if each > 0 else math.inf for each in values]
    source = PilotSource(tensor.utility, {geometry: whole_set(each) for geometry, each in shares.items()})
    ends = (factors[0], factors[1])
    return source, PilotRange(len(tensor.queries), name, seen.estimate, seen.ci(settings.alpha), ends), factors[2]


def _sparsity(tensor: UtilityTensor, alpha: float) -> PilotRange:
    """The queries needed go about as one over the cells that move both readers of a pair."""
    shared = mean_interval(pair_counts(tensor.utility)[1], None, alpha)
    if not shared.estimate:
        raise InputError("No document of the pilot moves two readers, so it cannot show their differences. Score more.")
    ends = shared.estimate / shared.ci[1], shared.estimate / shared.ci[0] if shared.positive else math.inf
    return PilotRange(len(tensor.queries), "a query's pairs of moved readers", shared.estimate, shared.ci, ends)


def _summary(design: Design, found: Found, goal: _Goal, ask: Ask) -> str:
    wanted, effect = goal.words(ask.power or design.power or 0.0), design.effect or 0.0
    if found.x is None:
        limit = f"{max(found.points):,.0f} queries" if ask.n is None else "full stability"
        value = f"{found.last.value:.2f}" if goal.on_average else found.last.percent()
        return f"Unreachable: {design.readers} readers do not {wanted}. At {limit}, they get to {value}."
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
    columns: Mapping[str, Any] | None = None,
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
        stability: from 0 to 1, in place of the world's for that geometry (for a gap, ordinal). With a pilot it
            is the strength of tastes planted in the pilot's cells, in place of the pilot's own structure.
        n: queries.
        readers: how many, or several sizes to compare. The plan takes the one that needs the fewest calls.
        pilot: scores or utilities as `stability` takes them. `columns` holds its arguments that say how to read
            them, such as {"operator": "loo"}.
        price: of one reader call.
        trials: simulated studies behind each answer. Each other point of a curve has a quarter as many.
    """
    settings = {name: value for name, value in locals().items() if name not in ("pilot", "seed", "progress")}
    settings["world"] = None if world is None else str(world)
    check_choice("geometry", geometry, GEOMETRIES)
    check_choice("thing to detect called", detect or "gap", ("structure", "gap"))
    check_number("stability", stability or 0, 0, 1)
    check_number("reliability", 0.5 if reliability is None else reliability, 0, 1, strict=True)
    check_whole("trials", trials, 40)
    check_whole("n, the number of queries,", LEAST_QUERIES if n is None else n, LEAST_QUERIES, MOST_QUERIES)
    if reliability is not None and detect is not None:
        raise InputError("Give one goal: either --reliability or --detect.")
    name = "reliability" if reliability is not None else detect or "structure"
    average = name == "reliability" and n is None and power is None
    goal = _Goal(name, "ordinal" if name == "gap" else geometry, reliability or 0.0, average)
    splitting, notes = splitting_for(name, aggregate, alpha, seed), list[str]()
    sources: dict[int, Source]
    carried, scale, effect, inputs = None, 1.0, stability, ()
    if pilot is None:
        if columns:
            raise InputError(f"--{next(iter(columns))} says how to read a pilot. Pass --pilot FILE, or leave it out.")
        chosen = world_of(ReaderWorld, DEFAULT_WORLD if world is None else world)
        counts = [chosen.readers] if readers is None else np.ravel(readers).tolist()
        for count in counts or [0]:
            check_whole("readers", count, LEAST_READERS, MOST_READERS)
        sources = {count: WorldSource(_panel(chosen, count), goal.geometry) for count in counts}
        documents, start = chosen.width, chosen.queries
        if effect is None and None in (n, power):
            effect = getattr(chosen, f"{goal.geometry}_stability")
        about = "your world" if world is not None and not isinstance(world, str) else world or DEFAULT_WORLD
        about = f"Simulated from {about}" + f", with {goal.geometry} stability {effect or 0:g}" * (effect is not None)
        notes += ["This is a preset fitted to published figures, not your readers. Pass --pilot."] * (world is None)
    else:
        if world is not None or readers is not None:
            raise InputError("A pilot brings its own readers. Leave out --preset and --readers.")
        loaded = load_tensor(pilot, columns or {})
        notes, inputs = list(loaded.warnings), loaded.sources  # type: ignore[assignment]
        tensor = usable(loaded.tensor, TOLERANCE, notes)
        splitting.halves(len(tensor.readers), len(tensor.queries), None)
        documents, start = len(tensor.documents), len(tensor.queries)
        if stability is None and n is None:
            source, carried, scale = _own_structure(tensor, goal, splitting)
            about, effect = "Simulated by resampling the pilot's queries, with its luck taken out", 0.0
        elif stability is None and power is None:
            raise InputError("Power at a pilot's own estimate is no evidence. Leave out --n, or give a --stability.")
        else:
            source, carried = PlantedSource(tensor.utility), _sparsity(tensor, alpha) if n is None else None
            about = "Simulated by planting lasting tastes in the pilot's own cells"
        sources = {len(tensor.readers): source}
    ask = Ask.of(n, effect, power, alpha, price, seed, "--stability")
    own_effect, designs, searches = pilot is not None and stability is None and n is None, [], []
    with showing(progress):
        for count, source in sources.items():
            found, reached, error = _solve(
                ReaderTrials(source, name, geometry, count, trials, splitting), goal, ask, start
            )
            if carried is not None:
                least, most = (
                    math.inf if math.isinf(each) else math.ceil((found.x or MOST_QUERIES) * each)
                    for each in carried.answer
                )
                carried = replace(carried, answer=(least, most if found.x else math.inf))
                found = found.scaled(scale) if math.isfinite(scale) else replace(found, x=None, x_range=None)
            queries = ask.n or (math.ceil(found.x) if found.x else None)
            calls = queries and queries * count * (documents + 1)
            size = None if own_effect else found.x if ask.effect is None else ask.effect
            designs.append(Design(count, queries, size, reached, error, found.x_range, calls, ask.cost(calls)))
            searches.append(found)
    ranks = [
        (f.x is None, -(d.power or 0) * (n is not None and power is None), d.effect or 0, d.calls or 0)
        for d, f in zip(designs, searches, strict=True)
    ]
    best, found = designs[at := ranks.index(min(ranks))], searches[at]
    summary, details = _summary(best, found, goal, ask), [f"{about}. {found.error_text(ask.solved_for)}".strip()]
    if carried is not None:
        details = pilot_lines(carried, ask, "queries", best.readers * (documents + 1)) + details
        if own_effect and carried.ci[0] <= 0:
            details[1:1] = [f"If its estimate were the truth: {summary}"] * math.isfinite(scale)
            summary = open_ended("nothing lasts" if name != "gap" else "there is no gap", "the smallest --stability")
        elif own_effect and found.x:
            summary = f"If the pilot's estimate is the truth, {summary[0].lower()}{summary[1:]}"
    if goal.on_average and found.x:
        details.append(f"One study shows that much with a chance of {best.power:.0%}. For a surer one, give --power.")
    details += ask.bill(best.calls) or [f"That is {best.calls or 0:,} reader calls."] * bool(best.calls)
    axis, measure = "stability" if ask.effect is None else "queries", "expected reliability" if average else "power"
    target = goal.level if average else ask.power
    return ReaderPlan(
        kind="readers",
        solved_for=ask.solved_for,
        reachable=found.x is not None,
        **vars(best),
        pilot=carried,
        summary=summary,
        details=tuple(details),
        warnings=(*notes, *[UNSETTLED] * (not found.settled)),
        curves=tuple(f.curve(f"{c} readers", axis, measure, target) for c, f in zip(sources, searches, strict=True)),
        provenance=Provenance(version(), seed, settings, inputs),
        goal=name,
        designs=tuple(designs),
    )
