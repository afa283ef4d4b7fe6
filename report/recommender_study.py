"""What a recommender study's report says. Both audits also get their usual report, as pages of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..analyses.she.lifts import ALL, Lift
from ..analyses.she.quality import HypothesisQuality
from ..core.records import Estimate
from ..core.wording import count, money, number, signed, with_interval
from ..studies.audit.result import AuditResult
from ..studies.papers.recommenders.result import Findings, Replication
from . import recommender_figures as figures
from .audit import audit_blocks, floors_picture, heterogeneity_blocks, hindsight_picture, option_blocks
from .controls import reward_control_blocks
from .document import Block, Callout, Fact, FirstScreen, Heading, Note, Picture, TextTable
from .invocation import Invocation
from .page import render
from .register import Files, Report
from .usage import dry_run_callout, failure_notes, priced, usage_blocks
from .verdict import doubts, verdict_report

_SHUFFLED = "Shuffled B is dealt to the wrong windows, and shows what the extra columns alone cost."
_GAP = (
    "The redundancy gap is SHE's lift over mean-pool less its lift over the ordered backbone, and its row shows "
    "those two lifts. Above zero, the trained backbone absorbs what SHE adds. It also learns what is popular, so "
    "only the GRU against its shuffled twin shows the worth of order itself."
)
_MANY_INTERVALS = (
    "Each interval below is for its own row and for the models as fitted. Among this many, some leave zero by chance."
)
#: The lifts of the first screen, by their experiment and name.
_MAIN_LIFTS = {
    ("schemes", "B over the base"): "Gain from the hypotheses",
    ("schemes", "Shuffled B over the base"): "The same when they are dealt to the wrong windows",
    ("schemes", "B over A"): "Gain over one summary",
    ("schemes", "B over no-model B"): "Gain over hypotheses made with no model",
    ("order", "SHE over GRU"): "Gain from the hypotheses over a trained GRU",
    ("auc", "B over the base"): "Gain from the hypotheses in AUC",
}


def _lift_cells(lift: Lift) -> tuple[str, ...]:
    return f"{lift.n:,}", f"{lift.without:.4f}", f"{lift.with_:.4f}", with_interval(lift.lift)


def _lifts(
    lifts: Sequence[Lift], first_column: str = "Comparison", *, name: str | None = None, caption: str = ""
) -> Iterator[Block]:
    """Yield a table of the lifts over all windows, and one of the slices that only the page shows."""
    columns = ("Windows", "Without", "With", "Difference")
    overall = [(each.name, *_lift_cells(each)) for each in lifts if each.slice == ALL]
    if overall:
        yield TextTable(overall, (first_column, *columns), name=name, caption=caption)
    sliced = [(each.name, each.slice, *_lift_cells(each)) for each in lifts if each.slice != ALL]
    if sliced:
        yield TextTable(sliced, (first_column, "Slice", *columns), page_only=True)


def _experiment(findings: Findings, name: str, title: str, caption: str) -> Iterator[Block]:
    """Yield the section of the experiment called `name`, if it was run."""
    if lifts := findings.experiments.get(name):
        unit = {"auc": "AUC", "recall": "Recall@10", "mrr": "MRR"}.get(name, findings.reward)
        yield Heading(title)
        yield Picture(lambda: figures.lifts_figure(lifts, unit), caption, name=name)
        yield from _lifts(lifts, name=name, caption=f"{title.rstrip('?')}, in {unit}.")


def _dataset(result: Replication, findings: Findings) -> Iterator[Block]:
    summary = findings.summary
    if summary.ranked:
        target = f"median {summary.median_candidates:g} candidates, {summary.positive:.1%} chosen"
    else:
        target = f"{summary.positive:.1%} of windows end in a purchase"
    yield Heading("The dataset")
    yield TextTable(
        [
            ("Rows read", f"{result.rows:,}"),
            ("Windows analysed", f"{summary.windows:,}, of {summary.users:,} users"),
            *((f"Left out: {reason}", f"{n:,}") for reason, n in result.dropped.items()),
            ("Median history", f"{summary.median_history:g} events in {summary.median_categories:g} categories"),
            ("Single-category", f"{summary.single_category:.1%}"),
            ("Slices", ", ".join(f"{name.replace('_', '-')} {share:.0%}" for name, share in summary.slices.items())),
            ("Target", target),
            ("Reward", findings.reward),
            ("Generator", result.generator or "no language model"),
            ("Encoder", result.encoder),
        ],
        name="dataset",
        caption="The dataset.",
    )


def _measured(estimate: Estimate | None) -> str:
    return "n/a" if estimate is None else with_interval(estimate)


def _quality_cells(quality: HypothesisQuality) -> dict[str, str]:
    """Return one generator's figures, by the name of the measure."""
    return {
        "Faithfulness": f"{_measured(quality.faithfulness)} in {quality.faithfulness_windows:,} windows",
        "The same by category, as in the paper": _measured(quality.category_faithfulness),
        "Distinctiveness": _measured(quality.distinctiveness),
        "No word known to the encoder": f"{quality.unknown_words:.1%}",
        "ECE raw / isotonic": f"{quality.raw.ece:.3f} / {quality.isotonic.ece:.3f}",
        "Brier raw / isotonic / constant": (
            f"{quality.raw.brier:.3f} / {quality.isotonic.brier:.3f} / {quality.constant_brier:.3f}"
        ),
    }


