"""The routing stage of an audit: which policies to try, their tests, and what those that pass are worth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...analyses.effects.floors import floor_constant
from ...analyses.inference.folds import Folds, folds_by_arrival, make_folds
from ...analyses.policies import PAPER_WEIGHTS, WEIGHTS
from ...analyses.policies.candidates import ROWS_PER_CELL, Candidate, choose_candidates, heuristic, weights_of
from ...analyses.policies.heuristic import Heuristic
from ...analyses.policies.views import View, Views
from ...analyses.routing import paper
from ...analyses.routing.allowance import as_heterogeneity, signal_size
from ...analyses.routing.controls import Control, positive_controls
from ...analyses.routing.family import MOST_REFIT_ROWS, RoutingTest, prepare_family, run_family, why_untestable
from ...analyses.routing.limits import boosted_pattern, gain_allowed
from ...analyses.routing.oracle import references
from ...analyses.routing.pooled_test import PooledTest
from ...analyses.routing.router_value import RouterValue, router_value
from ...analyses.routing.sequential_folds import FoldPolicies, fit_in_sequence
from ...analyses.routing.summary import BUDGETS, PolicyResult, Routing, floor_for
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.progress import track
from ...core.scores import ScoreTable
from ...core.values import pick
from .paper_protocol import with_paper_gains
from .settings import AuditSettings

GATE = "gate"


@dataclass(frozen=True, eq=False)
class PassedPolicy:
    """A policy that passed the family-wise test, its fits, and its worth as a router."""

    candidate: Candidate
    fit: FoldPolicies
    value: RouterValue


@dataclass(frozen=True, eq=False)
class RoutingFindings:
    """The record for the result, the policies that passed, and remarks on what was and was not run."""

    routing: Routing
    passed: Sequence[PassedPolicy]
    notes: Sequence[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class RoutingStage:
    """Asks whether a policy can learn where the call helps.

    Attributes:
        independent_rows: how many independent examples the sample is worth.
        cap: the largest share of examples that a router may call on.
        gate_chance: (n,) the gate's chance of calling on each row, if there is a gate.
    """

    table: ScoreTable
    settings: AuditSettings
    independent_rows: float
    cap: float
    gate_chance: Floats | None

    def run(self) -> RoutingFindings:
        """Return what every policy's test finds, or as much as can be said where none can be run."""
        if reason := why_untestable(len(self.table), self.table.group_codes()):
            return RoutingFindings(self._untested(), passed=(), notes=[reason])
        views = Views.of(self.table)
        candidates, notes = self._candidates(views)
        if not candidates:
            return RoutingFindings(self._untested(), passed=(), notes=notes)
        folds = self._folds()
        if folds.count == 1:
            return RoutingFindings(self._untested(), passed=(), notes=["No row is left to judge a router on yet."])
        if len(self.table) > MOST_REFIT_ROWS:
            notes.append(f"Above {MOST_REFIT_ROWS:,} rows the sequential test is used, which needs no refits.")

        # Estimated scores have unequal variances, under which permuting them is no test.
        method = "sequential" if self.table.estimated else "auto"
        pooled = PooledTest(candidates, folds, prepare_family(candidates, folds, method))
        tests, policies, passed = self._test(pooled)
        p_value = min(test.adjusted_p_value for test in tests)
        routing = replace(self._untested(), p_value=p_value, detected=p_value <= self.settings.alpha, policies=policies)
        routing = replace(routing, null_draws=max(len(test.null_distribution) for test in tests))
        routing = self._with_limits(routing, views)
        if self.settings.up_to is not None:  # what follows holds for one look only
            return RoutingFindings(routing, passed, notes)

        controls_by_default = self.settings.controls is None and not routing.detected
        all_refitted = len(pooled.refits) == len(candidates)
        if self.settings.controls or (controls_by_default and all_refitted):
            routing = replace(routing, controls=self._controls(pooled, views, tests))
        elif controls_by_default:
            notes.append("To see how strong a pattern this audit would have found, pass --controls. That is slow here.")
        routing = replace(routing, heterogeneity_check=self._heterogeneity_check(views))
        if self.settings.protocol == "paper":
            routing = with_paper_gains(routing, candidates, self.table, self.settings)
        return RoutingFindings(routing, passed, notes)

    @property
    def _net(self) -> Floats:
        """(n,) what the call adds to the reward, less its cost."""
        return self.table.net_effects[:, 0]

    @property
    def _budgets(self) -> tuple[float, ...]:
        return tuple(sorted({*BUDGETS, self.settings.reported_budget}))

    def _folds(self) -> Folds:
        n = len(self.table)
        if self.settings.up_to is None:
            return make_folds(n, self.table.group_codes(), seed=self.settings.seed)
        return folds_by_arrival(n, self.table.group_codes(), self.settings.up_to)

    def _untested(self) -> Routing:
        """Return the record with only what needs no policy: the oracle and its placebo."""
        budget = self.settings.reported_budget
        oracles = references(self._net, self._budgets, budget, self.settings.seed)
        return Routing(p_value=None, detected=False, budget=budget, budgets=self._budgets, references=oracles)

    def _candidates(self, views: Views) -> tuple[list[Candidate], list[str]]:
        """Return the policies, heuristics and gate to test, and a note on any policies that are left out."""
        settings = self.settings
        extra = self.table.extra
        weights = PAPER_WEIGHTS if settings.protocol == "paper" else WEIGHTS
        candidates, too_fine = choose_candidates(views, settings.policies, settings.seed, weights)
        candidates += [heuristic(pick(extra, name), lowest=False) for name in settings.highest]
        candidates += [heuristic(pick(extra, name), lowest=True) for name in settings.lowest]
        if self.gate_chance is not None:
            candidates.append(Candidate(GATE, Heuristic(), View((), self.gate_chance[:, None])))
        if len({each.name for each in candidates}) < len(candidates):
            raise InputError("Two policies have the same name. Give each its own.")
        if too_fine:
            return candidates, [f"Not tried, with under {ROWS_PER_CELL} rows a cell: {', '.join(too_fine)}."]
        return candidates, []

    def _test(self, pooled: PooledTest) -> tuple[list[RoutingTest], tuple[PolicyResult, ...], list[PassedPolicy]]:
        """Return each policy's test and result, and the policies that passed.

        Only those keep their fits, since each fit holds its scores of most rows many times over.
        """
        candidates = pooled.candidates
        net = self._net
        fits = [
            fit_in_sequence(each.policy, each.view.matrix, net, pooled.folds)
            for each in track(candidates, "Fitting policies")
        ]
        tests = run_family(
            candidates,
            net,
            pooled.folds,
            n_resamples=self.settings.most_draws,
            seed=self.settings.seed,
            fits=fits,
            refits=pooled.refits,
            stop_at=self.settings.alpha if self.settings.n_resamples is None else None,
        )
        alpha_per_weight = self.settings.alpha / weights_of(candidates).sum()
        results = []
        passed = []
        for candidate, test, fit in zip(candidates, tests, fits, strict=True):
            results.append(self._policy_result(candidate, test, fit))
            is_gate = not candidate.view.columns  # it is judged on its own, on all rows
            if test.adjusted_p_value <= self.settings.alpha and not is_gate:
                value = self._value(candidate.name, fit, alpha_per_weight * candidate.weight)
                passed.append(PassedPolicy(candidate, fit, value))
        return tests, tuple(results), passed

    def _value(self, name: str, fit: FoldPolicies, alpha: float) -> RouterValue:
        return router_value(name, fit, self.table, cap=self.cap, alpha=alpha, gate_chance=self.gate_chance)

    def _policy_result(self, candidate: Candidate, test: RoutingTest, fit: FoldPolicies) -> PolicyResult:
        settings = self.settings
        curve = fit.gains(self._budgets, settings.alpha)
        gain = curve[self._budgets.index(settings.reported_budget)]
        return PolicyResult(
            name=candidate.name,
            p_value=test.p_value,
            adjusted_p_value=test.adjusted_p_value,
            statistic=test.statistic,
            method=test.method,
            gain=gain,
            mde=floor_constant(settings.alpha, settings.power) * gain.se if gain.se > 0 else math.inf,
            floor=floor_for(self.independent_rows, candidate.contrasts, settings.alpha, settings.power),
            curve=curve,
        )

    def _with_limits(self, routing: Routing, views: Views) -> Routing:
        """Add the gain still allowed, the routing floor, and the heterogeneity to set against it."""
        net = self._net
        groups = self.table.group_codes()
        alpha = self.settings.alpha
        if not routing.detected or net.mean() < 0:  # otherwise no verdict rests on routing being ruled out
            boosted = boosted_pattern(views, net, groups, alpha, self.settings.seed)
            if boosted is not None:
                routing = replace(routing, boosted=self._value("boosted", boosted, alpha))
        allowed = gain_allowed(views, net, groups, routing.budget, alpha, pattern_found=routing.pattern_found)
        routing = replace(routing, allowed=allowed)
        if views.features is None:
            return routing
        basis = views.features.basis
        return replace(
            routing,
            dimensions=basis.shape[1],
            floor=floor_for(self.independent_rows, basis.shape[1], alpha, self.settings.power),
            heterogeneity=as_heterogeneity(signal_size(basis, net, groups, alpha).estimate, net),
        )

    def _controls(self, pooled: PooledTest, views: Views, tests: Sequence[RoutingTest]) -> tuple[Control, ...]:
        null = np.array([test.null_distribution for test in tests if len(test.null_distribution)])
        return positive_controls(
            pooled,
            views,
            self._net,
            null,
            rows=self.independent_rows,
            budget=self.settings.reported_budget,
            alpha=self.settings.alpha,
            power=self.settings.power,
            seed=self.settings.seed,
        )

    def _heterogeneity_check(self, views: Views) -> paper.HeterogeneityCheck | None:
        net = self._net
        if views.features is None or len(net) > MOST_REFIT_ROWS or self.table.estimated:
            return None
        folds = make_folds(len(net), self.table.group_codes(), count=paper.FOLDS, seed=self.settings.seed)
        return paper.heterogeneity_check(views.features.matrix, net, folds, self.settings.seed)
