"""What the stability reports say."""

from collections.abc import Iterator, Mapping

from ..analyses.readers.association import Association
from ..analyses.readers.decisions import RuleGain
from ..analyses.readers.geometry import GeometryResult
from ..analyses.readers.heterogeneity import Ratio
from ..analyses.readers.nulls import NullTest
from ..analyses.readers.reliability import Reliability
from ..analyses.readers.retest import Retest
from ..core.amounts import change_between, roughly
from ..core.errors import listing
from ..core.wording import number, p_text
from ..studies.stability.result import Comparison, ListStabilityResult, StabilityResult
from ..studies.stability.scales import ScaleCut
from ..studies.stability.verdict import DECISION_NAMES, SUPPORTED
from .controls import reader_control_blocks
from .document import Bar, Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, Sketch, Table
from .invocation import FROM_PYTHON, Invocation
from .provenance import provenance_blocks
from .register import Report, router_file
from .reliability_text import ranged_text, reliability_text, spread_text, two_decimals
from .stability_figures import (
    BASES,
    TERM_NAMES,
    distance_figure,
    gains_figure,
    judged_gains,
    reliability_figure,
    variance_figure,
)
from .transfer import transfer_blocks
from .verdict import doubts, sample_sentence, verdict_report

Result = StabilityResult | ListStabilityResult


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
    yield Table(rows, ("Geometry", "Reliability (95% of splits)", "p", "On all queries", "Nearest reader kept"))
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


def _null_table(tests: Mapping[str, NullTest], *, page_only: bool) -> Table:
    rows = [
        (name, two_decimals(each.observed), ranged_text(each.null_median, each.null_band), number(each.p_value))
        for name, each in tests.items()
    ]
    return Table(rows, ("Null", "Observed", "Null median (95%)", "p"), page_only=page_only)


def _parts_of(geometry: GeometryResult) -> dict[str, Reliability]:
    """Return a geometry's breakdowns, by the label of their row."""
    parts = {f"type: {name}": part for name, part in geometry.by_evidence_type.items()}
    parts |= {f"stratum: {name}": part for name, part in geometry.by_stratum.items()}
    if geometry.label_balanced is not None:
        parts["label-balanced"] = geometry.label_balanced
    return parts


def _breakdowns(result: StabilityResult) -> Iterator[Block]:
    yield Table([("Ordinal minus signed", spread_text(result.ordinal_minus_signed))])
    rows: dict[str, list[str]] = {}
    for geometry in result.geometries.values():
        for label, part in _parts_of(geometry).items():
            rows.setdefault(label, []).append(reliability_text(part))
    if rows:
        yield Table([(label, *cells) for label, cells in rows.items()], ("Part", *result.geometries))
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
    yield Table(rows, ("Decision", "Basis", "Held-out gain", "Still allowed", "At best, on these data"))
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
    yield Table(
        [
            ("Sign conflict", _ratio(differences.sign_conflict, "no document moves two readers")),
            ("Activity asymmetry", _ratio(differences.activity_asymmetry, "no document moves any reader")),
            ("Reader x query", share),
            ("Missing cells, with short lists' gaps", f"{result.missing_share:.1%}"),
        ]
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
    yield Table(shares, ("Share of variance", "Observed", "Null median", "p"), page_only=True)
    yield Note(
        "The cell shuffle is the paper's. It reads the noise of a shared baseline as the reader's.", page_only=True
    )
    rows = [
        (each.reader, f"{each.cells:,}", f"{each.nonzero_rate:.1%}", number(each.gain))
        for each in differences.per_reader
    ]
    yield Table(rows, ("Reader", "Cells", "Nonzero", "Gain over closed book"), page_only=True)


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
    yield Table([(name, number(value)) for name, value in values.items()])
    rows = [(name, number(share)) for name, share in retest.sign_change_by_reader.items()]
    yield Table(rows, ("Reader", "Sign changes"), page_only=True)


def _scales(cuts: Mapping[str, ScaleCut]) -> Iterator[Block]:
    yield Heading("Within each group of readers")
    rows = []
    for name, cut in cuts.items():
        by_geometry = [reliability_text(each) for each in cut.reliabilities.values()] or ["under 3 readers"] * 3
        conflict = _ratio(cut.sign_conflict, "no two readers move")
        rows.append((f"{name} ({len(cut.readers)})", f"{cut.nonzero_rate:.1%}", conflict, *by_geometry))
    yield Table(rows, ("Group", "Nonzero", "Sign conflict", "Activity", "Ordinal", "Signed"))
    yield Note("These cuts only describe. A reliability among so few readers is very noisy.")


def _probe(associations: Mapping[str, Association]) -> Iterator[Block]:
    yield Heading("Does behaviour on the probe go with the geometry?")
    rows = [(name, two_decimals(each.correlation), number(each.p_value)) for name, each in associations.items()]
    yield Table(rows, ("Geometry", "Correlation", "p"))


def _comparison(comparison: Comparison) -> Iterator[Block]:
    yield Heading("Is the second arm more reliable?")
    parts = dict(comparison.geometries)
    parts |= {f"signed: {kind}": each for kind, each in comparison.signed_by_evidence_type.items()}
    rows = [
        (name, two_decimals(each.first), two_decimals(each.second), spread_text(each.difference), number(each.p_value))
        for name, each in parts.items()
    ]
    yield Table(rows, ("Geometry", "First", "Second", "Difference (95% of splits)", "p"))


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
    yield _null_table(tests, page_only=False)
    yield Note("Readers who agree on documents and differ only in length can beat these. Equal lengths rule that out:")
    rows = [
        (f"{name}, lists of equal length", reliability_text(each.size_matched))
        for name, each in result.geometries.items()
    ]
    yield Table(rows)
    yield from provenance_blocks(result.provenance)


REPORT = Report(
    "Do your readers need their own rules?", stability_blocks, gains_figure, lambda result: router_file(result.router)
)
LIST_REPORT = Report("Stability of preference lists", _list_blocks, reliability_figure)
