"""What the stability reports say."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..analyses.readers.association import Association
from ..analyses.readers.decisions import RuleGain
from ..analyses.readers.geometry import GeometryResult
from ..analyses.readers.heterogeneity import Ratio
from ..analyses.readers.nulls import NullTest
from ..analyses.readers.reliability import Reliability, Spread
from ..analyses.readers.retest import Retest
from ..analyses.readers.transfer import DistanceTest, Transfer
from ..core.amounts import change_between, roughly
from ..core.errors import listing
from ..core.wording import number, p_text, with_interval
from ..studies.stability.result import ArmComparison, ListStabilityResult, StabilityResult
from ..studies.stability.scales import ScaleCut
from ..studies.stability.verdict import DECISION_NAMES, SUPPORTED
from .controls import reader_control_blocks
from .document import Bar, Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, Sketch, TextTable
from .invocation import FROM_PYTHON, Invocation
from .register import Report, router_file
from .stability_figures import (
    BASES,
    TERM_NAMES,
    distance_figure,
    gains_figure,
    judged_gains,
    reliability_figure,
    variance_figure,
)
from .verdict import doubts, provenance_blocks, sample_sentence, verdict_report

Result = StabilityResult | ListStabilityResult


def two_decimals(value: float | None) -> str:
    """Return a correlation as text."""
    return "undefined" if value is None else f"{value:z.2f}"


def ranged_text(value: float | None, ends: tuple[float, float] | None) -> str:
    """Return a correlation with its range in brackets, if it has one."""
    if ends is None:
        return two_decimals(value)
    low, high = ends
    return f"{two_decimals(value)} ({two_decimals(low)} to {two_decimals(high)})"


def reliability_text(each: Reliability) -> str:
    """Return a reliability with the range of its splits."""
    return ranged_text(each.reliability, each.split_range)


def spread_text(each: Spread) -> str:
    """Return a median over splits with their range."""
    return ranged_text(each.median, each.split_range)


def _transfer_facts(transfer: Transfer) -> TextTable:
    advantage = f"{with_interval(transfer.own_set_advantage)}, t = {number(transfer.t)}"
    facts = [("Own-set advantage (in-sample)", advantage)]
    if transfer.exchangeable_advantage is not None:
        simulated = f"roughly {transfer.exchangeable_advantage:+.2g}"
        facts.append(("The same for interchangeable readers (simulated)", simulated))
    facts.append(("Reliability of the regret matrix", reliability_text(transfer.reliability)))
    overlap = transfer.overlap
    if overlap is not None:
        facts.append(("Source pairs with the same set", f"{overlap.identical:.1%}"))
        facts.append(("Jaccard of the others", number(overlap.jaccard_when_different)))
        facts.append(("Distinct sets per query", number(overlap.distinct_sets)))
    facts.append(("Cells where every source's set scores the same", f"{transfer.zero_spread:.1%}"))
    if transfer.helpful_in_set is not None:
        facts.append(
            (
                "Documents in a set: helpful / backfilled",
                f"{number(transfer.helpful_in_set)} / {number(transfer.backfilled)}",
            )
        )
    return TextTable(facts)


def transfer_blocks(transfer: Transfer) -> Iterator[Block]:
    """Yield the section."""
    yield Heading("Do one reader's documents serve another?")
    yield _transfer_facts(transfer)
    rows = []
    for queries, tests in (("held out", transfer.held_out), ("in-sample", transfer.distances)):
        for name, each in tests.items():
            nearest = with_interval(each.nearest_minus_random) if each.nearest_minus_random else "undefined"
            rows.append((f"{name}, {queries}", two_decimals(each.correlation), number(each.p_value), nearest))
    yield TextTable(
        rows,
        ("Distance", "Correlation with regret", "p", "Regret: nearest less random source"),
        name="transfer",
        caption="Whether distances between readers predict the regret of using another reader's documents.",
    )
    yield Note("In-sample figures are the paper's. They show an effect even for interchangeable readers.")
    defined = {name: each for name, each in transfer.distances.items() if each.correlation is not None}
    if defined:
        header = ("Distance", "Mean over targets", "Pooled", "Nearest less random, by stratum", "Frozen rule")
        yield TextTable([(name, *_directional(each)) for name, each in defined.items()], header, page_only=True)
        name = "probe" if "probe" in defined else next(iter(defined))
        yield _by_target(defined[name], name)


def _directional(test: DistanceTest) -> tuple[str, ...]:
    by_stratum = "\n".join(f"{label}: {with_interval(each)}" for label, each in test.by_stratum.items())
    rule = "met" if test.meets_frozen_rule else "not met"
    return two_decimals(test.mean_target_correlation), two_decimals(test.pooled_correlation), by_stratum, rule


def _by_target(test: DistanceTest, distance: str) -> TextTable:
    rows = [
        (
            each.target,
            ", ".join(each.nearest),
            number(each.nearest_regret),
            number(each.random_regret),
            two_decimals(each.correlation),
        )
        for each in test.by_target
    ]
    header = ("Target", f"Nearest source ({distance})", "Its regret", "A random source's", "Correlation")
    return TextTable(rows, header, page_only=True)


def _ratio(each: Ratio, why_undefined: str) -> str:
    if each.estimate is None or each.ci is None:
        return f"undefined: {why_undefined}"
    return f"{each.estimate:.1%} [{each.ci[0]:.1%}, {each.ci[1]:.1%}], {each.cells:,} of {each.out_of:,} cells"


def _gains_picture(result: StabilityResult) -> Picture:
    bars = []
    for decision, each in judged_gains(result):
        cells = (DECISION_NAMES[decision], BASES[each.basis])
        if each.gain.positive:
            bars.append(Bar(cells, each.gain.estimate, roughly(each.gain, change_between), stressed=True))
        else:
            bars.append(Bar(cells, 0, "not detected"))
    return Picture(
        lambda: gains_figure(result),
        "What a rule for each reader gains over one rule for all, on queries that it was not fitted to. It is shown to "
        "pay where its interval lies above zero.",
        Sketch(("A rule per reader, for", "Learned", "Gain"), bars),
        name="gains",
    )


def reliability_picture(result: Result, truth: Mapping[str, float] | None = None) -> Picture:
    """Return the reliability figure with its caption. `truth` holds a simulated world's reliabilities.

    Two readers have none, and get the figure of their rules' gains.
    """
    if isinstance(result, StabilityResult) and not result.geometries:
        return _gains_picture(result)
    return Picture(
        lambda: reliability_figure(result, truth),
        "Each dot is the median over splits of the queries, and its line covers splits of this one data set: it is "
        "not a confidence interval. Each band holds 95% of the dots that its null would give.",
        name="reliability",
    )


def _geometries(result: Result) -> Iterator[Block]:
    yield Heading("Do distances between readers carry over?")
    rows = [
        (
            name,
            reliability_text(each),
            number(each.p_value),
            two_decimals(each.spearman_brown),
            two_decimals(each.nearest_neighbour),
        )
        for name, each in result.geometries.items()
    ]
    yield TextTable(
        rows,
        ("Geometry", "Reliability (95% of splits)", "p", "On all queries", "Nearest reader kept"),
        name="reliability",
        caption="Split-half reliability of distances between readers. Each p tests whether the readers are "
        "interchangeable.",
    )
    yield Note(
        "A geometry is one way to measure how far apart two readers are. Its reliability is the correlation between "
        "those distances on one half of the queries and on the other."
    )
    yield Note(
        f"{result.readers} readers, {result.queries:,} queries, {result.aggregate} distances. Each p tests whether the "
        "readers are interchangeable."
    )
    yield reliability_picture(result)
    yield Picture(
        lambda: distance_figure(result),
        "Distances on all queries, each on its own scale. Grey cells have none. Where reliability is low, the pattern "
        "is mostly noise.",
    )


def _null_table(tests: Mapping[str, NullTest], *, page_only: bool) -> TextTable:
    rows = [
        (name, two_decimals(each.observed), ranged_text(each.null_median, each.null_band), number(each.p_value))
        for name, each in tests.items()
    ]
    return TextTable(rows, ("Null", "Observed", "Null median (95%)", "p"), page_only=page_only)


def _parts_of(geometry: GeometryResult) -> dict[str, Reliability]:
    """Return a geometry's breakdowns, by the label of their row."""
    parts = {f"type: {name}": part for name, part in geometry.by_evidence_type.items()}
    parts |= {f"stratum: {name}": part for name, part in geometry.by_stratum.items()}
    if geometry.label_balanced is not None:
        parts["label-balanced"] = geometry.label_balanced
    return parts


