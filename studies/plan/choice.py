"""How many examples `choose` needs to find most of the saving that a world of many systems allows."""

from dataclasses import dataclass

import numpy as np

from ...analyses.inference.monte_carlo import Simulated
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.progress import showing, track
from ...core.settings import takes_settings
from ...core.wording import money, rounded
from ..choose.entry import choose
from ..worlds.loading import world_of
from ..worlds.protocol import WorldOfSystems
from .budget import run_budget_plan
from .control import OWN_EFFECT, positive_control
from .question import power_text
from .result import Curve, StudyPlan, noted
from .search import SearchResult
from .settings import ChoicePlanSettings

_FIRST_SIZE = 250
_MOST_SIZE = 64_000
#: A smaller saving than this share of the best system's cost is not worth planning for.
_LEAST_SAVING = 0.01


@dataclass(frozen=True)
class _SizeResult:
    """At `n` examples: the `chance` of finding the wanted share of the best saving, and the mean `share` found."""

    n: int
    chance: Simulated
    share: Simulated


@takes_settings(ChoicePlanSettings)
def plan_choice(settings: ChoicePlanSettings) -> StudyPlan:
    """Plan a study for `choose`: how many examples find most of the saving that a world allows?

    It runs `choose` on simulated tables of doubling size. With `n`, it gives the chance at that size. With a `pilot`
    and a `budget`, it says what `collect` would spend on your own systems, and what it can expect to save.

    >>> from snrfloor import SystemWorld
    >>> plan = plan_choice(SystemWorld(systems=3, features=1), keep=0.9, share=0.5, n=1000, trials=10)
    >>> plan.power, plan.calls
    (1.0, 3000)
    """
    return run_choice_plan(settings)


def run_choice_plan(settings: ChoicePlanSettings) -> StudyPlan:
    """Return the plan that the settings ask for. Without a pilot, its `effect` is the best saving that there is."""
    if settings.pilot is not None:
        return run_budget_plan(settings)
    assert settings.keep is not None
    world = world_of(WorldOfSystems, settings.world)
    _, truth = world.simulate(0)
    best = truth.best_saving(settings.keep)
    if best < _LEAST_SAVING:
        raise InputError(f"In this world no plan saves anything while it keeps {settings.keep:g}. Lower --keep.")
    with showing(settings.progress):
        tried = _search(world, best, settings)
    last = tried[-1]
    n = settings.n or _size_reached(tried, settings.power)
    aim = f"{settings.share:.0%} of the best saving, which is {best:.0%} of the best system's cost"

    power = None
    summary = f"Unreachable: {last.n:,} examples have only a {last.chance.value:.0%} chance of finding {aim}."
    details = [f"At {last.n:,} examples, choose finds {last.share.value:.0%} of that saving on average."]
    cost = None
    if n is not None:
        power = (
            last.chance.value
            if settings.n
            else max(
                settings.power, float(np.interp(n, [each.n for each in tried], [each.chance.value for each in tried]))
            )
        )
        start = f"{n:,} examples have" if settings.n else f"Score about {n:,} examples with every system, for"
        summary = f"{start} a chance of {power_text(power)} of finding {aim}."
        cost = n * float(np.sum(truth.costs))
        details.append(f"That is {n * len(truth.systems):,} calls, which cost ${money(cost)} at this world's prices.")
    details.append(
        f"Each size had {settings.trials} simulated studies, all keeping {settings.keep:g} of the best score."
    )
    return StudyPlan(
        kind="choice",
        solved_for="power" if settings.n else "n",
        reachable=n is not None,
        n=n,
        effect=best,
        power=power,
        power_se=last.chance.se,
        calls=None if n is None else n * len(truth.systems),
        cost=cost,
        summary=summary,
        details=tuple(details),
        reason=None if n is not None else details[0],
        curves=_curves(tried, n, settings),
        control=positive_control(lambda _: last.chance, [1.0], size=f"{last.n:,} examples", axis=OWN_EFFECT, planned=1),
        **noted(settings, Notes()),
    )


def _search(world: WorldOfSystems, best: float, settings: ChoicePlanSettings) -> list[_SizeResult]:
    """Return the trials at the given size, or at doubling sizes until the wanted chance is reached."""
    first = settings.n or max(_FIRST_SIZE, 10 * world.settings().get("group_size", 1))
    tried = [_trials(world, first, best, settings)]
    while settings.n is None and tried[-1].chance.value < settings.power and tried[-1].n < _MOST_SIZE:
        tried.append(_trials(world, 2 * tried[-1].n, best, settings))
    return tried


def _trials(world: WorldOfSystems, n: int, best: float, settings: ChoicePlanSettings) -> _SizeResult:
    world = world.changed({"n": n})
    shares = []
    for number in track(range(settings.trials), f"Studies of {n:,} examples"):
        table, truth = world.draw(settings.seed, number)
        router = choose(table, keep=settings.keep, alpha=settings.alpha, seed=settings.seed).router
        saving = 0.0 if router is None else 1 - truth.value(router).cost / truth.costs[-1]
        shares.append(saving / best)
    found = np.array(shares)
    mean = Simulated(value=float(found.mean()), se=float(found.std(ddof=1) / len(found) ** 0.5), trials=len(found))
    return _SizeResult(n, Simulated.count(int(np.sum(found >= settings.share)), len(found)), mean)


def _size_reached(tried: list[_SizeResult], power: float) -> int | None:
    """Return the size at which the chance reaches `power`, between the last two that were tried."""
    if tried[-1].chance.value < power:
        return None
    around = tried[-2:]
    return rounded(float(np.interp(power, [each.chance.value for each in around], [each.n for each in around])))


def _curves(tried: list[_SizeResult], n: int | None, settings: ChoicePlanSettings) -> tuple[Curve, ...]:
    def curve(measure: str, values: list[Simulated], target: float, answer: int | None) -> Curve:
        points = {float(each.n): value for each, value in zip(tried, values, strict=True)}
        found = SearchResult(x=answer, last=values[-1], points=points, at_limit=len(tried) == 1)
        return found.curve("choose", "examples", measure, target)

    return (
        curve(
            f"chance of finding {settings.share:.0%} of the best saving",
            [each.chance for each in tried],
            settings.power,
            n,
        ),
        curve("mean share of the best saving", [each.share for each in tried], settings.share, None),
    )
