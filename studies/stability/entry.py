"""`snrfloor.stability`: from readers' scores to a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.readers.layout import ReaderColumns
from ...analyses.readers.association import association
from ...analyses.readers.controls import reader_control
from ...analyses.readers.decisions import DECISIONS
from ...analyses.readers.geometry import geometry_result
from ...analyses.readers.heterogeneity import heterogeneity
from ...analyses.readers.nulls import STABLE_WORLDS, NullTest, stable_world, within_type
from ...analyses.readers.reliability import Spread
from ...analyses.readers.retest import retest
from ...analyses.readers.splits import QuerySplits
from ...analyses.readers.terms import GEOMETRIES
from ...analyses.readers.variance import interaction
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.progress import showing
from ...core.readers import UtilityTensor
from ...core.records import Provenance, version
from ...core.settings import takes_settings
from .arms import compare_arms
from .cautions import is_binary, note_limits
from .inputs import StabilityInputs, read_inputs
from .result import StabilityResult
from .rules import fit_ranker, judged_without_copies
from .scales import cuts_by_scale
from .settings import StabilitySettings
from .splitting import LEAST_READERS, Splitting
from .transfer import probe_matrix, transfer_study
from .verdict import LEAST_QUERIES, NOT_APPLICABLE, READERS_FOR_A_RULE, SUPPORTED, StabilityVerdict, stability_verdict

#: The paper's stable-world null for each operator, and its number of draws.
_PAPER_NULLS = {"loo": ("pair", 5000), "single": ("pair x position", 2000)}
#: Above this many cells, the positive controls run only when asked for, and by default settled tests stop drawing.
_LARGE_PANEL = 50_000


@takes_settings(StabilitySettings)
def stability(data: Any, settings: StabilitySettings) -> StabilityResult:
    """Say which differences between readers carry over to new queries, and which decisions that supports.

    Args:
        data: a long table (a DataFrame, or one or more paths), a (readers, queries, documents) array of
            utilities with NaN for missing cells, or a `UtilityTensor`. A table has the columns reader, query,
            document and utility, or with an operator reader, query, condition and score.

    With an array, `evidence_type` and `stratum` are the labels themselves. `transfer` and `probe` may be DataFrames,
    and `transfer` may also be simulated scores. `compare` is a second arm in the same form as `data`, compared on the
    same splits. The paper's protocol uses medians, its full stable-world null and its cell shuffle.

    Raises:
        InputError: with the cause and the remedy. What is merely undefined is None, with a warning saying why.

    Three readers are helped by a query's first document and harmed by its last. Three more are the opposite:

    >>> tastes = np.repeat([[1, 0, 0, -1], [-1, 0, 0, 1]], 3, axis=0)
    >>> utility = tastes[:, None, :] + np.random.default_rng(0).normal(size=(6, 60, 4))
    >>> result = stability(utility, n_splits=50, n_resamples=99)
    >>> result.verdict.ranking, result.verdict.inclusion
    ('supported', 'supported')
    >>> result.router.decide([{}, {}, {}, {}], reader="r5").rank[[0, 3]]
    array([4, 1])
    """
    return run_stability(data, settings)


def run_stability(data: Any, settings: StabilitySettings) -> StabilityResult:
    """Read `data` and study it."""
    splitting = Splitting.of(settings, settings.used_aggregate)
    with showing(settings.progress):
        inputs = read_inputs(data, settings)
        if settings.n_resamples is None and not settings.paper and inputs.first.tensor.utility.size > _LARGE_PANEL:
            splitting = replace(splitting, stop_at=settings.alpha)
        result = _study(inputs, settings, splitting)
    return _in_given_order(result, inputs.first.given_readers)


def _study(inputs: StabilityInputs, settings: StabilitySettings, splitting: Splitting) -> StabilityResult:
    tensor = inputs.first.tensor
    notes = tensor.notes
    alpha = settings.alpha
    seed = settings.seed
    draws = splitting.n_resamples
    halves = _halves(inputs, splitting, notes)

    comparison = None
    if inputs.second is not None:
        comparison = compare_arms(tensor, inputs.second, splitting, notes)
    geometries = {}
    ordinal_minus_signed = Spread.of(np.empty(0))
    if halves is not None:
        for name in GEOMETRIES:
            geometries[name] = geometry_result(
                tensor, name, halves, splitting.aggregate, draws, seed, splitting.stop_at
            )
        ordinal_minus_signed = Spread.of(geometries["ordinal"].splits - geometries["signed"].splits)
    probe = None
    probe_and_geometry = {}
    if inputs.probe is not None:
        probe = probe_matrix(inputs.probe, tensor.readers, notes)
        for name, geometry in geometries.items():
            probe_and_geometry[name] = association(probe, np.array(geometry.distances), draws, seed)
    transfer = None
    if inputs.transfer is not None:
        transfer = transfer_study(tensor, inputs.transfer, probe, splitting, notes)
    by_scale = cuts_by_scale(tensor, settings.scale, splitting)
    reader_query = interaction(tensor, draws, seed, paper=settings.paper, stop_at=splitting.stop_at)
    judged = judged_without_copies(tensor, notes, settings)
    verdict = stability_verdict(judged.gains, geometries, judged.tensor, alpha)
    controls = tuple(
        reader_control(judged.tensor, decision, judged.gains[decision], alpha, seed, known=judged.known)
        for decision in _decisions_to_control(judged.tensor, verdict, settings.controls, notes)
    )
    note_limits(tensor, geometries, reader_query, notes)
    verdict = replace(verdict, in_doubt=notes.in_doubt)
    provenance = Provenance(version(), seed, settings.recorded(), tuple(notes.sources))
    router = None
    if len(judged.tensor.queries) >= LEAST_QUERIES and not notes.lacks_direction:
        about = {"verdict": verdict.summary, "provenance": provenance}
        router = fit_ranker(judged, settings.part(ReaderColumns), inputs.first.given_documents, about)

    return StabilityResult(
        readers=len(tensor.readers),
        queries=len(tensor.queries),
        documents=len(tensor.documents),
        reader_names=tensor.readers,
        missing_share=float(np.isnan(tensor.utility).mean()),
        operator=tensor.operator,
        aggregate=splitting.aggregate,
        protocol=settings.protocol,
        verdict=verdict,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=judged.gains,
        controls=controls,
        geometries=geometries,
        ordinal_minus_signed=ordinal_minus_signed,
        stable_world={} if halves is None else _stable_worlds(tensor, halves, splitting, paper=settings.paper),
        within_type=None if halves is None else _within_type(tensor, halves, splitting),
        heterogeneity=heterogeneity(tensor, reader_query, alpha, seed, paper=settings.paper),
        retest=retest(tensor, geometries["signed"].reliability if geometries else None),
        transfer=transfer,
        comparison=comparison,
        provenance=provenance,
        probe_and_geometry=probe_and_geometry,
        by_scale=by_scale,
        dropped=notes.left_out,
        router=router,
    )


def _halves(inputs: StabilityInputs, splitting: Splitting, notes: Notes) -> QuerySplits | None:
    """Return the splits of the queries, or None for two readers, who have rules but no geometry."""
    tensor = inputs.first.tensor
    readers = len(tensor.readers)
    if readers < READERS_FOR_A_RULE:
        raise InputError("Too few readers: there is one, and it takes two. To judge its retrieval, use snrfloor audit.")
    only_rules = readers < LEAST_READERS and all(
        each is None for each in (inputs.second, inputs.transfer, inputs.probe)
    )
    halves = splitting.halves(LEAST_READERS if only_rules else readers, len(tensor.queries), tensor.strata)
    if only_rules:
        notes.remark(f"Geometries compare pairs of readers, and so take {LEAST_READERS}. Two give only the decisions.")
        return None
    return halves


def _decisions_to_control(
    tensor: UtilityTensor, verdict: StabilityVerdict, asked: bool | None, notes: Notes
) -> list[str]:
    """Return the decisions that get a positive control: as `asked`, or by default those that are not supported."""
    applicable = [decision for decision in DECISIONS if getattr(verdict, decision) != NOT_APPLICABLE]
    unsupported = [decision for decision in applicable if getattr(verdict, decision) != SUPPORTED]
    decisions = []
    if asked:
        decisions = applicable
    elif asked is None and unsupported and tensor.utility.size > _LARGE_PANEL:
        notes.remark(f"The positive controls are slow above {_LARGE_PANEL:,} cells. To run them, pass --controls.")
    elif asked is None and len(tensor.queries) >= LEAST_QUERIES:
        decisions = unsupported
    if decisions and is_binary(tensor):
        notes.remark(
            "The controls plant both signs within a query, which right/wrong scores cannot have. Read their "
            "thresholds as a best case."
        )
    return decisions


def _stable_worlds(
    tensor: UtilityTensor, halves: QuerySplits, splitting: Splitting, *, paper: bool
) -> dict[str, NullTest]:
    """Return each variant's test, the operator's own first.

    The paper's protocol gives that one every split and the published number of draws.
    """
    own_variant, published_draws = _PAPER_NULLS[tensor.operator or "loo"]
    other_variants = [variant for variant in STABLE_WORLDS if variant != own_variant]
    tests = {}
    for variant in (own_variant, *other_variants):
        splits = halves.for_nulls
        draws = splitting.n_resamples
        if paper and variant == own_variant:
            splits = halves.every
            draws = published_draws
        tests[variant] = stable_world(
            tensor.utility, splits, splitting.aggregate, variant, draws, splitting.seed, splitting.stop_at
        )
    return tests


def _within_type(tensor: UtilityTensor, halves: QuerySplits, splitting: Splitting) -> NullTest | None:
    """Return the test that swaps documents of one type, or None if no query has two of a type."""
    types = tensor.evidence_types
    if types is None or all(len(set(of_query)) == len(of_query) for of_query in types):
        return None
    return within_type(
        tensor.utility,
        types,
        halves.for_nulls,
        splitting.aggregate,
        splitting.n_resamples,
        splitting.seed,
        splitting.stop_at,
    )


def _in_given_order(result: StabilityResult, readers: Sequence[str]) -> StabilityResult:
    """Return the result with its readers in the order given. The analyses order them by their content."""
    order = [result.reader_names.index(name) for name in readers if name in result.reader_names]
    geometries = {}
    for name, geometry in result.geometries.items():
        distances = tuple(tuple(geometry.distances[row][column] for column in order) for row in order)
        geometries[name] = replace(geometry, distances=distances)
    per_reader = tuple(result.heterogeneity.per_reader[at] for at in order)
    return replace(
        result,
        reader_names=tuple(each.reader for each in per_reader),
        geometries=geometries,
        heterogeneity=replace(result.heterogeneity, per_reader=per_reader),
    )
