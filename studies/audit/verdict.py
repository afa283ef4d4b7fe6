"""An audit's verdict: the action that the evidence supports, and the sentences that explain it."""

from ...analyses.effects.gate import GateResult
from ...analyses.inference.intervals import final_size
from ...analyses.routing.router_value import RouterValue
from ...core.designs import JudgedDesign
from ...core.verdict import Verdict
from ...core.wording import p_text
from .evidence import Evidence, what_to_collect
from .terms import Terms

_ROUTING_UNTESTED = "Routing was not tested, so a router could still do better."
_GATE_IN_ADVANCE = "This holds only if the gate was written before anyone looked at these scores."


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
        return _never(evidence, details)
    if action == "stop":
        return _stop(evidence, details)
    return _collect(evidence, details)


def comparisons(terms: Terms, option: RouterValue | GateResult) -> dict[str, str]:
    """Return what a router or a gate gains over each simpler way, by that way's name."""
    return {
        f"Gain over {terms.costly} alone": terms.gain(option.vs_always),
        f"Gain over {terms.base} alone": terms.gain(option.vs_never),
        "Gain over the same split at random": terms.gain(option.gain),
    }


def _always(evidence: Evidence, details: list[str]) -> Verdict:
    terms = evidence.terms
    scope = f"as far as your {evidence.cap:.0%} budget goes" if evidence.settings.limited else "on every request"
    lead = f"{terms.size(evidence.always)} better than {terms.base}"
    caveats = _if_untested(evidence)
    if evidence.priced:
        summary = f"Use {terms.costly} {scope}: even after its cost, it scores {lead}."
        return Verdict("always", summary, tuple(details), caveats=caveats)
    price = _at_what_price(evidence)
    summary = f"Use {terms.costly} {scope}: it scores {lead}."
    return Verdict("always", summary, (*details, price), caveats=(price, *caveats), topics={price: "cost"})


def _never(evidence: Evidence, details: list[str]) -> Verdict:
    terms = evidence.terms
    gap = terms.size(evidence.always)
    summary = f"Stay with {terms.base}: on average, {terms.costly} scores {gap} worse."
    if evidence.priced:
        summary = f"Stay with {terms.base}: {terms.costly} is not worth its cost, which leaves it {gap} behind."
    return Verdict("never", summary, tuple(details), caveats=_if_untested(evidence))


def _if_untested(evidence: Evidence) -> tuple[str, ...]:
    return (_ROUTING_UNTESTED,) if evidence.routing.p_value is None else ()


def _at_what_price(evidence: Evidence) -> str:
    """Return the price below which always calling is shown to beat every option that the audit knows of."""
    gate = evidence.gate
    sides = [] if gate is None else [gate.inside, gate.outside]
    limit = min(each.ci[0] for each in (evidence.always, *sides))
    if evidence.routing.pattern_found or limit <= 0:
        return "No cost was given. At a price, it may pay to skip some calls: pass --cost to find out."
    in_points = f", which is {evidence.terms.amount(limit)}" if evidence.terms.in_points else ""
    return f"No cost was given: this holds if a call costs under {limit:.3g} in units of score{in_points}."


def _route(evidence: Evidence, router: RouterValue) -> Verdict:
    caveats = _against_always(evidence, router)
    if not router.gain.positive:
        caveats.append("The test covers all budgets at once. At this one, a gain over a random split is not shown.")
    details = (
        f"The router uses the {router.policy} policy, whose pattern holds on held-out rows {_tested(evidence)}.",
        *_values(evidence, router),
        *caveats,
        _average(evidence),
    )
    summary, is_for_limited_calls = _route_summary(evidence, router)
    topics = _about_cost(evidence) | ({summary: "limited calls"} if is_for_limited_calls else {})
    return Verdict("route", summary, details, policy=router.policy, caveats=tuple(caveats), topics=topics)


def _route_summary(evidence: Evidence, router: RouterValue) -> tuple[str, bool]:
    """Return the sentence, and whether it advises routing only if calls are limited."""
    terms = evidence.terms
    split = f"let the router send about {router.share:.0%} of requests to {terms.costly} and the rest to {terms.base}"
    always_may_lead = evidence.always.positive and router.vs_always.estimate < 0
    if not router.vs_always.negative and not always_may_lead:
        return f"Route: {split}, which saves {1 - router.share:.0%} of the costly calls.", False
    if evidence.settings.budget is not None:
        return f"Route: within your {evidence.cap:.0%} budget, {split}.", False
    scores = "scores best" if router.vs_always.negative else "may score better"
    return (
        f"Route if calls are limited: {terms.costly} alone {scores}, but a router can save {1 - router.share:.0%} of "
        f"its calls by sending those requests to {terms.base}."
    ), True


def _gate(evidence: Evidence, gate: GateResult) -> Verdict:
    terms = evidence.terms
    caveats = (*_against_always(evidence, gate), _GATE_IN_ADVANCE)
    details = [*_values(evidence, gate), _average(evidence)]
    if evidence.routers:
        details.append("No learned router is shown to beat it.")
    some = f"on a random {gate.kept:.0%} of the requests " if gate.kept < 1 else ""
    summary = (
        f"Gate: use {terms.costly} only {some}where {gate.expression}, and {terms.base} elsewhere, which saves "
        f"{gate.calls_saved:.0%} of the costly calls."
    )
    return Verdict("gate", summary, (*details, *caveats), caveats=caveats, topics=_about_cost(evidence))


def _open_question(evidence: Evidence) -> str:
    terms = evidence.terms
    if evidence.always.negative:
        return f"whether {terms.costly} pays on some examples, though it loses to {terms.base} on average"
    if evidence.priced:
        return f"whether {terms.costly} is worth its cost over {terms.base}"
    return f"whether {terms.costly} is better than {terms.base}"