def _breakdowns(result: StabilityResult) -> Iterator[Block]:
    yield TextTable([("Ordinal minus signed", spread_text(result.ordinal_minus_signed))])
    rows: dict[str, list[str]] = {}
    for geometry in result.geometries.values():
        for label, part in _parts_of(geometry).items():
            rows.setdefault(label, []).append(reliability_text(part))
    if rows:
        yield TextTable([(label, *cells) for label, cells in rows.items()], ("Part", *result.geometries))
        yield Note("Undefined: too few shared cells, a constant geometry, or one document, which has no order.")


def _paper_nulls(result: StabilityResult) -> Iterator[Block]:
    tests = {f"signed, stable world: {name}": test for name, test in result.stable_world.items()}
    if result.within_type is not None:
        tests["ordinal, evidence type only"] = result.within_type
    yield Note(
        "The nulls of arXiv 2608.17781. Falling below a stable world shows that conflicts cluster within queries, not "
        "that nothing is stable.",
        page_only=True,
    )
    yield _null_table(tests, page_only=True)


def _decisions(result: StabilityResult) -> Iterator[Block]:
    yield Heading("Does a reader-specific rule beat a pooled one?")
    rows = [
        (decision, each.basis, change_between(each.gain), number(each.allowed), number(each.headroom))
        for decision, each in judged_gains(result)
    ]
    yield TextTable(
        rows,
        ("Decision", "Basis", "Held-out gain", "Still allowed", "At best, on these data"),
        name="rules",
        caption="The gain per document of a rule for each reader over one rule for all. A profile rule reads "
        "the document, and a peers rule also reads the other readers' utilities.",
    )
    yield Note(
        "Utility per document. Profile: from position, type, stratum and any features. Peers: from other readers on "
        "the same query."
    )
    if (router := result.router) is not None:
        kinds = {False: "pooled", True: "reader-specific"}
        needs = f" It reads {listing(router.needs)}." if router.needs else ""
        ranking = f"ranking is {kinds[router.ranking.is_specific]} and " if result.documents > 1 else ""
        yield Note(f"In the rule to serve, {ranking}inclusion is {kinds[router.inclusion.is_specific]}.{needs}")


