"""The demo's worlds, and running it."""

from dataclasses import dataclass, replace

import pandas as pd

from ...adapters.runs import packaged
from ..audit.entry import audit
from ..choose.entry import choose
from ..evaluate.entry import evaluate
from ..evaluate.result import Evaluation
from ..papers.readers.analysis import audit_retrieval
from ..plan.mean import plan_mean
from ..stability.entry import stability
from ..stability.verdict import SUPPORTED
from ..worlds.readers import ReaderWorld
from ..worlds.rewards import RewardWorld
from ..worlds.systems import SystemWorld
from .result import Demo, DemoPanel, DemoReal, DemoStory, DemoWorld
from .settings import DemoSettings

KEEP = 0.95
#: The smallest difference between the two dearer models that the study is planned to find.
WORTH_FINDING = 0.02
_WORLD = SystemWorld(systems=3, features=1, confidence=0.6, cost_spread=0.3)
_NAMES = dict(zip(_WORLD.names, ("small", "medium", "large"), strict=True))
_PILOT_ROWS = 300
_NEW_ROWS = 10_000
_ROWS = 2000
_QUERIES = 300
_NULL_DRAWS = 199
_REAL_READER = "flan-t5-base"


@dataclass(frozen=True)
class _RewardCase:
    name: str
    world: RewardWorld
    right_action: str


@dataclass(frozen=True)
class _ReaderCase:
    name: str
    world: ReaderWorld
    needs_own_rules: bool


_REWARD_CASES = (
    _RewardCase("nothing", RewardWorld(n=_ROWS), right_action="collect"),
    _RewardCase("mean effect only", RewardWorld(n=_ROWS, snr=0.2), right_action="always"),
    _RewardCase("routable with zero mean", RewardWorld(n=_ROWS, heterogeneity=0.35), right_action="route"),
    _RewardCase("both", RewardWorld(n=_ROWS, snr=0.2, heterogeneity=0.35), right_action="route"),
)
_READER_CASES = (
    _ReaderCase("interchangeable readers", ReaderWorld(queries=_QUERIES), needs_own_rules=False),
    # With no lean, documents harm as often as they help, so that there is an inclusion decision to get right.
    _ReaderCase(
        "lasting differences",
        ReaderWorld(queries=_QUERIES, ordinal_stability=0.8, signed_stability=0.8, lean=0),
        needs_own_rules=True,
    ),
)


def run_demo(settings: DemoSettings) -> Demo:
    """Make one priced decision, then analyse each simulated world beside its truth, and the packaged real scores."""
    seed = settings.seed
    return Demo(
        story=tell_story(seed),
        worlds=tuple(_audit_world(case, seed, replicate) for replicate, case in enumerate(_REWARD_CASES)),
        reader_worlds=tuple(_analyse_panel(case, seed, replicate) for replicate, case in enumerate(_READER_CASES)),
        real=_analyse_real(seed),
    )


def _audit_world(case: _RewardCase, seed: int, replicate: int) -> DemoWorld:
    table, truth = case.world.draw(seed, replicate)
    result = audit(table, n_resamples=_NULL_DRAWS, controls=False, seed=seed)
    return DemoWorld(
        name=case.name,
        truth=truth,
        best_gain=truth.best_gain(result.routing.budget),
        best_curve=tuple(truth.best_gain(budget) for budget in result.routing.budgets),
        expected=case.right_action,
        agrees=result.verdict.action == case.right_action,
        audit=result,
    )


def _analyse_panel(case: _ReaderCase, seed: int, replicate: int) -> DemoPanel:
    tensor, truth = case.world.draw(seed, replicate)
    result = stability(tensor, n_resamples=_NULL_DRAWS, controls=False, seed=seed)
    supported = [verdict == SUPPORTED for verdict in (result.verdict.ranking, result.verdict.inclusion)]
    return DemoPanel(
        name=case.name,
        reliability={geometry: truth.reliability(geometry).estimate for geometry in result.geometries},
        expect_support=case.needs_own_rules,
        agrees=all(supported) if case.needs_own_rules else not any(supported),
        stability=result,
    )


def _analyse_real(seed: int) -> DemoReal:
    run = packaged("ramdocs")
    scores = run.table("scores-open")
    rewards = run.table("rewards-open")
    return DemoReal(
        stability=stability(scores, operator="single", n_resamples=_NULL_DRAWS, controls=False, seed=seed),
        reader=_REAL_READER,
        audit=audit_retrieval(rewards[rewards["reader"] == _REAL_READER], seed),
    )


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
