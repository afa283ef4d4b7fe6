"""What hypotheses add: the ladder, the schemes, the noise sweep and order, all from the arms' rewards."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile

import pandas as pd

from ...analyses.she.lifts import Comparer, Lift
from ...analyses.she.sequence import MOST_SEEDS
from ...core.arrays import Floats

ALPHA = 0.05
NOISE_LEVELS = (0.0, 0.5, 1.0, 2.0, 4.0)
TRUNCATED = 5
RUNGS = {"L0": "L0 subcategory popularity", "L1": "L1 ID pair", "L2": "L2 ID pair and text"}
TOP_RUNG, NEITHER = "L3 mean-pooled text", "neither sparse nor multi-intent"

# The names of arms are the columns of arms.csv, which is a stored format.
BASE, SUMMARY, PLACEBO, CONTROL = "base", "base + summary", "base + shuffled SHE", "base + no-model SHE"
SHORT, SHUFFLED, RESIDUAL = f"GRU on the last {TRUNCATED}", "GRU shuffled", "GRU + residual SHE"

Rewards = Mapping[str, Floats]


def with_she(arm: str) -> str:
    return f"{arm} + SHE"


def noisy(level: float) -> str:
    return f"noise {level:g}" if level else BASE


def gru(seed: int) -> str:
    return "GRU" if seed == 1 else f"GRU seed {seed}"


def every_arm() -> list[str]:
    """The names that a run may have."""
    paired = [*RUNGS, *map(noisy, NOISE_LEVELS), *map(gru, range(1, MOST_SEEDS + 1)), SHORT, SHUFFLED, "SASRec"]
    return [*paired, *map(with_she, paired), SUMMARY, PLACEBO, CONTROL, RESIDUAL]


def comparer(windows: pd.DataFrame) -> Comparer:
    """From the columns `group`, `sparse`, `long` and `multi_intent` of rewards.csv."""
    named = {name.replace("_", "-"): windows[name].to_numpy(bool) for name in ("sparse", "long", "multi_intent")}
    named[NEITHER] = ~(named["sparse"] | named["multi-intent"])
    return Comparer(pd.factorize(windows["group"], sort=True)[0], named, ALPHA)


def _pair(arms: Rewards, name: str) -> tuple[Floats, Floats]:
    return arms[name], arms[with_she(name)]


def _schemes(arms: Rewards, compare: Comparer) -> Iterator[Lift]:
    (base, she), summary, placebo = _pair(arms, BASE), arms[SUMMARY], arms[PLACEBO]
    pairs = {"A over the base": (base, summary), "B over the base": (base, she), "B over A": (summary, she)}
    pairs |= {"Shuffled B over the base": (base, placebo), "B over shuffled B": (placebo, she)}
    if CONTROL in arms:
        pairs |= {"No-model B over the base": (base, arms[CONTROL]), "B over no-model B": (arms[CONTROL], she)}
    for name, pair in pairs.items():
        yield from compare.by_slice(name, *pair)


def _two_by_two(arms: Rewards, compare: Comparer, name: str) -> list[Lift]:
    (plain, plain_she), (ordered, ordered_she) = _pair(arms, BASE), _pair(arms, name)
    return [
        *compare.by_slice("SHE over mean-pool", plain, plain_she),
        *compare.by_slice(f"SHE over {name}", ordered, ordered_she),
        *compare.by_slice(f"{name} over mean-pool", plain, ordered),
        *compare.by_slice("Redundancy gap", ordered_she - ordered, plain_she - plain),
    ]


def _order(arms: Rewards, compare: Comparer) -> dict[str, list[Lift]]:
    """The 2 x 2 and checks B1, B2, B3 and B5."""
    seeds = takewhile(lambda seed: gru(seed) in arms, count(1))
    less_order = {"GRU": "GRU", SHORT: SHORT, SHUFFLED: SHUFFLED, "Mean-pool": BASE}
    twin = compare.by_slice("GRU over GRU shuffled", arms[SHUFFLED], arms["GRU"])
    return {
        "order": _two_by_two(arms, compare, "GRU") + twin,
        "b1": [compare.overall(f"Seed {seed}", *_pair(arms, gru(seed))) for seed in seeds],
        "b2": [compare.overall(label, *_pair(arms, name)) for label, name in less_order.items()],
        "b3": [
            compare.overall("SHE", *_pair(arms, "GRU")),
            compare.overall("Its residual", arms["GRU"], arms[RESIDUAL]),
        ],
        "b5": _two_by_two(arms, compare, "SASRec"),
    }


def experiments(arms: Rewards, compare: Comparer) -> dict[str, tuple[Lift, ...]]:
    """Every experiment whose arms were run, by name."""
    found = {}
    if "L0" in arms:
        rungs = (RUNGS | {BASE: TOP_RUNG}).items()
        found["ladder"] = [lift for name, label in rungs for lift in compare.by_slice(label, *_pair(arms, name))]
    found["schemes"] = list(_schemes(arms, compare))
    found["degradation"] = [compare.overall(f"{level:g}", *_pair(arms, noisy(level))) for level in NOISE_LEVELS]
    if "GRU" in arms:
        found |= _order(arms, compare)
    return {name: tuple(lifts) for name, lifts in found.items()}
