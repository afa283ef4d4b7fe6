"""What hypotheses add: the ladder, the schemes, the noise sweep and order, all from the arms' rewards."""

from collections.abc import Container, Iterator, Mapping

import pandas as pd

from ....analyses.she.lifts import Comparer, Lift
from ....analyses.she.training import MOST_SEEDS
from ....core.arrays import Floats

ALPHA = 0.05
NOISE_LEVELS = (0.0, 0.5, 1.0, 2.0, 4.0)
#: Check B2 cuts histories to this many events.
TRUNCATED = 5
#: The ladder's weaker bases: each arm's name, and its label in results.
RUNGS = {"L0": "L0 subcategory popularity", "L1": "L1 ID pair", "L2": "L2 ID pair and text"}
TOP_RUNG = "L3 mean-pooled text"
OWN_RUNG = "Your backbone"
#: The slice of the windows where hypotheses are least expected to help.
NEITHER = "neither sparse nor multi-intent"

# The names of arms are the columns of arms.csv, which is a stored format.
BASE = "base"
SUMMARY = "base + summary"
PLACEBO = "base + shuffled SHE"
CONTROL = "base + no-model SHE"
SHORT = f"GRU on the last {TRUNCATED}"
SHUFFLED = "GRU shuffled"
RESIDUAL = "GRU + residual SHE"
#: Mean-pool in the backbones' own space, if they have one. Otherwise the base is that.
POOLED = "mean-pool in LSA"

#: Mean-pool, where the base is the user's own backbone.
BESIDE_OWN = "mean-pool"

#: Each arm's (n,) rewards, by its name.
Rewards = Mapping[str, Floats]


def with_she(arm: str) -> str:
    """Return the name of the arm's twin that has the hypotheses too."""
    return f"{arm} + SHE"


def noisy(level: float) -> str:
    """Return the name of the base with this much noise."""
    return BASE if level == 0 else f"noise {level:g}"


def gru(seed: int) -> str:
    """Return the name of the GRU's run with this number, counted from 1."""
    return "GRU" if seed == 1 else f"GRU seed {seed}"


def mean_pool(arms: Container[str]) -> str:
    """Return the name of the arm that the ordered backbones are compared with."""
    return next((name for name in (POOLED, BESIDE_OWN) if name in arms), BASE)


def every_arm() -> list[str]:
    """Return the names of all the arms that a run may have."""
    paired = [*RUNGS, *map(noisy, NOISE_LEVELS), *map(gru, range(1, MOST_SEEDS + 1)), SHORT, SHUFFLED, "SASRec", POOLED]
    return [*paired, *map(with_she, paired), SUMMARY, PLACEBO, CONTROL, RESIDUAL]


def comparer(windows: pd.DataFrame) -> Comparer:
    """Return the comparer for the rows of rewards.csv, from its columns group, sparse, long and multi_intent."""
    sparse = windows["sparse"].to_numpy(bool)
    multi_intent = windows["multi_intent"].to_numpy(bool)
    slices = {
        "sparse": sparse,
        "long": windows["long"].to_numpy(bool),
        "multi-intent": multi_intent,
        NEITHER: ~(sparse | multi_intent),
    }
    users, _ = pd.factorize(windows["group"], sort=True)
    return Comparer(users, slices, ALPHA)


def _pair(arms: Rewards, name: str) -> tuple[Floats, Floats]:
    """Return an arm's rewards without and with the hypotheses."""
    return arms[name], arms[with_she(name)]


def _ladder(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    top = {BESIDE_OWN: TOP_RUNG, BASE: OWN_RUNG} if BESIDE_OWN in arms else {BASE: TOP_RUNG}
    for name, label in (RUNGS | top).items():
        yield from compare.by_slice(label, *_pair(arms, name))


def _schemes(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    base, she = _pair(arms, BASE)
    yield from compare.by_slice("A over the base", base, arms[SUMMARY])
    yield from compare.by_slice("B over the base", base, she)
    yield from compare.by_slice("B over A", arms[SUMMARY], she)
    yield from compare.by_slice("Shuffled B over the base", base, arms[PLACEBO])
    yield from compare.by_slice("B over shuffled B", arms[PLACEBO], she)
    if CONTROL in arms:
        yield from compare.by_slice("No-model B over the base", base, arms[CONTROL])
        yield from compare.by_slice("B over no-model B", arms[CONTROL], she)


def _degradation(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    for level in NOISE_LEVELS:
        yield compare.overall(f"{level:g}", *_pair(arms, noisy(level)))


def _two_by_two(arms: Rewards, compare: Comparer, backbone: str, arm: str | None = None) -> Iterator[Lift]:
    """Yield the lifts among mean-pool and a backbone, each without and with the hypotheses.

    The backbone's `arm` has its name, unless another is given.
    """
    plain, plain_she = _pair(arms, mean_pool(arms))
    ordered, ordered_she = _pair(arms, arm or backbone)
    yield from compare.by_slice("SHE over mean-pool", plain, plain_she)
    yield from compare.by_slice(f"SHE over {backbone}", ordered, ordered_she)
    yield from compare.by_slice(f"{backbone} over mean-pool", plain, ordered)
    yield from compare.by_slice("Redundancy gap", ordered_she - ordered, plain_she - plain)


def _order(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    yield from _two_by_two(arms, compare, "GRU")
    yield from compare.by_slice("GRU over GRU shuffled", arms[SHUFFLED], arms["GRU"])


def _over_seeds(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    seed = 1
    while gru(seed) in arms:
        yield compare.overall(f"Seed {seed}", *_pair(arms, gru(seed)))
        seed += 1


def _with_less_order(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    for name in ("GRU", SHORT, SHUFFLED):
        yield compare.overall(name, *_pair(arms, name))
    yield compare.overall("Mean-pool", *_pair(arms, mean_pool(arms)))


def _residual(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    yield compare.overall("SHE", *_pair(arms, "GRU"))
    yield compare.overall("Its residual", arms["GRU"], arms[RESIDUAL])


def experiments(arms: Rewards, compare: Comparer) -> dict[str, tuple[Lift, ...]]:
    """Return every experiment whose arms were run, by name. b1 to b5 are the paper's checks of the same names."""
    lifts = {}
    if "L0" in arms:
        lifts["ladder"] = tuple(_ladder(arms, compare))
    lifts["schemes"] = tuple(_schemes(arms, compare))
    lifts["degradation"] = tuple(_degradation(arms, compare))
    if BESIDE_OWN in arms:
        lifts["backbone"] = tuple(_two_by_two(arms, compare, "your backbone", BASE))
    if "GRU" in arms:
        lifts["order"] = tuple(_order(arms, compare))
        lifts["b1"] = tuple(_over_seeds(arms, compare))
        lifts["b2"] = tuple(_with_less_order(arms, compare))
        lifts["b3"] = tuple(_residual(arms, compare))
        lifts["b5"] = tuple(_two_by_two(arms, compare, "SASRec"))
    return lifts
