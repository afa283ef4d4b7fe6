"""What a method is to the validator, and the simulated cases that it is run on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...sim.readers.world import ReaderWorld
from ...sim.rewards.draw import as_table, as_truth, replicates
from ...sim.rewards.world import RewardWorld
from ...sim.systems.world import SystemWorld
from ..like.readers import ReadersLike
from ..like.rewards import RewardsLike
from ..own_world import OwnWorld
from ..worlds import World, replicate
from .settings import PROMISES

#: One case's result: any of estimate, ci, p_value and truth, `truth_se` for a truth that is itself simulated,
#: and for a policy true_gain and regret.
Outcome = Mapping[str, Any]

_MOST_CASES_PER_CHUNK = 50
_MOST_NUMBERS_PER_CHUNK = 10_000_000
#: The slate that memory is allowed for, where a world leaves its size to be tuned.
_ASSUMED_SLATE = 40
#: Nothing is known of the size of a user's data, so few sets are held at once.
_OWN_CASES_PER_CHUNK = 10
#: The kind of world that each kind of world like real data can stand for.
_STANDS_FOR: dict[type, type] = {RewardsLike: RewardWorld, ReadersLike: ReaderWorld}


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """One simulated data set. Only the validator, never the method's own analysis, reads `truth` and `world`."""

    data: Any
    truth: Any
    world: Any
    seed: int
    alpha: float
    budget: float

    def draws(self, least: int) -> int:
        """Return a test's number of null draws: `least`, or more if a p-value could not get well under alpha."""
        return max(least, round(2 / self.alpha) - 1)


def attempt(measure: Callable[[Case], Outcome], case: Case) -> Outcome | Exception:
    """Return the outcome, or the exception that was raised: a failure is a finding, to be counted."""
    try:
        return measure(case)
    except Exception as error:
        return error


@dataclass(frozen=True, kw_only=True)
class Method:
    """An estimator, a test or a policy, with what it promises.

    Attributes:
        kind: the kind of world that it runs on.
        measure: runs it on one case, and adds the truth that it is held to.
        null: whether a rejection on a case is a false alarm, or None if the method tests nothing.
        worlds: by label, where it is tried unless others are given.
        promises: those of `PROMISES` that it makes. Each is checked where its results allow.
        trials: data sets per world, unless the user gives a number.
        measure_chunk: runs it on a whole chunk, in place of `measure` on each case in turn.
        reads: turns the data of a user's world into what it runs on.
        takes_target: whether the user says what it estimates.
        source: a digest of a user's code, so that stored results end with it.
    """

    about: str
    kind: type
    measure: Callable[[Case], Outcome]
    null: Callable[[Case], bool | None]
    worlds: Mapping[str, World] = field(default_factory=dict)
    promises: tuple[str, ...] = PROMISES
    trials: int = 400
    measure_chunk: Callable[[Sequence[Case]], Sequence[Outcome | Exception]] | None = None
    reads: Callable[[Any], Any] = lambda data: data
    takes_target: bool = False
    source: str = ""

    def runs_on(self, world: World) -> bool:
        """Return whether the world is of its kind. A user's own may be of any, which only its data show."""
        return isinstance(world, OwnWorld) or kind_of(world) is self.kind

    def outcomes(self, cases: Sequence[Case]) -> Sequence[Outcome | Exception]:
        """Return each case's outcome, or the exception that it raised."""
        if self.measure_chunk is not None:
            return self.measure_chunk(cases)
        return [attempt(self.measure, case) for case in cases]


def kind_of(world: World) -> type:
    """Return the kind of world whose methods and targets suit this one."""
    return _STANDS_FOR.get(type(world), type(world))


def chunk_size(world: World) -> int:
    """Return how many replicates are drawn, and stored, together. It depends on nothing else, and bounds memory."""
    if isinstance(world, OwnWorld):
        return _OWN_CASES_PER_CHUNK
    if isinstance(world, RewardsLike):
        numbers = world.n * (3 + world.real.table.features.shape[1])
    elif isinstance(world, RewardWorld):
        per_row = world.feature_count + world.useless
        if world.noise == "ndcg":
            per_row += 2 * (_ASSUMED_SLATE if world.slate is None else world.slate)
        numbers = world.n * per_row
    elif isinstance(world, SystemWorld):
        numbers = world.n * (world.features + 3 * world.systems)
    else:
        numbers = world.readers * world.queries * world.width * world.repeats
    return max(min(_MOST_CASES_PER_CHUNK, _MOST_NUMBERS_PER_CHUNK // numbers), 1)


def draw_cases(world: World, start: int, count: int, seed: int, alpha: float, budget: float) -> list[Case]:
    """Return `count` of the world's replicates, from the one numbered `start`."""
    simulated: list[tuple[Any, Any]]
    if isinstance(world, RewardWorld):
        drawn = replicates(world, range(start, start + chunk_size(world)), seed=seed)  # a last chunk compiles no more
        simulated = [(as_table(world, drawn, at), as_truth(world, drawn.effect[at])) for at in range(count)]
    else:
        simulated = [replicate(world, seed, start + at) for at in range(count)]
    return [
        Case(data=data, truth=truth, world=world, seed=(seed + number) % 2**31, alpha=alpha, budget=budget)
        for number, (data, truth) in enumerate(simulated, start)
    ]
