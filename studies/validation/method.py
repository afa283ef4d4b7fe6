"""What a method is to the validator, and the simulated cases that it is run on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...sim.readers.world import ReaderWorld
from ...sim.rewards.draw import as_table, as_truth, replicates
from ...sim.rewards.world import RewardWorld
from ..reader_truth import simulate_readers

World = RewardWorld | ReaderWorld
#: One case's result: any of estimate, ci, p_value and truth, `truth_se` for a truth that is itself simulated,
#: and for a policy true_gain and regret.
Outcome = Mapping[str, Any]
PROMISES = ("unbiased", "coverage", "level")


@dataclass(frozen=True, eq=False)
class Case:
    """One simulated data set. Only the validator, never the method's own analysis, reads `truth` and `world`."""

    data: Any
    truth: Any
    world: Any
    seed: int
    alpha: float
    budget: float

    def draws(self, least: int) -> int:
        """Null draws for a test: `least`, or more if a p-value could not otherwise get well under alpha."""
        return max(least, round(2 / self.alpha) - 1)


def attempt(measure: Callable[[Case], Outcome], case: Case) -> Outcome | Exception:
    try:
        return measure(case)
    except Exception as error:  # a failure is a finding, to be counted
        return error


@dataclass(frozen=True, kw_only=True)
class Method:
    """`null(case)` says whether a rejection is a false alarm, or None if the method tests nothing.

    Attributes:
        promises: those of `PROMISES` that it makes. Each is checked where its results allow.
        worlds: by label, where it is tried unless others are given.
        together: in place of `measure` on each case in turn.
        source: a digest of a user's code, so that stored results end with it.
    """

    about: str
    kind: type[World]
    measure: Callable[[Case], Outcome]
    null: Callable[[Case], bool | None]
    worlds: Mapping[str, World] = field(default_factory=dict)
    promises: tuple[str, ...] = PROMISES
    trials: int = 400
    together: Callable[[Sequence[Case]], Sequence[Outcome | Exception]] | None = None
    source: str = ""


def chunk_size(world: World) -> int:
    """Replicates that are drawn, and stored, together. It depends on nothing else, and bounds their memory."""
    if isinstance(world, RewardWorld):
        cells = world.n * (world.features + world.useless + 2 * (world.slate or 40) * (world.noise == "ndcg"))
    else:
        cells = world.readers * world.queries * world.width * world.repeats
    return max(min(50, 10_000_000 // cells), 1)


def draw_cases(world: World, start: int, count: int, seed: int, alpha: float, budget: float) -> list[Case]:
    pairs: list[tuple[Any, Any]]
    if isinstance(world, RewardWorld):
        drawn = replicates(world, range(start, start + chunk_size(world)), seed=seed)
        pairs = [(as_table(world, drawn, at), as_truth(world, drawn.effect[at])) for at in range(count)]
    else:
        pairs = [simulate_readers(world, seed, start + at) for at in range(count)]
    return [Case(*pair, world, (seed + start + at) % 2**31, alpha, budget) for at, pair in enumerate(pairs)]
