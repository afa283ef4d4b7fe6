"""`snrfloor.stability`: from readers' scores to a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.readers.extras import read_probe, read_transfer
from ...adapters.readers.load import array_source, load_tensor
from ...analyses.readers.controls import reader_control
from ...analyses.readers.decisions import DECISIONS, rule_gains
from ...analyses.readers.geometry import geometry_result
from ...analyses.readers.heterogeneity import heterogeneity
from ...analyses.readers.nulls import STABLE_WORLDS, NullTest, stable_world, within_type
from ...analyses.readers.reliability import Spread
from ...analyses.readers.retest import retest
from ...analyses.readers.terms import GEOMETRIES
from ...analyses.readers.variance import interaction
from ...core.arrays import Bools, Floats
from ...core.errors import InputError, check_choice
from ...core.progress import showing
from ...core.readers import TOLERANCE, TransferScores, UtilityTensor
from ...core.records import Provenance, version
from .cautions import is_binary, stability_cautions
from .extras import compare_arms, transfer_study
from .result import StabilityResult
from .splitting import Splitting, usable
from .verdict import LEAST_QUERIES, SUPPORTED, stability_verdict

#: The paper's stable-world null for each operator, and its number of draws.
_PAPER_NULLS = {"loo": ("pair", 5000), "single": ("pair x position", 2000)}
_CONTROL_CELLS = 50_000


def _stable_worlds(
    tensor: UtilityTensor, halves: Bools, few: Bools, settings: Splitting, *, paper: bool
) -> dict[str, NullTest]:
    """The operator's own variant comes first. The paper's protocol gives it every split and the published draws."""
    primary, published = _PAPER_NULLS[tensor.operator or "loo"]
    tests = {}
    for variant in sorted(STABLE_WORLDS, key=lambda name: name != primary):
        splits, draws = (halves, published) if paper and variant == primary else (few, settings.n_resamples)
        tests[variant] = stable_world(tensor.utility, splits, settings.aggregate, variant, draws, settings.seed)
    return tests


def _within_type(tensor: UtilityTensor, few: Bools, settings: Splitting) -> NullTest | None:
    types = tensor.evidence_types
    if types is None or all(len(set(row)) == len(row) for row in types):
        return None
    return within_type(tensor.utility, types, few, settings.aggregate, settings.n_resamples, settings.seed)


def _in_order(result: StabilityResult, readers: Sequence[str]) -> StabilityResult:
    """The analyses order readers by their content. This puts them back as they were given."""
    order = [result.reader_names.index(name) for name in readers if name in result.reader_names]
    geometries = {
        name: replace(each, distances=tuple(tuple(each.distances[row][column] for column in order) for row in order))
        for name, each in result.geometries.items()
    }
    per_reader = tuple(result.heterogeneity.per_reader[at] for at in order)
    return replace(
        result,
        reader_names=tuple(each.reader for each in per_reader),
        geometries=geometries,
        heterogeneity=replace(result.heterogeneity, per_reader=per_reader),
    )


def stability(
    data: Any,
    *,
    operator: str | None = None,
    baseline: str | None = None,
    reader: str | None = None,
    reader_from: str | None = None,
    query: str | None = None,
    document: str | Sequence[str] | None = None,
    utility: str | None = None,
    condition: str | Sequence[str] | None = None,
    score: str | None = None,
    evidence_type: Any = None,
    stratum: Any = None,
    repeat: str | None = None,
    answer: str | None = None,
    transfer: Any = None,
    probe: Any = None,
    compare: Any = None,
    aggregate: str | None = None,
    controls: bool | None = None,
    protocol: str = "calibrated",
    tolerance: float = TOLERANCE,
    n_splits: int = 1000,
    n_resamples: int = 499,
    alpha: float = 0.05,
    seed: int = 0,
    progress: bool = False,
) -> StabilityResult:
    """Say which differences between readers carry over to new queries, and which decisions that supports.

    Args:
        data: a long table (a DataFrame, or one or more paths), a (readers, queries, documents) array of
            utilities with NaN for missing cells, or a `UtilityTensor`. A table has the columns reader, query,
            document and utility, or with an operator reader, query, condition and score.
        operator: "loo" or "single", for a table of scores.
        baseline: the baseline condition, if it is not "full" (loo) or "closed_book" (single).
        reader, query, document, utility, condition, score: columns that are called otherwise. With several names
            for document or condition, a row's label joins those that its file has.
        reader_from: a regular expression whose first group finds the reader in each file's name.
        evidence_type, stratum, repeat, answer: optional columns, read if a table has them under these names.
            With an array, evidence_type and stratum are the labels themselves.
        transfer: a table with source, target, query, score and optionally documents, or simulated scores.
        probe: a table with reader, item and score, whose distances are also set against transfer regret.
        compare: a second arm in the same form as `data`, compared on the same splits.
        aggregate: "pooled" (the default) or "median" (the default under the paper's protocol).
        controls: whether to run the positive controls. By default they run for each decision that is not supported.
        protocol: "paper" follows arXiv 2608.17781: medians, its full stable-world null and its cell shuffle.
        tolerance: utilities no larger than this count as zero.
        n_splits, n_resamples: splits of the queries, and draws of each null.

    Raises:
        InputError: with the cause and the remedy. What is merely undefined is None, with a warning saying why.
    """
    check_choice("protocol", protocol, ("calibrated", "paper"))
    paper = protocol == "paper"
    aggregate = aggregate or ("median" if paper else "pooled")
    settings = Splitting(aggregate=aggregate, n_splits=n_splits, n_resamples=n_resamples, alpha=alpha, seed=seed)
    options = {"operator": operator, "baseline": baseline, "reader": reader, "reader_from": reader_from}
    options |= {"query": query, "utility": utility, "score": score, "repeat": repeat, "answer": answer}
    others = {"document": document, "condition": condition, "evidence_type": evidence_type, "stratum": stratum}
    given = {name: value for name, value in (options | others).items() if value is not None}
    if probe is not None and transfer is None:
        raise InputError("A probe's distances are set against transfer regret. Pass the transfer scores too.")

    with showing(progress):
        loaded = load_tensor(data, given)
        notes, sources = list(loaded.warnings), loaded.sources
        tensor = usable(loaded.tensor, tolerance, notes)
        halves, few = settings.halves(len(tensor.readers), len(tensor.queries), tensor.strata)
        probed: tuple[Floats, tuple[str, ...]] | None = None
        if isinstance(transfer, TransferScores):
            sources += (array_source("TransferScores", transfer.scores),)
        elif transfer is not None:
            transfer, read = read_transfer(transfer)
            sources += read
        if probe is not None:
            scores, names, read = read_probe(probe)
            probed, sources = (scores, names), sources + read
        comparison = None
        if compare is not None:
            arm = load_tensor(compare, given)
            arm_notes, sources = list(arm.warnings), sources + arm.sources
            comparison = compare_arms(tensor, usable(arm.tensor, tolerance, arm_notes), settings, notes)
            notes += [f"Second arm: {note}" for note in arm_notes]

        geometries = {
            name: geometry_result(tensor, name, halves, few, aggregate, n_resamples, seed) for name in GEOMETRIES
        }
        moved = None if transfer is None else transfer_study(tensor, transfer, probed, settings, notes)
        reader_query = interaction(tensor, n_resamples, seed, paper=paper)
        gains = {decision: rule_gains(tensor, decision, alpha, seed) for decision in DECISIONS}
        verdict = stability_verdict(gains, geometries, len(tensor.queries), alpha)
        unasked = controls is None and len(tensor.queries) >= LEAST_QUERIES and tensor.utility.size <= _CONTROL_CELLS
        planted = [name for name in DECISIONS if controls or (unasked and getattr(verdict, name) != SUPPORTED)]
        if controls is None and tensor.utility.size > _CONTROL_CELLS:
            notes.append(
                f"The positive controls are slow above {_CONTROL_CELLS:,} cells. To run them, pass --controls."
            )
        if planted and is_binary(tensor):
            notes.append(
                "The controls plant both signs within a query, which right/wrong scores cannot have. Read their "
                "thresholds as a best case."
            )
        recorded = {name: np.asarray(value).tolist() for name, value in given.items()} | vars(settings)
        recorded |= {"controls": controls, "protocol": protocol, "tolerance": tolerance}
        result = StabilityResult(
            readers=len(tensor.readers),
            queries=len(tensor.queries),
            documents=len(tensor.documents),
            reader_names=tensor.readers,
            missing_share=float(np.isnan(tensor.utility).mean()),
            operator=tensor.operator,
            aggregate=aggregate,
            protocol=protocol,
            verdict=verdict,
            warnings=(*notes, *stability_cautions(tensor, geometries, reader_query)),
            decisions=gains,
            controls=tuple(reader_control(tensor, name, gains[name], alpha, seed) for name in planted),
            geometries=geometries,
            ordinal_minus_signed=Spread.of(geometries["ordinal"].splits - geometries["signed"].splits),
            stable_world=_stable_worlds(tensor, halves, few, settings, paper=paper),
            within_type=_within_type(tensor, few, settings),
            heterogeneity=heterogeneity(tensor, reader_query, alpha, seed, paper=paper),
            retest=retest(tensor, geometries["signed"].reliability),
            transfer=moved,
            comparison=comparison,
            provenance=Provenance(version(), recorded.pop("seed"), recorded, sources),
        )
    return _in_order(result, loaded.tensor.readers)
