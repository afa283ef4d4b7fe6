"""Simulated populations, and routers fitted to them without an audit's tests, for measuring drift cautions."""

import numpy as np
import pandas as pd

from snrfloor import RewardTable
from snrfloor.analyses.checks.new_rows import request_drift
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies.candidates import choose_candidates
from snrfloor.analyses.policies.views import Views
from snrfloor.analyses.routing.final_fit import final_fit
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence
from snrfloor.serving.router import Router
from snrfloor.serving.rows import as_rows
from snrfloor.serving.rules import CutoffRule


def _with_effect(rng, signal, **columns):
    return pd.DataFrame({**columns, "d": 1 + signal + rng.normal(size=len(signal))})


def normal(rng, n):
    x = rng.normal(size=(8, n))
    return _with_effect(rng, x[0] / 2, **{f"x{at}": column for at, column in enumerate(x)})


def heavy_tailed(rng, n):
    length = rng.lognormal(sigma=1.5, size=n)
    rare = np.where(rng.random(n) < 0.05, rng.exponential(size=n), 0)
    return _with_effect(rng, np.log(length) / 3, length=length, swing=rng.standard_t(3, size=n), rare=rare)


def rare_levels(rng, n):
    topic = rng.zipf(1.5, size=n)
    size = np.where(rng.random(n) < 0.05, np.nan, rng.random(n))
    return _with_effect(rng, topic % 2 - 0.5, topic=[f"t{each}" for each in topic], size=size)


def grouped(rng, n):
    user = np.arange(n) // 10
    habit = rng.normal(size=n)[user]
    return _with_effect(rng, habit / 2, habit=habit, x=rng.normal(size=n), user=user)


def text(rng, n):
    hard = rng.random(n) < 0.5
    words = [rng.zipf(1.3, size=rng.integers(3, 25)) % 3000 + 3 * each for each in hard]
    return _with_effect(rng, hard - 0.5, prompt=[" ".join(f"w{word}" for word in row) for row in words])


def vectors(rng, n):
    drawn = rng.normal(size=(n, 64)).round(2)
    return _with_effect(rng, drawn[:, 0] / 2, e=list(map(str, drawn.tolist())))


POPULATIONS = {
    "8 normal numbers": normal,
    "Heavy tails": heavy_tailed,
    "Rare levels and gaps": rare_levels,
    "Groups of 10": grouped,
    "Text": text,
    "Vectors of 64": vectors,
}


def fitted_router(frame, policy, budget=0.2):
    """Return the router that an audit of the frame would deploy, if the policy passed its test."""
    table = RewardTable(
        delta=frame["d"].to_numpy(),
        features=frame.drop(columns=["d", "user"], errors="ignore"),
        text=("prompt",) if "prompt" in frame else (),
        groups=frame["user"].to_numpy() if "user" in frame else None,
    ).to_scores()
    [candidate], _ = choose_candidates(Views.of(table), policy, seed=0)
    folds = make_folds(len(table), table.group_codes(), count=3)
    fit = fit_in_sequence(candidate.policy, candidate.view.matrix, table.net_effects[:, 0], folds)
    model, cutoff, profile = final_fit(candidate, fit, table, budget, seed=0)
    rule = CutoffRule(model, cutoff.threshold, cutoff.tie_share)
    return Router(systems=("base", "costly"), rule=rule, columns=candidate.view.columns, profile=profile)


def drift_of(router, frame):
    rows = as_rows(frame)
    return request_drift(router, rows, router.chances(rows).mean(axis=0))
