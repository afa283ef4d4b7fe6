"""An audit's figures and conclusion as arXiv 2608.10441 would give them. The verdict never rests on these."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ...analyses.effects.gate import GateResult
from ...analyses.effects.mean import MeanEffect, mean_effect
from ...analyses.inference.folds import make_folds
from ...analyses.policies.candidates import Candidate
from ...analyses.policies.heuristic import Heuristic
from ...analyses.routing import paper
from ...analyses.routing.refit_test import out_of_fold
from ...analyses.routing.summary import Routing
from ...core.progress import track
from ...core.scores import ScoreTable
from .settings import AuditSettings

PAPER_NOTE = (
    "The mean's interval and the policies' gains follow the paper's protocol, which ignores groups and "
    "whose gain intervals are too narrow. The p-values, options and verdict are the calibrated ones."
)


def paper_mean(table: ScoreTable, settings: AuditSettings) -> MeanEffect:
    """Return the mean effect with a per-example bootstrap, and the floor with the paper's rounded constant."""
    papers_levels = settings.alpha == 0.05 and settings.power == 0.8
    constant = paper.FLOOR_CONSTANT if papers_levels else None
    mean = mean_effect(table.effects[:, 0], alpha=settings.alpha, power=settings.power, constant=constant)
    (bootstrap,) = paper.bootstrap_means(table.effects.T, settings.alpha, settings.seed)
    return replace(mean, **vars(bootstrap))


def with_paper_gains(
    routing: Routing, candidates: Sequence[Candidate], table: ScoreTable, settings: AuditSettings
) -> Routing:
    """Replace each policy's gains by the paper's: pooled out-of-fold scores and a per-example bootstrap."""
    net = table.net_effects[:, 0]
    folds = make_folds(len(net), table.group_codes(), count=paper.FOLDS, seed=settings.seed)
    policies = []
    for candidate, result in track(list(zip(candidates, routing.policies, strict=True)), "Paper's protocol"):
        matrix = candidate.view.matrix
        if isinstance(candidate.policy, Heuristic):  # its order needs no fit, and the folds' levels would scramble it
            scores = candidate.policy.fit(matrix, net).score(matrix)
        else:
            scores = out_of_fold(candidate.policy, matrix, net, folds)
        curve = tuple(paper.pooled_gains(scores, net, routing.budgets, settings.alpha, settings.seed))
        gain = curve[routing.budgets.index(routing.budget)]
        mde = paper.FLOOR_CONSTANT * gain.se if gain.se > 0 else math.inf
        policies.append(replace(result, gain=gain, curve=curve, mde=mde))
    return replace(routing, policies=tuple(policies))


def paper_verdict(n: int, mean: MeanEffect, routing: Routing, gate: GateResult | None) -> str:
    """Return what the paper's recipe concludes: no router below the mean floor, and no allowance for many tries."""
    winners = [policy.name for policy in routing.policies if any(gain.positive for gain in policy.curve)]
    beaten = f"{', '.join(winners)} beat random at some budget" if winners else "no policy beats random"
    if abs(mean.snr) >= mean.floor:
        sign = "helps" if mean.estimate > 0 else "hurts"
        return f"The SNR is above the floor and the call {sign}; {beaten}."
    short = f" ({mean.n_min / n:.1f} times the rows are needed)" if math.isfinite(mean.n_min) else ""
    if gate is None:
        gated = "name a gate in advance instead"
    elif gate.vs_never.positive:
        gated = "the gate beats never calling"
    else:
        gated = "the gate is not shown to beat never calling"
    return f"The SNR is below the floor{short}, so attempt no learned router; {gated}. In the data, {beaten}."