def _heterogeneity(result: StabilityResult) -> Iterator[Block]:
    differences = result.heterogeneity
    interaction = differences.reader_query
    share = "undefined: the utilities do not vary"
    if interaction.share is not None:
        share = f"{interaction.share:.1%} of variance, {p_text(interaction.p_value)} ({interaction.method})"
    yield Heading("How much do readers differ on the same query?")
    yield TextTable(
        [
            ("Sign conflict", _ratio(differences.sign_conflict, "no document moves two readers")),
            ("Activity asymmetry", _ratio(differences.activity_asymmetry, "no document moves any reader")),
            ("Reader x query", share),
            ("Missing cells, with short lists' gaps", f"{result.missing_share:.1%}"),
        ],
        name="differences",
        caption="How much readers differ on the same query.",
    )
    if interaction.method == "score shuffle":
        yield Note("The score shuffle can have no power when readers differ in skill, so a large p shows nothing.")
    if interaction.method == "repeated runs":
        yield Note("A small p says the interaction recurs when the same query is run again, not that it carries over.")
    yield Picture(
        lambda: variance_figure(result),
        "Lines are intervals over queries. Noise alone fills the reader terms: the diamonds show how far.",
    )
    shuffles = {f"{TERM_NAMES[term]}, cell shuffle": test for term, test in interaction.cell_shuffles.items()}
    shuffles |= {f"{TERM_NAMES[term]}, score shuffle": test for term, test in interaction.score_shuffles.items()}
    shares = [(name, *map(number, (each.observed, each.null_median, each.p_value))) for name, each in shuffles.items()]
    yield TextTable(shares, ("Share of variance", "Observed", "Null median", "p"), page_only=True)
    yield Note(
        "The cell shuffle is the paper's. It reads the noise of a shared baseline as the reader's.", page_only=True
    )
    rows = [
        (each.reader, f"{each.cells:,}", f"{each.nonzero_rate:.1%}", number(each.gain))
        for each in differences.per_reader
    ]
    yield TextTable(rows, ("Reader", "Cells", "Nonzero", "Gain over closed book"), page_only=True)


def _retest(retest: Retest) -> Iterator[Block]:
    yield Heading("Do repeated runs agree?")
    values = {
        f"Sign changes, of {retest.cells:,} cells nonzero in either run": retest.sign_change,
        "Sign kept, where nonzero in both": retest.sign_kept,
        "Attenuation (a heuristic)": retest.attenuation,
        "Signed reliability without that noise, at most": retest.signed_cap,
        "Same answer": retest.answer_agreement,
        "Same score": retest.score_agreement,
        "Correlation of utilities": retest.correlation,
        "Correlation of signed distances, run against run": retest.distance_correlation,
        "Mean change in them": retest.distance_change,
    }
    yield TextTable([(name, number(value)) for name, value in values.items()])
    rows = [(name, number(share)) for name, share in retest.sign_change_by_reader.items()]
    yield TextTable(rows, ("Reader", "Sign changes"), page_only=True)


