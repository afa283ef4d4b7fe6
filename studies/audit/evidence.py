"""What an audit found, and the rule that picks an action from it. docs/methods/audit.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...analyses.effects.floors import floor_constant
from ...analyses.effects.gate import GateResult
from ...analyses.inference.intervals import FEW_GROUPS
from ...analyses.routing.router_value import RouterValue
from ...analyses.routing.summary import Routing
from ...core.designs import Design
from ...core.records import Estimate
from ...core.wording import rounded
from .settings import AuditSettings
from .terms import Terms

#: An option that can gain no more than this share of the margin is as good as never calling.
_NEGLIGIBLE_SHARE = 0.25
#: A smaller top-up than this share of the sample would rarely change the answer.
_LEAST_GROWTH = 0.25


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The findings that the verdict rests on. Every value is net of cost.

    Attributes:
        groups: their number, if rows are grouped.
        always: the gain of always calling over never calling.
        routers: the worth of each policy that passed the family-wise test.
        priced: whether the call's cost is known.
        cap: the largest share of examples that a router may call on. It is the budget, if the user set one.
    """

    n: int
    groups: int | None
    always: Estimate
    routing: Routing
    routers: Sequence[RouterValue]
    gate: GateResult | None
    priced: bool
    cap: float
    settings: AuditSettings
    terms: Terms = field(default_factory=Terms)
    design: Design | None = None

    @property
    def action(self) -> str:
        """The action to take: "route", "gate", "always", "never", "collect", or with `--up-to`, "stop"."""
        router = self.best_router
        gate_pays = self.gate is not None and self.justifies_gate(self.gate)
        if router is not None and self.justifies_router(router):
            beats_gate = router.vs_gate is not None and router.vs_gate.positive
            if beats_gate or not gate_pays:
                return "route"
        if gate_pays:
            return "gate"
        if self.always.positive:
            return "always"
        if self.always.negative and self.routing_ruled_out:
            return "never"
        return "stop" if self.n == self.settings.up_to else "collect"

    @property
    def margin(self) -> float:
        """Half the width of the mean's interval: the size of gain that this sample can resolve."""
        return self.always.estimate - self.always.ci[0]

    @property
    def routing_ruled_out(self) -> bool:
        """Whether, where always calling loses, calling on some rows is ruled out too, or was not tested."""
        if self.unsettled:
            return False
        return self.routing.pattern_found or self.room_for_a_router() <= self.margin

    @property
    def unsettled(self) -> list[RouterValue | GateResult]:
        """The ways of picking rows that were found, and that may still be worth something over never calling."""
        found: list[RouterValue | GateResult] = [*self.routers]
        if self.routing.boosted is not None:
            found.append(self.routing.boosted)
        if self.gate is not None and self.gate.gain.positive:
            found.append(self.gate)
        return [each for each in found if each.vs_never.ci[1] > _NEGLIGIBLE_SHARE * self.margin]

    def room_for_a_router(self, times_the_rows: float = 1.0) -> float:
        """Return the most that a router could gain over the better of always and never calling.

        With mean m and sd s, a predictable effect's positive part has a mean of at most (m + sqrt(m^2 + s^2)) / 2
        (Scarf, 1958). The limit on s shrinks with the root of the sample's size.
        """
        if self.routing.allowed is None:
            return 0.0
        mean = abs(self.always.estimate)
        return (math.hypot(mean, self.routing.allowed.spread / math.sqrt(times_the_rows)) - mean) / 2

    @property
    def best_router(self) -> RouterValue | None:
        """The router that is worth most, among the justified ones if there are any."""
        justified = [router for router in self.routers if self.justifies_router(router)]
        return max(justified or self.routers, key=lambda router: router.vs_never.estimate, default=None)

    def justifies_router(self, router: RouterValue) -> bool:
        """Return whether the router is shown to be worth deploying."""
        if not router.vs_never.positive or router.gain.estimate <= 0:
            return False
        if self.cap < 1:
            if self.settings.budget is None and self.always.positive:
                return router.gain.positive  # under a limit that the user never set, it must show its gain
            return True
        if self.always.positive:
            return router.vs_always.positive
        return router.vs_always.estimate > 0

    def justifies_gate(self, gate: GateResult) -> bool:
        """Return whether the gate is shown to be worth deploying."""
        if not gate.vs_never.positive:
            return False
        if self.settings.limited:
            whole_budget_at_random = self.cap * self.always.estimate
            return gate.gain.positive and gate.vs_never.estimate > whole_budget_at_random
        if self.priced:
            return gate.vs_always.positive or (gate.gain.positive and not self.always.positive)
        return gate.gain.positive and not gate.outside.positive


@dataclass(frozen=True)
class Collection:
    """About how many more `rows`, in how many more `groups`, would reach the `aim`, which is in words."""

    rows: int
    groups: int | None
    aim: str


@dataclass(frozen=True)
class _Need:
    """How many times the sample's size it takes to reach an aim."""

    times: float
    aim: str


def what_to_collect(evidence: Evidence) -> Collection:
    """Return the smallest collection that would settle a question on which the verdict hangs."""
    need = min(_needs(evidence), key=lambda each: each.times)
    growth = max(need.times - 1, _LEAST_GROWTH)
    if evidence.groups is None:
        return Collection(rounded(evidence.n * growth), None, need.aim)
    groups = max(rounded(evidence.groups * growth), FEW_GROUPS - evidence.groups)
    return Collection(rounded(groups * evidence.n / evidence.groups), groups, need.aim)


def _needs(evidence: Evidence) -> list[_Need]:
    alpha = evidence.settings.alpha
    alpha_each = alpha / max(len(evidence.routing.policies), 1)
    if not evidence.always.negative:
        needs = [_to_detect(evidence, "a mean effect", evidence.always, alpha)]
        router = evidence.best_router
        if router is not None and router.vs_never.estimate > 0 and router.vs_never.se > 0:
            needs.append(_to_detect(evidence, "a router's value", router.vs_never, alpha_each))
        return needs
    if evidence.unsettled:
        best = max((each.vs_never for each in evidence.unsettled), key=lambda value: value.estimate)
        return [_to_detect(evidence, "a gain from picking rows", best, alpha_each)]
    times = 1 + _LEAST_GROWTH
    while evidence.room_for_a_router(times) > evidence.margin / math.sqrt(times):
        times *= 1 + _LEAST_GROWTH
    return [_Need(times, "either find a router or rule one out")]


def _to_detect(evidence: Evidence, measure: str, value: Estimate, alpha: float) -> _Need:
    """Plan for the estimate, or for one standard error if that is larger: near zero, N would have no bound."""
    size = max(abs(value.estimate), value.se)
    errors = size / value.se if value.se > 0 else 1.0
    power = evidence.settings.power
    aim = (
        f"detect {measure} of {evidence.terms.amount(size)} with a chance of {power:.0%}, and a smaller one needs more"
    )
    return _Need((floor_constant(alpha, power) / errors) ** 2, aim)
