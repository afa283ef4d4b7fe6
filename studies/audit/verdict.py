"""An audit's verdict: the action that the evidence supports, and the sentences that explain it."""

from dataclasses import dataclass

from ...analyses.effects.gate import GateResult
from ...analyses.inference.repeated_looks import final_size
from ...analyses.routing.router_value import RouterValue
from ...core.records import Record
from ...core.wording import p_text, signed, with_interval
from .evidence import Evidence
from .more_data import what_to_collect


@dataclass(frozen=True, repr=False)
class Verdict(Record):
    """What to do.

    Attributes:
        action: "always", "never", "route", "gate" or "collect". With `up_to` it is "stop" if that many examples
            have not decided.
        summary: one sentence to act on.
        details: the numbers behind it, and what the data leave open.
        policy: the router's policy, for "route".
        more_rows: about how many more examples to get, for "collect".
        more_groups: how many more groups they should come from, if rows are grouped.
        up_to: the size to name in advance, so that you can look as often as you like while you collect.
        command: the command that does so.
        in_doubt: whether one of the result's cautions could reverse the verdict.
    """

    action: str
    summary: str
    details: tuple[str, ...]
    policy: str | None = None
    more_rows: int | None = None
    more_groups: int | None = None
    up_to: int | None = None
    command: str | None = None
    in_doubt: bool = False

    def __str__(self) -> str:
        sentences = " ".join([self.summary, *self.details])
        return sentences if self.command is None else f"{sentences}\n{self.command}"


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
    if action == "stop":
        return _stop(evidence, details)
    return _collect(evidence, details)


def _always(evidence: Evidence, details: list[str]) -> Verdict:
    scope = f", as far as your {evidence.cap:.0%} budget goes" if evidence.settings.limited else ""
    if evidence.priced:
        return Verdict("always", f"Use the call always{scope}: it is worth its cost.", tuple(details))
    return Verdict("always", f"Use the call always{scope}: it helps on average.", (*details, _at_what_price(evidence)))


def _at_what_price(evidence: Evidence) -> str:
    """Return the price below which always calling is shown to beat every option that the audit knows of."""
    gate = evidence.gate
    sides = [] if gate is None else [gate.inside, gate.outside]
    limit = min(each.ci[0] for each in (evidence.always, *sides))
    if evidence.routing.pattern_found or limit <= 0:
        return "No cost was given. At a price, it may pay to skip some calls: pass --cost to find out."
    return f"No cost was given: this holds if a call costs under {limit:.3g} in reward units."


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


def _open_question(evidence: Evidence) -> str:
    if evidence.always.negative:
        return "whether the call pays on some examples, though it loses on average"
    return "whether the call is worth its cost" if evidence.priced else "whether the call helps"


def _collect(evidence: Evidence, details: list[str]) -> Verdict:
    n = evidence.n
    question = _open_question(evidence)
    up_to = evidence.settings.up_to
    if up_to is not None:
        summary = f"Keep collecting, up to {up_to - n:,} more examples: these {n:,} do not yet show {question}."
        how = f"Add rows at the end, and run the same command as often as you like. Keep --up-to at {up_to}."
        return Verdict("collect", summary, (*details, how), more_rows=up_to - n, up_to=up_to)

    more = what_to_collect(evidence)
    summary = f"Collect about {more.rows:,} more examples: these {n:,} do not show {question}."
    advice = [f"With the added examples you would {more.aim}."]
    if more.groups is not None:
        summary = f"Collect about {more.groups:,} more groups: these {evidence.groups:,} do not show {question}."
        advice = [
            f"That is about {more.rows:,} examples, if the groups are as large as these. More examples from the same "
            f"groups would add less. With the added groups you would {more.aim}."
        ]
    if not evidence.always.negative:
        advice.append(f"If a mean gain of at most {signed(evidence.always.ci[1])} is not worth having, skip the call.")
    up_to = final_size(n + more.rows)
    advice.append(
        f"Plain audits of a growing file raise the risk of a false verdict. Add rows at the end and pass --up-to "
        f"{up_to}, and you may look as often as you like."
    )
    return Verdict("collect", summary, (*details, *advice), more_rows=more.rows, more_groups=more.groups, up_to=up_to)


def _stop(evidence: Evidence, details: list[str]) -> Verdict:
    low, high = evidence.always.ci
    ruled_out = f"a mean effect above {signed(high)} or below {signed(low)}"
    summary = f"Stop collecting: all {evidence.n:,} examples are in, and they rule out {ruled_out}."
    advice = f"They do not show {_open_question(evidence)}. Unless what is still allowed matters to you, skip the call."
    return Verdict("stop", summary, (*details, advice))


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
    who = "Only the gate" if routing.detected else "No policy"
    sentences = [f"{who} was detected to pick better than random {tested}."]
    if routing.boosted is not None:
        sentences.append(
            "A boosted model does find a pattern on held-out rows, so routing is not ruled out. As a router it gains "
            f"{with_interval(routing.boosted.vs_never)} per example over never calling. To try one of your own, pass "
            "it in Python as `policies`."
        )
    elif routing.allowed is not None and not routing.detected:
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