def _quality_table(result: Replication, findings: Findings) -> TextTable:
    own = _quality_cells(findings.quality)
    header = ("Measure", result.generator or "No model")
    if findings.control_quality is None:
        return TextTable(list(own.items()), header)
    control = _quality_cells(findings.control_quality)
    return TextTable([(measure, own[measure], control[measure]) for measure in own], (*header, "No-model control"))


def _quality(result: Replication, findings: Findings) -> Iterator[Block]:
    yield Heading("Are the hypotheses any good?")
    yield replace(_quality_table(result, findings), name="quality", caption="The quality of the hypotheses.")
    if findings.summary.ranked:
        condition = f"it ranks a chosen item in the top {result.provenance.settings['hit_share']:.0%} of the slate"
    else:
        condition = "a purchase follows"
    yield Note(
        f"The first hypothesis comes true if {condition}. "
        "Copying titles is faithful by construction, as the no-model generator shows. Isotonic regression lowers the "
        "ECE of any confidence, so it informs only if its Brier score is below the constant's."
    )
    yield Picture(
        lambda: figures.quality_figure(findings.quality, findings.control_quality),
        "Faithfulness is cosine with cited events less cosine with the rest.",
    )
    rows = [
        (each.rule, f"{each.applies:,}", f"{each.broken / each.applies:.1%}") for each in findings.rules if each.applies
    ]
    yield TextTable(rows, ("Boundary rule", "Windows", "Broken"))


def _checks(findings: Findings) -> Iterator[Block]:
    if "b1" not in findings.experiments:
        return
    yield Heading("Checks B1 to B4")
    caption = (
        "The residual is SHE less its linear prediction from the GRU's state and score. B3 all but passes by "
        "construction, since the state is the same for a whole slate and the ranker has the score anyway."
    )
    yield Picture(lambda: figures.checks_figure(findings), caption)
    yield from _lifts(findings.experiments["b1"], "B1: SHE over the GRU")
    yield from _lifts(findings.experiments["b2"], "B2: SHE over")
    yield from _lifts(findings.experiments["b3"], "B3: over the GRU")
    yield TextTable([(name, number(share)) for name, share in findings.explained.items()], ("B4: slice", "R squared"))


def _policies(audit: AuditResult, paper: AuditResult) -> Iterator[Block]:
    """Yield each policy's gain under the calibrated protocol, beside that under the paper's, which has others."""
    routing = audit.routing
    ours = {each.name: (with_interval(each.gain), number(each.adjusted_p_value)) for each in routing.policies}
    theirs = {each.name: with_interval(each.gain) for each in paper.routing.policies}
    rows = [(name, *ours.get(name, ("", "")), theirs.get(name, "")) for name in ours | theirs]
    rows += [(each.name, f"{signed(each.gain)} (not deployable)", "", "") for each in routing.references]
    yield TextTable(
        rows, ("Policy", f"Gain over random at {routing.budget:.0%}", "Adjusted p", "By the paper's protocol")
    )
    caption = "Every granularity. The paper's intervals are too narrow, so one that leaves zero shows little."
    yield Picture(lambda: figures.granularity_figure(audit, paper), caption)


def _acquisition(audit: AuditResult, paper: AuditResult) -> Iterator[Block]:
    mean = audit.mean_effect
    routing = audit.routing
    yield Heading("Can you learn when to ask for hypotheses?")
    facts = [
        ("SNR against the mean floor", f"{signed(mean.snr)} against {mean.floor:.3g}; N_min {count(mean.n_min)}"),
        ("Heterogeneity against the routing floor", f"{number(routing.heterogeneity)} against {number(routing.floor)}"),
        ("Family-wise p-value", number(routing.p_value)),
        ("Mean lift by the paper's bootstrap", with_interval(paper.mean_effect)),
        ("By the paper's recipe", paper.paper_verdict or ""),
    ]
    yield TextTable(facts)
    yield floors_picture(audit)
    yield hindsight_picture(audit)
    if routing.policies:
        yield from _policies(audit, paper)
    yield from heterogeneity_blocks(audit)
    yield from reward_control_blocks(routing.controls, audit.provenance.settings["power"])
    yield from option_blocks(audit)
    yield Picture(lambda: figures.gate_figure(audit), "What each option earns, against the calls that it makes.")


