"""From the evidence to one action, and the sentences that explain it. docs/methods.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...analyses.effects.floors import floor_constant
from ...analyses.effects.gate import GateResult
from ...analyses.effects.mean import MeanEffect
from ...analyses.routing.router_value import RouterValue
from ...analyses.routing.summary import Routing
from ...core.records import Estimate, Record
from ...core.wording import p_text, rounded, signed, with_interval


@dataclass(frozen=True, repr=False)
class Verdict(Record):
    """What to do.

    Attributes:
        action: "always", "never", "route", "gate" or "collect".
        summary: one sentence to act on.
        details: the numbers behind it, and what the data leave open.
        policy: the router's policy, for "route".
        more_rows: about how many more examples to get, for "collect".
    """

    action: str
    summary: str
    details: tuple[str, ...]
    policy: str | None = None
    more_rows: int | None = None

    def __str__(self) -> str:
        return " ".join([self.summary, *self.details])


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """`always` is net of cost. `routers` are those whose policy passed the family-wise test.

    `cap` limits a router's share of calls, and `budget` is the limit only if the user set one.
    """

    n: int
    always: Estimate
    routing: Routing
    routers: Sequence[RouterValue]
    gate: GateResult | None
    priced: bool
    cap: float
    budget: float | None
    alpha: float
    power: float

    def justifies_router(self, router: RouterValue) -> bool:
        if not router.vs_never.positive or router.gain.estimate <= 0:
            return False
        if self.cap < 1:  # under a limit that the user never set, a router must show its gain to displace always
            return router.gain.positive or self.budget is not None or not self.always.positive
        return router.vs_always.positive if self.always.positive else router.vs_always.estimate > 0

    def justifies_gate(self, gate: GateResult) -> bool:
        if not gate.vs_never.positive:
            return False
        if self.budget is not None and self.budget < 1:
            return gate.gain.positive and gate.vs_never.estimate > self.budget * self.always.estimate
        if self.priced:
            return gate.vs_always.positive or (gate.gain.positive and not self.always.positive)
        return gate.gain.positive and not gate.outside.positive

    @property
    def best_router(self) -> RouterValue | None:
        return max(self.routers, key=lambda r: (self.justifies_router(r), r.vs_never.estimate), default=None)


def decide(evidence: Evidence) -> Verdict:
    router, gate = evidence.best_router, evidence.gate
    gated = gate is not None and evidence.justifies_gate(gate)
    if router is not None and evidence.justifies_router(router):  # noqa: SIM102
        if not gated or (router.vs_gate is not None and router.vs_gate.positive):
            return _route(evidence, router)
    if gate is not None and gated:
        return _gate(evidence, gate)
    details = (_average(evidence), *_not_routed(evidence), *_not_gated(evidence))
    if evidence.always.positive:
        limited = evidence.budget is not None and evidence.budget < 1
        scope = f", as far as your {evidence.budget:.0%} budget goes" if limited else ""
        reason = "it is worth its cost" if evidence.priced else "it helps on average"
        return Verdict("always", f"Use the call always{scope}: {reason}.", details + _unpriced(evidence))
    if evidence.always.negative:
        reason = "on average it is not worth its cost" if evidence.priced else "it hurts on average"
        return Verdict("never", f"Never use the call: {reason}.", details)
    return _collect(evidence, details)


def _average(evidence: Evidence) -> str:
    net = ", net of cost" if evidence.priced else ""
    return f"Always calling changes the reward by {with_interval(evidence.always)} per example{net}."


def _unpriced(evidence: Evidence) -> tuple[str, ...]:
    if evidence.priced:
        return ()
    return (f"No cost was given: this holds if a call costs under {evidence.always.ci[0]:.3g} in reward units.",)


def _values(option: RouterValue | GateResult) -> str:
    return (
        f"Per example it gains {with_interval(option.gain)} over as many random calls, "
        f"{with_interval(option.vs_never)} over never calling and {with_interval(option.vs_always)} over "
        "always calling."
    )


def _against_always(evidence: Evidence, option: RouterValue | GateResult) -> tuple[str, ...]:
    if option.vs_always.positive:
        return ()
    if not option.vs_always.negative:
        return (f"It is not shown to beat always calling, but it saves {1 - option.share:.0%} of the calls.",)
    if evidence.priced:
        return ("Always calling earns more even after its cost, so raise --budget if you can.",)
    return ("Pass --cost to weigh what always calling adds against its price.",)


def _route(evidence: Evidence, router: RouterValue) -> Verdict:
    summary = f"Route: the {router.policy} policy can tell where the call helps"
    if not (router.vs_always.negative or (evidence.always.positive and router.vs_always.estimate < 0)):
        summary += f", and calls on about {router.share:.0%} of examples."
    elif evidence.budget is not None:
        summary += f" most, so spend your {evidence.cap:.0%} budget where it says."
    else:
        earns = "earns the most" if router.vs_always.negative else "may earn more"
        summary = (
            f"Route if calls are limited: always calling {earns}, but on a {evidence.cap:.0%} budget the "
            f"{router.policy} policy {'picks' if router.gain.positive else 'may pick'} better than random."
        )
    details = (
        f"The pattern holds on held-out rows (family-wise {p_text(evidence.routing.p_value)}).",
        _values(router),
        *["The test covers all budgets at once. At this one, a gain is not shown."] * (not router.gain.positive),
        *_against_always(evidence, router),
        _average(evidence),
    )
    return Verdict("route", summary, details, policy=router.policy)


def _gate(evidence: Evidence, gate: GateResult) -> Verdict:
    details = [_values(gate), *_against_always(evidence, gate), _average(evidence)]
    if evidence.routers:
        details.append("No learned router is shown to beat it.")
    details.append("This holds only if the gate was written before anyone looked at these rewards.")
    some = f"on a random {gate.kept:.0%} of the examples " * (gate.kept < 1)
    summary = f"Gate: make the call only {some}where {gate.expression}, which saves {gate.calls_saved:.0%} of calls."
    return Verdict("gate", summary, tuple(details))


def _not_routed(evidence: Evidence) -> tuple[str, ...]:
    routing, router = evidence.routing, evidence.best_router
    if routing.p_value is None:
        return ("Routing was not tested, so a router could still do better.",)
    if router is not None:
        rival = "always calling" if evidence.always.positive and evidence.cap == 1 else "never calling"
        if evidence.cap < 1:
            rival = "as many random calls" if router.vs_never.positive else f"random calls and {rival}"
        return (
            f"The features do predict the effect (family-wise {p_text(routing.p_value)}), but the best router, "
            f"{router.policy}, is not shown to beat {rival}.",
            _values(router),
        )
    found = f"No policy was detected to pick better than random (family-wise {p_text(routing.p_value)})."
    if routing.detected:
        found = f"Only the gate was detected to pick better than random (family-wise {p_text(routing.p_value)})."
    if routing.allowed is None or routing.detected:
        return (found,)
    return (
        found,
        f"The data still allow a gain over random of up to {routing.allowed.gain:.3g} per example at a "
        f"{routing.allowed.budget:.0%} budget, for an effect that is {' or '.join(routing.allowed.patterns)}.",
    )


def _not_gated(evidence: Evidence) -> tuple[str, ...]:
    gate = evidence.gate
    if gate is None:
        return ()
    return (
        f"The gate is not shown to be the better choice: the effect is {with_interval(gate.inside)} inside it and "
        f"{with_interval(gate.outside)} outside.",
    )


def _collect(evidence: Evidence, details: tuple[str, ...]) -> Verdict:
    """Plan for the estimate, or for one standard error if it is smaller: near zero, N would have no bound."""
    always, router = evidence.always, evidence.best_router
    constant = floor_constant(evidence.alpha, evidence.power)
    plans = [("a mean effect", always, evidence.alpha)]
    if router is not None and router.vs_never.estimate > 0 and router.vs_never.se > 0:
        plans.append(("a router's value", router.vs_never, evidence.alpha / len(evidence.routing.policies)))
    needs = []
    for name, value, alpha in plans:
        size = max(abs(value.estimate), value.se)
        growth = (floor_constant(alpha, evidence.power) * value.se / size) ** 2 if size else constant**2
        needs.append((growth, name, size))
    growth, name, size = min(needs)
    more = rounded(evidence.n * max(growth - 1, 0.25))
    question = "is worth its cost" if evidence.priced else "helps"
    advice = (
        f"With the added examples you would detect {name} of {size:.3g} with {evidence.power:.0%} power, and a "
        f"smaller one needs more. If a mean gain of at most {signed(always.ci[1])} is not worth having, skip the "
        "call instead."
    )
    summary = f"Collect about {more:,} more examples: these {evidence.n:,} do not show whether the call {question}."
    return Verdict("collect", summary, (*details, advice), more_rows=more)


def paper_verdict(n: int, mean: MeanEffect, routing: Routing, gate: GateResult | None) -> str:
    """What the paper's recipe concludes: no router below the mean floor, and no allowance for many tries."""
    winners = [policy.name for policy in routing.policies if any(gain.positive for gain in policy.curve)]
    beaten = f"{', '.join(winners)} beat random at some budget" if winners else "no policy beats random"
    if abs(mean.snr) >= mean.floor:
        sign = "helps" if mean.estimate > 0 else "hurts"
        return f"The SNR is above the floor and the call {sign}; {beaten}."
    short = f" ({mean.n_min / n:.1f} times the rows are needed)" if math.isfinite(mean.n_min) else ""
    gated = "name a gate in advance instead"
    if gate is not None:
        gated = f"the gate {'beats' if gate.vs_never.positive else 'is not shown to beat'} never calling"
    return f"The SNR is below the floor{short}, so attempt no learned router; {gated}. In the data, {beaten}."
