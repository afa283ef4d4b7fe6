"""What an audit found, and the rule that picks an action from it. docs/methods.md states the rule."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...analyses.effects.gate import GateResult
from ...analyses.routing.router_value import RouterValue
from ...analyses.routing.summary import Routing
from ...core.records import Estimate
from .settings import AuditSettings


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The findings that the verdict rests on. Every value is net of cost.

    Attributes:
        always: the gain of always calling over never calling.
        routers: the worth of each policy that passed the family-wise test.
        priced: whether the call's cost is known.
        cap: the largest share of examples that a router may call on. It is the budget, if the user set one.
    """

    n: int
    always: Estimate
    routing: Routing
    routers: Sequence[RouterValue]
    gate: GateResult | None
    priced: bool
    cap: float
    settings: AuditSettings

    @property
    def action(self) -> str:
        """The action to take: "route", "gate", "always", "never" or "collect"."""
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
        if self.always.negative:
            return "never"
        return "collect"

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