def _scales(cuts: Mapping[str, ScaleCut]) -> Iterator[Block]:
    yield Heading("Within each group of readers")
    rows = []
    for name, cut in cuts.items():
        by_geometry = [reliability_text(each) for each in cut.reliabilities.values()] or ["under 3 readers"] * 3
        conflict = _ratio(cut.sign_conflict, "no two readers move")
        rows.append((f"{name} ({len(cut.readers)})", f"{cut.nonzero_rate:.1%}", conflict, *by_geometry))
    yield TextTable(rows, ("Group", "Nonzero", "Sign conflict", "Activity", "Ordinal", "Signed"))
    yield Note("These cuts only describe. A reliability among so few readers is very noisy.")


def _probe(associations: Mapping[str, Association]) -> Iterator[Block]:
    yield Heading("Does behaviour on the probe go with the geometry?")
    rows = [(name, two_decimals(each.correlation), number(each.p_value)) for name, each in associations.items()]
    yield TextTable(rows, ("Geometry", "Correlation", "p"))


def _comparison(comparison: ArmComparison) -> Iterator[Block]:
    yield Heading("Is the second arm more reliable?")
    parts = dict(comparison.geometries)
    parts |= {f"signed: {kind}": each for kind, each in comparison.signed_by_evidence_type.items()}
    rows = [
        (name, two_decimals(each.first), two_decimals(each.second), spread_text(each.difference), number(each.p_value))
        for name, each in parts.items()
    ]
    yield TextTable(
        rows,
        ("Geometry", "First", "Second", "Difference (95% of splits)", "p"),
        name="arms",
        caption="Split-half reliability in two arms, on the same splits.",
    )


def stability_blocks(result: StabilityResult, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the report of `snrfloor stability`."""
    return verdict_report(
        stability_screen(result, _next_command(result, invocation)),
        reasons=result.verdict.details,
        warnings=result.warnings,
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def stability_screen(result: StabilityResult, command: Command | None) -> FirstScreen:
    """Return the first screen."""
    verdict = result.verdict
    best: dict[str, RuleGain] = {}
    for decision, each in judged_gains(result):
        if decision not in best or each.gain.ci[0] > best[decision].gain.ci[0]:
            best[decision] = each
    facts = [
        Fact(f"Gain from a rule per reader, in {DECISION_NAMES[decision]}", change_between(each.gain))
        for decision, each in best.items()
    ]
    sample = sample_sentence(result.queries, None, result.provenance, unit=f"queries and {result.readers} readers")
    lines = [*verdict.caveats, f"Gains are in score per document, over one rule for all. {sample}"]
    callout = Callout(verdict.summary, lines, doubts(result.cautions), facts)
    return FirstScreen(callout, _gains_picture(result), command)


def _next_command(result: StabilityResult, invocation: Invocation) -> Command | None:
    verdict = result.verdict
    is_supported = SUPPORTED in (verdict.ranking, verdict.inclusion)
    if result.router is None or (verdict.more_queries is not None and not is_supported):
        return invocation.again("Add the scores of more queries, and run the same command.")
    return invocation.serving("rule", "documents")


def _evidence(result: StabilityResult) -> Iterator[Block]:
    yield from _decisions(result)
    yield from reader_control_blocks(result.controls)
    if result.geometries:
        yield from _geometries(result)
        yield from _breakdowns(result)
        yield from _paper_nulls(result)
    yield from _heterogeneity(result)
    if result.retest is not None:
        yield from _retest(result.retest)
    if result.transfer is not None:
        yield from transfer_blocks(result.transfer)
    if result.probe_and_geometry:
        yield from _probe(result.probe_and_geometry)
    if result.by_scale:
        yield from _scales(result.by_scale)
    if result.comparison is not None:
        yield from _comparison(result.comparison)


def _list_blocks(result: ListStabilityResult, _: Invocation) -> Iterator[Block]:
    """Yield the report of `snrfloor list-stability`, summary first."""
    yield Callout(result.summary, ["Lists carry no scores, so this says nothing about help or harm."])
    yield from (Note(text, warning=True) for text in result.warnings)
    yield from _geometries(result)
    yield Heading("Is it only list-making habits?")
    tests: dict[str, NullTest] = {}
    for name, each in result.geometries.items():
        tests |= {f"{name}, lengths only": each.identity_shuffle, f"{name}, order shuffled": each.order_shuffle}
    yield replace(
        _null_table(tests, page_only=False), name="controls", caption="Reliability beside that of shuffled lists."
    )
    yield Note("Readers who agree on documents and differ only in length can beat these. Equal lengths rule that out:")
    rows = [
        (f"{name}, lists of equal length", reliability_text(each.size_matched))
        for name, each in result.geometries.items()
    ]
    yield TextTable(rows)
    yield from provenance_blocks(result.provenance)


REPORT = Report(
    "Do your readers need their own rules?", stability_blocks, gains_figure, lambda result: router_file(result.router)
)
LIST_REPORT = Report("Stability of preference lists", _list_blocks, reliability_figure)