def _collect(evidence: Evidence, details: list[str]) -> Verdict:
    n = evidence.n
    question = _open_question(evidence)
    caveats = (_meanwhile(evidence),)
    up_to = evidence.settings.up_to
    if up_to is not None:
        summary = f"Keep collecting, up to {up_to - n:,} more examples: these {n:,} do not yet show {question}."
        how = f"Add rows at the end, and run the same command as often as you like. Keep --up-to at {up_to}."
        return Verdict("collect", summary, (*details, *caveats, how), more_rows=up_to - n, up_to=up_to, caveats=caveats)

    more = what_to_collect(evidence)
    if isinstance(evidence.design, JudgedDesign):
        short = evidence.design.shortfall(n, more.rows)
        summary = f"Collect about {short}: these data do not show {question}."
        said = (*details, f"With those you would {more.aim}.", *caveats)
        return Verdict("collect", summary, said, more_rows=short.rows, more_labels=short.labels, caveats=caveats)
    summary = f"Collect about {more.rows:,} more examples: these {n:,} do not show {question}."
    aim = f"With the added examples you would {more.aim}."
    if more.groups is not None:
        summary = f"Collect about {more.groups:,} more groups: these {evidence.groups:,} do not show {question}."
        aim = (
            f"That is about {more.rows:,} examples, if the groups are as large as these. More examples from the same "
            f"groups would add less. With the added groups you would {more.aim}."
        )
    up_to = final_size(n + more.rows)
    how = (
        f"Plain audits of a growing file raise the risk of a false verdict. Add rows at the end and pass --up-to "
        f"{up_to}, and you may look as often as you like."
    )
    return Verdict(
        "collect",
        summary,
        (*details, aim, *caveats, how),
        more_rows=more.rows,
        more_groups=more.groups,
        up_to=up_to,
        caveats=caveats,
    )


def _meanwhile(evidence: Evidence) -> str:
    terms = evidence.terms
    if evidence.always.negative:
        return f"Until then, stay with {terms.base}."
    most = terms.amount(evidence.always.ci[1])
    return f"If a mean gain of at most {most} is not worth having, stay with {terms.base} and collect nothing."


def _stop(evidence: Evidence, details: list[str]) -> Verdict:
    terms = evidence.terms
    low, high = map(terms.amount, evidence.always.ci)
    summary = f"Stop collecting: all {evidence.n:,} examples are in, and they do not show {_open_question(evidence)}."
    advice = (
        f"They rule out a mean effect above {high} or below {low}. Unless what is still allowed matters to you, stay "
        f"with {terms.base}."
    )
    return Verdict("stop", summary, (*details, advice), caveats=(advice,))


def _average(evidence: Evidence) -> str:
    terms = evidence.terms
    net = ", after its cost" if evidence.priced else ""
    return f"On average, {terms.costly} gains {terms.gain(evidence.always)} over {terms.base}{net}."


def _values(evidence: Evidence, option: RouterValue | GateResult) -> list[str]:
    return [f"{rival}: {gain}." for rival, gain in comparisons(evidence.terms, option).items()]


def _tested(evidence: Evidence) -> str:
    return f"({p_text(evidence.routing.p_value)}, allowing for every policy tried)"


def _against_always(evidence: Evidence, option: RouterValue | GateResult) -> list[str]:
    costly = evidence.terms.costly
    if option.vs_always.positive:
        return []
    if not option.vs_always.negative:
        return [f"It is not shown to beat {costly} alone, but it makes fewer calls."]
    if evidence.priced:
        return [f"Using {costly} alone earns more even after its cost, so raise --budget if you can."]
    return list(_about_cost(evidence))


def _about_cost(evidence: Evidence) -> dict[str, str]:
    """Return the advice to give a cost, with its topic."""
    return {f"Pass --cost to weigh what {evidence.terms.costly} alone adds against its price.": "cost"}


def _why_no_router(evidence: Evidence) -> list[str]:
    terms = evidence.terms
    routing = evidence.routing
    router = evidence.best_router
    if routing.p_value is None:
        return [_ROUTING_UNTESTED]
    if router is not None:
        return [
            f"The features do predict the effect {_tested(evidence)}, but the best router, {router.policy}, is not "
            f"shown to beat {_unbeaten_rival(evidence, router)}.",
            *_values(evidence, router),
        ]
    who = "Only the gate" if routing.detected else "No policy"
    sentences = [f"{who} was detected to pick better than random {_tested(evidence)}."]
    if routing.boosted is not None:
        sentences.append(
            "A boosted model does find a pattern on held-out rows, so routing is not ruled out. As a router it gains "
            f"{terms.gain(routing.boosted.vs_never)} over {terms.base} alone. To try one of your own, pass it in "
            "Python as `policies`."
        )
    elif routing.allowed is not None and not routing.detected:
        sentences.append(
            f"The data still allow a gain over random of up to {terms.amount(routing.allowed.gain)} at a "
            f"{routing.allowed.budget:.0%} budget, for an effect that is {' or '.join(routing.allowed.patterns)}."
        )
    return sentences


def _unbeaten_rival(evidence: Evidence, router: RouterValue) -> str:
    terms = evidence.terms
    if evidence.cap == 1:
        return f"{terms.costly if evidence.always.positive else terms.base} alone"
    at_random = "the same split at random"
    return at_random if router.vs_never.positive else f"both {terms.base} alone and {at_random}"


def _why_no_gate(evidence: Evidence) -> list[str]:
    terms = evidence.terms
    gate = evidence.gate
    if gate is None:
        return []
    return [
        f"The gate is not shown to be the better choice: {terms.costly} gains {terms.gain(gate.inside)} inside it and "
        f"{terms.gain(gate.outside)} outside."
    ]
