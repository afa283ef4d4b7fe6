"""The demo's one priced decision, from plan to check, on three simulated models."""

from dataclasses import replace

import pandas as pd

from ..choose.entry import choose
from ..evaluate.entry import evaluate
from ..evaluate.result import Evaluation
from ..plan.mean import plan_mean
from ..worlds.systems import SystemWorld
from .result import DemoStory

KEEP = 0.95
#: The smallest difference between the two dearer models that the study is planned to find.
WORTH_FINDING = 0.02
_WORLD = SystemWorld(systems=3, features=1, confidence=0.6, cost_spread=0.3)
_NAMES = dict(zip(_WORLD.names, ("small", "medium", "large"), strict=True))
_PILOT_ROWS = 300
_NEW_ROWS = 10_000


def tell_story(seed: int) -> DemoStory:
    """Plan a study from a pilot, draw it, choose a plan, and judge that on new requests."""
    pilot = _runs(_PILOT_ROWS, seed, number=0).pivot(index="id", columns="system", values="score")
    plan = plan_mean(effect=WORTH_FINDING, pilot=pilot, base="medium", costly="large", price=_WORLD.prices.sum())
    assert plan.n is not None
    runs = _runs(plan.n, seed, number=1)
    choice = choose(runs, confidence="confidence", keep=KEEP, seed=seed)
    assert choice.router is not None
    evaluation = evaluate(choice.router, _runs(_NEW_ROWS, seed, number=2))
    assert isinstance(evaluation, Evaluation)
    return DemoStory(plan=plan, cost=float(runs["cost"].sum()), choice=choice, evaluation=evaluation, runs=runs)


def _runs(n: int, seed: int, number: int) -> pd.DataFrame:
    """Return a row for each of `n` requests and each model, as `collect` would write them."""
    table, _ = replace(_WORLD, n=n).draw(seed, number)
    runs = table.to_frame()[["id", "system", "score", "cost", "confidence"]]
    return runs.assign(system=runs["system"].map(_NAMES))