def _schemes_cost(result: Replication) -> Iterator[Block]:
    header = (
        "Scheme",
        "Calls",
        "Retried / invalid",
        "Tokens in / out",
        "Seconds, median / 95%",
        "Cost of 1,000 windows",
    )
    rows = [
        (
            each.scheme,
            f"{each.calls:,}",
            f"{each.retried:,} / {sum(each.problems.values()):,}",
            f"{each.tokens_in / each.calls:,.0f} / {each.tokens_out / each.calls:,.0f}",
            " / ".join(map(number, each.seconds)),
            "no price" if each.cost is None else money(1000 * each.cost / each.windows),
        )
        for each in result.generation
    ]
    yield TextTable(rows, header)
    yield Picture(
        lambda: figures.cost_figure(result), "Windows with one prompt share a call. Calls may overlap in time."
    )


def _generation(result: Replication) -> Iterator[Block]:
    yield Heading("What did generation cost?")
    if result.generation:
        yield from _schemes_cost(result)
    else:
        yield Note("No language model was called.")
    if result.usage:
        yield from usage_blocks(result, with_failures=False)


def _screen(result: Replication, findings: Findings) -> FirstScreen:
    overall = {
        (experiment, each.name): each.lift
        for experiment, lifts in findings.experiments.items()
        for each in lifts
        if each.slice == ALL
    }
    facts = [Fact(label, with_interval(overall[lift])) for lift, label in _MAIN_LIFTS.items() if lift in overall]
    lines = [result.label] if result.label else []
    if overall["schemes", "B over the base"].negative and not overall["schemes", "B over shuffled B"].negative:
        lines.append("The loss may be only the price of fitting more columns on few windows.")
    audit = findings.audit
    lines += [] if audit is None else audit.verdict.caveats
    lines.append(
        f"Brackets are 95% intervals, from {findings.summary.windows:,} windows of {findings.summary.users:,} users. "
        f"The costly call writes three hypotheses, and the reward is {findings.reward}."
    )
    if result.usage:
        lines.append(f"New calls: {result.calls:,}. All calls came at {priced(result.cost)}.")
    summary = "The rewards could not be audited, so there is no verdict." if audit is None else audit.verdict.summary
    cautions = [*result.cautions, *([] if audit is None else audit.cautions)]
    return FirstScreen(Callout(summary, lines, doubts(cautions), facts))


def _blocks(result: Replication, _: Invocation) -> Iterator[Block]:
    """Yield the report of a recommender study, or of its dry run."""
    findings = result.findings
    if findings is None:
        yield dry_run_callout(result)
        yield from (Note(text, warning=True) for text in result.warnings)
        yield Note(f"{result.windows:,} windows.")
        yield from usage_blocks(result)
        return
    audit = findings.audit
    yield from verdict_report(
        _screen(result, findings),
        reasons=[*([] if audit is None else audit.verdict.details), _MANY_INTERVALS],
        warnings=[
            *result.warnings,
            *([] if audit is None else audit.warnings),
            *(note.text for note in failure_notes(result)),
        ],
        evidence=_evidence(result, findings),
        provenance=result.provenance,
    )


def _evidence(result: Replication, findings: Findings) -> Iterator[Block]:
    yield from _dataset(result, findings)
    yield from _quality(result, findings)
    yield from _experiment(findings, "ladder", "The baseline ladder", "The lift from SHE over each base.")
    yield from _experiment(findings, "schemes", "One summary (A) against three hypotheses (B)", _SHUFFLED)
    yield from _experiment(findings, "recall", "The same in Recall@10", "The share of chosen items in the top ten.")
    yield from _experiment(findings, "mrr", "The same in MRR", "One over the place of the best chosen item.")
    yield from _experiment(findings, "auc", "AUC of the purchase probe", "Paired differences of out-of-fold AUC.")
    noise = findings.experiments["degradation"]
    yield Heading("Degrading the base")
    caption = "A diagnostic, and no real gain. Noise is in standard deviations of each of the base's features."
    yield Picture(lambda: figures.degradation_figure(noise), caption)
    yield from _lifts(noise, "Noise")
    yield from _experiment(findings, "order", "Ordered against unordered", _GAP)
    yield from _checks(findings)
    yield from _experiment(findings, "b5", "Check B5: SASRec", "The same 2 x 2, with another ordered backbone.")
    if findings.audit and findings.paper_audit:
        yield from _acquisition(findings.audit, findings.paper_audit)
    yield from _generation(result)


def _files(result: Replication) -> Files:
    """Return the tables, and the page of each audit, by its path in the run's folder."""
    if result.findings is None:
        return {}
    title = f"When to ask for hypotheses on {result.dataset}"
    label = [Note(result.label, warning=True)] if result.label else []
    audits = {"analyses/audit.html": result.findings.audit, "analyses/audit-paper.html": result.findings.paper_audit}
    pages = {path: render(title, [*label, *audit_blocks(audit)]) for path, audit in audits.items() if audit is not None}
    return {**result.findings.tables, "lifts.csv": result.to_frame(), **pages}


REPORT = Report("Structured hypotheses on {result.dataset}", _blocks, files=_files)
