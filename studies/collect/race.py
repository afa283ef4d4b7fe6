"""Looking at the scores so far: dropping systems, and stopping once more questions are unlikely to pay."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...adapters.scores.gaps import LEAST_SCORED
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.racing import Contest
from ...core.arrays import Ints
from ...core.errors import InputError
from ...core.scores import ScoreTable
from ..choose.goal import excluded_among, goal_on, rival_level
from ..choose.result import ChoiceResult
from ..choose.settings import GoalSettings

#: The least number of new questions between looks, and the least share by which the sample grows.
BATCH = 20
_GROWTH = 0.1
#: Past this share of the questions, little is left to save, and all are asked.
LAST_LOOK = 0.8
#: A system that is dropped has enough scores to be estimated, even if others' failures take some away.
_LEAST_TO_DROP = 1.5 * LEAST_SCORED
#: Fewer questions say too little of what a learned plan could save.
_LEAST_TO_STOP = 100
#: A study goes on if it would pay to reach one of these multiples of its size.
_FURTHER = (2, 4, 10)
#: Once a full analysis has said to go on, the next waits until the sample is this many times as large.
_PATIENCE = 1.5


def next_look(asked: int, groups: Ints) -> int:
    """Return how many questions will have been asked at the next look. No group (n,) of the order is split."""
    end = min(asked + max(BATCH, int(_GROWTH * asked)), len(groups))
    while end < len(groups) and groups[end] == groups[end - 1]:
        end += 1
    return end


@dataclass
class Race:
    """The `systems` that are still being asked, on at most `most` questions, for the goal of the `settings`.

    `plan` has the shares of the best fixed mix so far, by the estimates.
    """

    settings: GoalSettings
    systems: list[str]
    most: int
    plan: dict[str, float] = field(default_factory=dict)
    _contest: Contest | None = None
    _next_analysis: float = _LEAST_TO_STOP

    def __post_init__(self) -> None:
        self._rival_level = rival_level(self.settings.alpha, len(self.systems))
        self._excluded = {self.systems[at] for at in excluded_among(self.systems, self.settings.exclude)}

    def look(self, table: ScoreTable | None) -> None:
        """Drop the systems that are out, given the scores of all that are in, if those make a table yet."""
        self._contest = None
        if table is None or not _LEAST_TO_DROP <= table.n <= LAST_LOOK * self.most:
            return
        priced = PricedSystems(
            table, excluded=tuple(np.flatnonzero(np.isin(table.systems, [*self._excluded])).tolist())
        )
        try:
            contest = Contest(priced, goal_on(priced, self.settings))
        except InputError:  # such as a share of a score that is still zero
            if table.n < _LEAST_TO_STOP:
                return
            raise
        is_named = bool(self.settings.of or table.layout.get("agree_with"))
        still_in = {table.systems[at] for at in contest.still_in(None if is_named else self._rival_level)}
        self.systems = [name for name in self.systems if name in still_in]
        self.plan = {
            name: float(share) for name, share in zip(table.systems, contest.likely_plan(), strict=True) if share
        }
        self._contest = contest

    def is_over(self, prices: Mapping[str, float], analyse: Callable[[], ChoiceResult | None] | None) -> bool:
        """Return whether to stop at the last look. `prices` are what one more question would cost with each system.

        Fixed mixes are quick to judge. Only if they say to stop does it `analyse` what learned plans could gain.
        """
        contest = self._contest
        if contest is None or contest.priced.table.n < self._next_analysis:
            return False
        n, settings = contest.priced.table.n, self.settings
        price = sum(prices[name] for name in self.systems) / settings.volume
        sizes = np.unique(np.minimum(np.multiply(_FURTHER, n), max(self.most, n + 1)))
        if any(contest.most_gain(settings.alpha, size / n) > price * (size - n) for size in sizes.tolist()):
            return False
        if analyse is None:
            return True
        self._next_analysis = _PATIENCE * n
        result = analyse()
        return result is not None and not _promises_more(result, contest, price, self.most - n)


def _promises_more(result: ChoiceResult, contest: Contest, price: float, rows_left: int) -> bool:
    """Return whether the result's outlook pays for its rows, each of which adds this `price` to a request."""
    choice, goal = result.choice, contest.goal
    sign = contest.priced.table.in_users_sign
    reference = next(each.cost.estimate for each in result.systems if each.name == result.goal.reference and each.cost)
    now = goal.merit(sign(choice.score.estimate), choice.cost.estimate)
    for each in result.more_data:
        if each.meets_goal and each.more_rows <= max(rows_left, result.n):
            gain = goal.merit(sign(each.score), reference * (1 - (each.saving or 0))) - now
            if not choice.meets_goal or gain * contest.dollars_per_merit > price * min(each.more_rows, rows_left):
                return True
    return False


def replay(
    table: ScoreTable,
    settings: GoalSettings,
    analyse: Callable[[Ints], ChoiceResult | None] | None = None,
    budget: float = np.inf,
    free: Sequence[str] = (),
) -> Ints:
    """Return (k,) on how many of a full table's first examples each system would be asked.

    `analyse` chooses on such counts, and without it only fixed mixes say when to stop. The `free` systems'
    replies are taken to be stored.
    """
    assert table.costs is not None
    costs = np.where(np.isin(table.systems, free), 0.0, table.costs)
    groups = table.group_codes()
    race = Race(settings, list(table.systems), len(table))
    counts = np.where(np.isin(table.systems, free), len(table), 0)
    asked = 0
    while asked < len(table):
        places = [table.systems.index(name) for name in race.systems]
        end = next_look(asked, np.arange(len(table)) if groups is None else groups)
        bills = costs[asked:end, places].sum(axis=1).cumsum()
        afforded = int(np.sum(bills <= budget))
        counts[places] = np.maximum(counts[places], asked + afforded)
        if asked + afforded < end:
            break
        asked, budget = end, budget - bills[-1]
        race.look(table.take(np.arange(asked)).of_systems(places))
        prices = dict(zip(table.systems, costs[:asked].mean(axis=0).tolist(), strict=True))
        if race.is_over(prices, None if analyse is None else lambda: analyse(counts)):
            break
    return np.asarray(counts)
