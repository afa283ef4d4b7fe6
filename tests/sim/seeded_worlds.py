"""Worlds of every kind and branch, and every number that `simulate` gives for them."""

import numpy as np
import pandas as pd

import snrfloor
from snrfloor import EvidenceType, ReaderWorld, RewardWorld, SystemWorld

MATRIX = np.random.default_rng(0).gamma(2, size=(50, 3))


def rewards(**settings):
    return RewardWorld(**{"n": 64, "features": 3, "snr": 0.1, "heterogeneity": 0.2, **settings})


def systems(**settings):
    return SystemWorld(**{"n": 64, "systems": 3, "heterogeneity": 0.5, "cost_spread": 0.5, **settings})


def readers(**settings):
    return ReaderWorld(**{"readers": 3, "queries": 128, "documents": 3, "signed_stability": 0.5, **settings})


def real_rewards(*, binary, **settings):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"x": rng.normal(size=400), "user": rng.integers(90, size=400)})
    scores = rng.normal(size=(2, 400)) * np.exp(rows.x.to_numpy() / 2)
    scores[1] += rng.normal(size=90)[rows.user]
    rows["small"], rows["large"] = (scores > 0).astype(float) if binary else scores
    planted = {"snr": 0.1, "heterogeneity": 0.2, **settings}
    return snrfloor.world_like(rows, base="small", costly="large", features=["x"], **planted)


def real_readers(**settings):
    utility = np.random.default_rng(2).integers(-2, 3, size=(4, 30, 4)) / 10
    return snrfloor.world_like(utility, **{"stability": 0.5, **settings})


WORLDS = {
    "gaussian": lambda: rewards(sd=0.3, useless=1),
    "heavy clusters": lambda: rewards(noise="heavy", shape="clusters"),
    "skewed regimes": lambda: rewards(noise="skewed", shape="regimes", variance_slope=0.3),
    "sparse nonlinear": lambda: rewards(noise="sparse", shape="nonlinear"),
    "binary groups": lambda: rewards(noise="binary", group_size=4),
    "ndcg": lambda: rewards(noise="ndcg", slate=12),
    "matrix": lambda: rewards(features=MATRIX, useless=1, noise="heteroscedastic"),
    "own parts": lambda: rewards(shape=lambda x: x[:, 0] ** 2, noise=lambda rng, x: rng.laplace(size=len(x))),
    "systems": lambda: systems(confidence=0.6, predictable_cost=0.5),
    "skewed systems": lambda: systems(noise="skewed", group_size=5, difficulty=0.1),
    "log": lambda: systems(logging=2.0),
    "binary judge": lambda: systems(labelled=0.3, group_size=5),
    "gaussian judge": lambda: systems(labelled=0.3, noise="gaussian"),
    "readers": lambda: readers(queries=150, repeats=2, missing=0.1, strata=2, content=0.5),
    "binary readers": lambda: readers(scores="binary", operator="single", interaction=0.3, skill_spread=0.2),
    "direct readers": lambda: readers(scores="direct", evidence=[EvidenceType("supporting", 2), EvidenceType("b")]),
    "like binary": lambda: real_rewards(binary=True, n=250),
    "like groups": lambda: real_rewards(binary=False, group="user", n=550),
    "like readers": lambda: real_readers(n=45),
}

ARRAYS = "delta base costly scores costs confidences features groups seen propensity runs closed_book effect"


def numbers_of(data, truth):
    """Every array of a data set, and the examples' true effects, by name."""
    holders = {"": data, "table.": getattr(data, "table", None), "truth.": truth}
    found = {}
    for prefix, holder in holders.items():
        for name in ARRAYS.split():
            values = getattr(holder, name, None)
            if isinstance(values, np.ndarray | pd.DataFrame) and values.size:
                values = np.asarray(values)
                found[prefix + name] = pd.factorize(values)[0] if name == "groups" else values
    return found


def fingerprints(world):
    """For each array under three seeds, its size and a sum that every entry moves. Rounding differs by machine."""
    drawn = [numbers_of(*snrfloor.simulate(world, seed)) for seed in (0, 1, 2**32 - 1)]
    found = {}
    for name in drawn[0]:
        values = np.ravel([each[name] for each in drawn])
        size = np.nanmean(np.abs(values))
        weights = 1.5 + np.cos(np.arange(len(values)) ** 2)
        found[name] = [size, np.nan_to_num(values / (size or 1), nan=7) @ weights]
    return found
