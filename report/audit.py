"""What an audit's report says."""

from collections.abc import Iterator, Sequence

from ..core.wording import count, number, p_text, signed
from ..studies.audit.result import AuditResult
from ..studies.audit.verdict import comparisons
from .audit_figures import every_policy, floors_figure, hindsight_figure, options_figure, options_picture
from .controls import reward_control_blocks
from .document import Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, TextTable
from .invocation import FROM_PYTHON, Invocation
from .register import Files, Report, router_file
from .verdict import (
    LABEL_MORE,
    LOG_AGAIN,
    coverage_picture,
    design_blocks,
    direction_screen,
    doubts,
    is_unsound,
    level,
    sample_sentence,
    verdict_report,
)


def audit_blocks(result: AuditResult, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    if screen := direction_screen(result.verdict, result.cautions, invocation):
        return iter([screen])
    return verdict_report(
        audit_screen(result, _next_command(result, invocation)),
        reasons=result.verdict.details,
        warnings=result.warnings,
        evidence=audit_sections(result),
        provenance=result.provenance,
    )


def audit_screen(result: AuditResult, command: Command | None) -> FirstScreen:
    """Return the first screen."""
    verdict = result.verdict
    lines = [*verdict.caveats, sample_sentence(result.n, result.groups, result.provenance, result.design)]
    callout = Callout(verdict.summary, lines, doubts(result.cautions), _facts(result))
    if is_unsound(result.design):
        return FirstScreen(Callout(verdict.summary, doubts=callout.doubts), coverage_picture(result.design), command)
    return FirstScreen(callout, options_picture(result), command)


def _facts(result: AuditResult) -> list[Fact]:
    terms = result.terms
    net = "" if result.cost is None else ", after cost"
    advised = {"route": result.best_router, "gate": result.gate}.get(result.verdict.action)
    if advised is not None:
        return [Fact(f"{rival}{net}", gain) for rival, gain in comparisons(terms, advised).items()]
    measure = "loss" if terms.lower_is_better else "score"
    names = (terms.base, terms.costly)
    scores = zip(names, result.systems, strict=False)  # a file of differences has no scores
    _, always, *_ = result.options
    return [
        *(Fact(f"Mean {measure} of {name}", terms.score(system.score)) for name, system in scores),
        Fact(f"Gain from {terms.costly}{net}", terms.gain(always.value)),
    ]


def _next_command(result: AuditResult, invocation: Invocation) -> Command | None:
    verdict = result.verdict
    if verdict.command is not None:
        return Command("Add the new rows at the end, and run this as often as you like.", verdict.command)
    if is_unsound(result.design):
        return invocation.again(LOG_AGAIN)
    if verdict.action == "collect":
        return invocation.again(
            LABEL_MORE if verdict.more_labels else "Add the new rows at the end, and run the same command."
        )
    if result.router is not None and result.router.storable:
        return invocation.serving("gate" if verdict.action == "gate" else "router")
    return invocation.settled()


def audit_sections(result: AuditResult) -> Iterator[Block]:
    """Yield the evidence behind the verdict."""
    yield from design_blocks(result.design)
    yield from option_blocks(result)
    yield from _mean(result)
    yield from _routing(result)
    yield Heading("How small an effect could these data show?")
    yield from _floors(result)
    yield floors_picture(result)
    yield from reward_control_blocks(result.routing.controls, result.provenance.settings["power"])
    yield Heading("What would hindsight gain? The oracle and its placebo")
    yield from _hindsight(result)
    yield hindsight_picture(result)
    yield Heading("What do the paper's own checks say?", page_only=result.paper_verdict is None)
    if result.paper_verdict is not None:
        yield Note(f"By the paper's recipe: {result.paper_verdict}")
    yield from heterogeneity_blocks(result)


def floors_picture(result: AuditResult) -> Picture:
    """Return the figure of the floors, with its caption."""
    return Picture(
        lambda: floors_figure(result),
        "A study of each size is likely to miss an effect below its floor.",
        name="floors",
    )


def hindsight_picture(result: AuditResult, truth: Sequence[float] | None = None) -> Picture:
    """Return the figure of the oracle. `truth` is the true oracle's gain at each budget, if the world is simulated."""
    return Picture(
        lambda: hindsight_figure(result, truth),
        "Gain per example over calling at random. The oracle picks examples by how they turned out, so it gains even "
        "on pure noise, which is the placebo.",
    )


def _policies_picture(result: AuditResult) -> Picture:
    return Picture(
        lambda: every_policy(result),
        "Every policy, in blue if it passes the family-wise test. Among this many pointwise intervals, some "
        "leave zero by chance.",
    )


def _mean(result: AuditResult) -> Iterator[Block]:
    mean = result.mean_effect
    terms = result.terms
    groups = f" in {result.groups:,} groups (design effect {mean.design_effect:.2f})" if result.groups else ""
    yield Heading(f"Does {terms.costly} help on average?")
    yield TextTable(
        [
            ("Examples", f"{result.n:,}{groups}"),
            *((f"Mean score of {each.name}", terms.score(each.score)) for each in result.systems),
            ("The call helps / harms", "not known" if result.design else f"{mean.helped:,} / {mean.harmed:,} of them"),
            ("Mean effect", f"{terms.gain(mean)}, {p_text(mean.p_value)}"),
        ],
        name="mean-effect",
        caption="The mean effect of the call.",
    )
    up_to = result.provenance.settings["up_to"]
    looks = f", which hold at every look up to {up_to:,} examples" if up_to else ""
    yield Note(f"Brackets are {level(result.provenance)} intervals{looks}.")


def _floors(result: AuditResult) -> Iterator[Block]:
    mean = result.mean_effect
    routing = result.routing
    side = "above" if abs(mean.snr) >= mean.floor else "below"
    rows = [
        ("Smallest detectable effect", result.terms.amount(mean.mde)),
        ("SNR", f"{signed(mean.snr)} [{signed(mean.snr_ci[0])}, {signed(mean.snr_ci[1])}]"),
        ("Mean floor", f"{mean.floor:.3g} (|SNR| is {side} it)"),
        ("Examples needed", f"{count(mean.n_min)} [{' to '.join(map(count, mean.n_min_ci))}]"),
    ]
    meaning = (
        f"A floor is the weakest signal that this many examples detect {result.provenance.settings['power']:.0%} of "
        "the time. The SNR is the mean effect divided by its standard deviation."
    )
    if routing.heterogeneity is not None:
        rows.append(("Linear heterogeneity", number(routing.heterogeneity)))
        rows.append(("Routing floor", f"{number(routing.floor)} for {routing.dimensions} encoded features"))
        meaning += " Heterogeneity is the spread of the effect that the features predict, divided by that of the rest."
    yield TextTable(rows, name="floors", caption=f"What these data can detect. {meaning}")
    yield Note(meaning)


def _routing(result: AuditResult) -> Iterator[Block]:
    routing = result.routing
    terms = result.terms
    if not routing.policies:
        return
    yield Heading("Can you learn when to call it?")
    rows = [
        (p.name, terms.gain(p.gain), terms.amount(p.mde), number(p.p_value), number(p.adjusted_p_value), p.method)
        for p in routing.policies
    ]
    gain = f"Gain over random at {routing.budget:.0%}"
    yield TextTable(
        rows,
        ("Policy", gain, "Detectable gain", "p", "Adjusted p", "Test"),
        name="policies",
        caption="The test of each policy, and its gain per example over random calls. Each interval is for its "
        "own row.",
    )
    yield Note(
        "A policy is a way to learn which requests to call on. Over all of these policies and all budgets at once, "
        f"the family-wise test gives {p_text(routing.p_value)}."
    )
    yield _policies_picture(result)


def _hindsight(result: AuditResult) -> Iterator[Block]:
    routing = result.routing
    oracle, placebo = routing.references
    rows = [(each.name, f"{result.terms.amount(each.gain)} (not deployable)") for each in routing.references]
    yield TextTable(rows, ("In hindsight", f"Gain over random at {routing.budget:.0%}"))
    yield Note(
        "The oracle calls on the examples that turned out best, which nobody can know beforehand. The placebo does "
        "the same on bell-shaped noise of the same spread, where there is nothing to learn. So an oracle's gain does "
        "not show that a router could gain anything, and the verdict uses neither."
    )
    if placebo.gain > oracle.gain:
        yield Note(
            "Here the placebo beats the oracle. Their gains depend only on the shape of the effects, and a bell curve "
            "offers more to pick than one with many ties or a few large values. It is no sign of a fault, and says "
            "nothing against a router."
        )


def heterogeneity_blocks(result: AuditResult) -> Iterator[Block]:
    """Yield the paper's heterogeneity check, for the page only."""
    if (check := result.routing.heterogeneity_check) is not None:
        parts = {"Correlation": check.correlation, "R squared": check.r2, "Heterogeneity-SNR": check.snr}
        yield Note("The heterogeneity check of arXiv 2608.10441, which the verdict does not use:", page_only=True)
        yield TextTable(
            [
                (name, signed(each.value), " to ".join(map(signed, each.null_band)), number(each.p_value))
                for name, each in parts.items()
            ],
            ("Out of fold", "Value", "Null band", "p"),
            page_only=True,
        )


def option_blocks(result: AuditResult) -> Iterator[Block]:
    """Yield what never, always, random calls, the best router and the gate are each worth."""
    terms = result.terms
    yield Heading("What is each option worth?")
    names = {"never": f"{terms.base} alone", "always": f"{terms.costly} alone", "random": "a split at random"}
    rows = [
        (names.get(each.name, each.name), f"{each.share:.0%}", terms.gain(each.value) if each.share else "0")
        for each in result.options
    ]
    net = "" if result.cost is None else f", after a cost of {terms.amount(result.cost)} a call"
    yield TextTable(
        rows,
        ("Option", "Costly calls", f"Gain over {terms.base}{net}"),
        name="options",
        caption="What each way of using the call gains per example.",
    )
    if result.best_router is not None:
        yield Note("The router's intervals are widened to allow for picking the best of the policies.")
    if (gate := result.gate) is not None:
        yield TextTable(
            [
                ("Gate", gate.expression),
                ("Effect inside", terms.gain(gate.inside)),
                ("Effect outside", terms.gain(gate.outside)),
                ("Against always calling", f"{terms.gain(gate.vs_always)}, saving {gate.calls_saved:.0%} of calls"),
            ]
        )


def _files(result: AuditResult) -> Files:
    return router_file(result.router)


REPORT = Report("Is {result.terms.costly} worth calling?", audit_blocks, options_figure, _files)
