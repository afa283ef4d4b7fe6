"""What an audit's report says."""

from collections.abc import Iterator, Sequence

from ..core.wording import count, number, p_text, signed, with_interval
from ..studies.audit.result import AuditResult
from .audit_figures import every_policy, overview
from .controls import reward_control_blocks
from .designs import design_blocks
from .document import Block, Heading, Note, Picture, Table
from .provenance import provenance_blocks
from .verdict import verdict_blocks


def overview_picture(result: AuditResult, truth: Sequence[float] | None = None) -> Picture:
    """Return the main figure with its caption. `truth` is the true oracle's gain at each budget, if known."""
    return Picture(
        lambda: overview(result, truth),
        "Top: the weakest mean effect and the weakest linear pattern that a study of each size would detect. "
        "Bottom: gain per example over calling at random, with pointwise intervals. The oracle picks rows by "
        "their realised effect, so it gains even on pure noise (the placebo).",
    )


def _policies_picture(result: AuditResult) -> Picture:
    return Picture(
        lambda: every_policy(result),
        "Every policy, in blue if it passes the family-wise test. Among this many pointwise intervals, some "
        "leave zero by chance.",
    )


def _mean(result: AuditResult) -> Iterator[Block]:
    mean = result.mean_effect
    settings = result.provenance.settings
    groups = f" in {result.groups:,} groups (design effect {mean.design_effect:.2f})" if result.groups else ""
    side = "above" if abs(mean.snr) >= mean.floor else "below"
    yield Heading("Does the call help on average?")
    yield Table(
        [
            ("Examples", f"{result.n:,}{groups}"),
            *((f"Mean score of {each.name}", with_interval(each.score).replace("+", "")) for each in result.systems),
            ("The call helps / harms", "not known" if result.design else f"{mean.helped:,} / {mean.harmed:,} of them"),
            ("Mean effect", f"{with_interval(mean)}, {p_text(mean.p_value)}"),
            ("SNR", f"{signed(mean.snr)} [{signed(mean.snr_ci[0])}, {signed(mean.snr_ci[1])}]"),
            ("Mean floor", f"{mean.floor:.3g} (|SNR| is {side} it)"),
            ("Examples needed (N_min)", f"{count(mean.n_min)} [{' to '.join(map(count, mean.n_min_ci))}]"),
            ("Smallest detectable effect", f"{mean.mde:.3g}"),
        ]
    )
    looks = f", which hold at every look up to {settings['up_to']:,} examples" if settings["up_to"] else ""
    level = 100 - 100 * settings["alpha"]
    yield Note(f"Brackets are {level:g}% intervals{looks}. Floors are for {settings['power']:.0%} power.")


def _routing(result: AuditResult) -> Iterator[Block]:
    routing = result.routing
    if not routing.policies:
        return
    yield Heading("Can you learn when to make it?")
    facts = [("Family-wise p-value", f"{number(routing.p_value)}, over all policies below and all budgets")]
    if routing.heterogeneity is not None:
        facts.append(("Linear heterogeneity", number(routing.heterogeneity)))
        facts.append(("Routing floor", f"{number(routing.floor)} for {routing.dimensions} encoded features"))
    yield Table(facts)
    rows = [
        (p.name, with_interval(p.gain), number(p.mde), number(p.p_value), number(p.adjusted_p_value), p.method)
        for p in routing.policies
    ]
    rows += [(r.name, f"{signed(r.gain)} (not deployable)", "", "", "", "") for r in routing.references]
    gain = f"Gain over random at {routing.budget:.0%}"
    yield Table(rows, ("Policy", gain, "Detectable gain", "p", "Adjusted p", "Test"))
    yield Note(
        "The oracle picks rows by their realised effect. The placebo is the same on Gaussian noise of that spread, and "
        "may be the larger. Neither says what can be learned."
    )
    yield _policies_picture(result)
    yield from heterogeneity_blocks(result)


def heterogeneity_blocks(result: AuditResult) -> Iterator[Block]:
    """Yield the paper's heterogeneity check, for the page only."""
    if (check := result.routing.heterogeneity_check) is not None:
        parts = {"Correlation": check.correlation, "R squared": check.r2, "Heterogeneity-SNR": check.snr}
        yield Note("The heterogeneity check of arXiv 2608.10441, which the verdict does not use:", page_only=True)
        yield Table(
            [
                (name, signed(each.value), " to ".join(map(signed, each.null_band)), number(each.p_value))
                for name, each in parts.items()
            ],
            ("Out of fold", "Value", "Null band", "p"),
            page_only=True,
        )


def option_blocks(result: AuditResult) -> Iterator[Block]:
    """Yield what never, always, random calls, the best router and the gate are each worth."""
    yield Heading("What is each option worth?")
    value = "Reward over never calling" if result.cost is None else f"Net of a cost of {result.cost:.3g} a call"
    rows = [
        (each.name, f"{each.share:.0%}", with_interval(each.value) if each.value.se else "0") for each in result.options
    ]
    yield Table(rows, ("Option", "Calls", value))
    if result.best_router is not None:
        yield Note("The router's intervals are widened to allow for picking the best of the policies.")
    if (gate := result.gate) is not None:
        yield Table(
            [
                ("Gate", gate.expression),
                ("Effect inside", with_interval(gate.inside)),
                ("Effect outside", with_interval(gate.outside)),
                ("Against always calling", f"{with_interval(gate.vs_always)}, saving {gate.calls_saved:.0%} of calls"),
            ]
        )


def audit_blocks(result: AuditResult) -> Iterator[Block]:
    """Yield the whole report."""
    verdict = result.verdict
    yield from verdict_blocks(verdict.summary, verdict.details, result.warnings, result.cautions, verdict.command)
    if result.paper_verdict is not None:
        yield Note(f"By the paper's recipe: {result.paper_verdict}")
    yield from audit_sections(result)
    yield from provenance_blocks(result.provenance)


def audit_sections(result: AuditResult) -> Iterator[Block]:
    """Yield the evidence behind the verdict."""
    yield overview_picture(result)
    yield from design_blocks(result.design)
    yield from _mean(result)
    yield from _routing(result)
    yield from reward_control_blocks(result.routing.controls, result.provenance.settings["power"])
    yield from option_blocks(result)
