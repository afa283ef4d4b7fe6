"""An audit's verdict: the action that the evidence supports, and the sentences that explain it."""

from dataclasses import dataclass

from ...analyses.effects.gate import GateResult
from ...analyses.routing.router_value import RouterValue
from ...core.records import Record
from ...core.wording import p_text, signed, with_interval
from .evidence import Evidence
from .more_data import what_to_collect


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


def verdict_of(evidence: Evidence) -> Verdict:
    """Return the evidence's action, in words."""
    action = evidence.action
    if action == "route" and evidence.best_router is not None:
        return _route(evidence, evidence.best_router)
    if action == "gate" and evidence.gate is not None:
        return _gate(evidence, evidence.gate)
    details = [_average(evidence), *_why_no_router(evidence), *_why_no_gate(evidence)]
    if action == "always":
        return _always(evidence, details)
    if action == "never":
        reason = "on average it is not worth its cost" if evidence.priced else "it hurts on average"
        return Verdict("never", f"Never use the call: {reason}.", tuple(details))
    return _collect(evidence, details)


def _always(evidence: Evidence, details: list[str]) -> Verdict:
    scope = f", as far as your {evidence.cap:.0%} budget goes" if evidence.settings.limited else ""
    if evidence.priced:
        return Verdict("always", f"Use the call always{scope}: it is worth its cost.", tuple(details))
    price = f"No cost was given: this holds if a call costs under {evidence.always.ci[0]:.3g} in reward units."
    return Verdict("always", f"Use the call always{scope}: it helps on average.", (*details, price))


def _route(evidence: Evidence, router: RouterValue) -> Verdict:
    details = [f"The pattern holds on held-out rows (family-wise {p_text(evidence.routing.p_value)}).", _values(router)]
    if not router.gain.positive:
        details.append("The test covers all budgets at once. At this one, a gain is not shown.")
    details += [*_against_always(evidence, router), _average(evidence)]
    return Verdict("route", _route_summary(evidence, router), tuple(details), policy=router.policy)


def _route_summary(evidence: Evidence, router: RouterValue) -> str:
    can_tell = f"Route: the {router.policy} policy can tell where the call helps"
    always_may_lead = evidence.always.positive and router.vs_always.estimate < 0
    if not router.vs_always.negative and not always_may_lead:
        return f"{can_tell}, and calls on about {router.share:.0%} of examples."
    if evidence.settings.budget is not None:
        return f"{can_tell} most, so spend your {evidence.cap:.0%} budget where it says."
    earns = "earns the most" if router.vs_always.negative else "may earn more"
    picks = "picks" if router.gain.positive else "may pick"
    return (
        f"Route if calls are limited: always calling {earns}, but on a {evidence.cap:.0%} budget the "
        f"{router.policy} policy {picks} better than random."
    )


def _gate(evidence: Evidence, gate: GateResult) -> Verdict:
    details = [_values(gate), *_against_always(evidence, gate), _average(evidence)]
    if evidence.routers:
        details.append("No learned router is shown to beat it.")
    details.append("This holds only if the gate was written before anyone looked at these rewards.")
    some = f"on a random {gate.kept:.0%} of the examples " if gate.kept < 1 else ""
    summary = f"Gate: make the call only {some}where {gate.expression}, which saves {gate.calls_saved:.0%} of calls."
    return Verdict("gate", summary, tuple(details))


def _collect(evidence: Evidence, details: list[str]) -> Verdict:
    more = what_to_collect(evidence)
    question = "is worth its cost" if evidence.priced else "helps"
    summary = (
        f"Collect about {more.rows:,} more examples: these {evidence.n:,} do not show whether the call {question}."
    )
    advice = (
        f"With the added examples you would detect {more.measure} of {more.size:.3g} with "
        f"{evidence.settings.power:.0%} power, and a smaller one needs more. If a mean gain of at most "
        f"{signed(evidence.always.ci[1])} is not worth having, skip the call instead."
    )
    return Verdict("collect", summary, (*details, advice), more_rows=more.rows)


def _average(evidence: Evidence) -> str:
    net = ", net of cost" if evidence.priced else ""
    return f"Always calling changes the reward by {with_interval(evidence.always)} per example{net}."


def _values(option: RouterValue | GateResult) -> str:
    return (
        f"Per example it gains {with_interval(option.gain)} over as many random calls, "
        f"{with_interval(option.vs_never)} over never calling and {with_interval(option.vs_always)} over "
        "always calling."
    )


def _against_always(evidence: Evidence, option: RouterValue | GateResult) -> list[str]:
    if option.vs_always.positive:
        return []
    if not option.vs_always.negative:
        return [f"It is not shown to beat always calling, but it saves {1 - option.share:.0%} of the calls."]
    if evidence.priced:
        return ["Always calling earns more even after its cost, so raise --budget if you can."]
    return ["Pass --cost to weigh what always calling adds against its price."]


def _why_no_router(evidence: Evidence) -> list[str]:
    routing = evidence.routing
    router = evidence.best_router
    if routing.p_value is None:
        return ["Routing was not tested, so a router could still do better."]
    tested = f"(family-wise {p_text(routing.p_value)})"
    if router is not None:
        return [
            f"The features do predict the effect {tested}, but the best router, {router.policy}, is not shown to "
            f"beat {_unbeaten_rival(evidence, router)}.",
            _values(router),
        ]
    if routing.detected:
        return [f"Only the gate was detected to pick better than random {tested}."]
    sentences = [f"No policy was detected to pick better than random {tested}."]
    if routing.allowed is not None:
        sentences.append(
            f"The data still allow a gain over random of up to {routing.allowed.gain:.3g} per example at a "
            f"{routing.allowed.budget:.0%} budget, for an effect that is {' or '.join(routing.allowed.patterns)}."
        )
    return sentences


def _unbeaten_rival(evidence: Evidence, router: RouterValue) -> str:
    if evidence.cap == 1:
        return "always calling" if evidence.always.positive else "never calling"
    return "as many random calls" if router.vs_never.positive else "random calls and never calling"


def _why_no_gate(evidence: Evidence) -> list[str]:
    gate = evidence.gate
    if gate is None:
        return []
    return [
        f"The gate is not shown to be the better choice: the effect is {with_interval(gate.inside)} inside it and "
        f"{with_interval(gate.outside)} outside."
    ]
