"""The parts of a stability study that need further data: transfer scores, and a second arm."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...analyses.readers.arms import ArmDifference, arm_difference
from ...analyses.readers.geometry import MOST_PARTS
from ...analyses.readers.splits import distances
from ...analyses.readers.terms import GEOMETRIES, query_terms, square
from ...analyses.readers.transfer import Transfer, own_set_advantage, probe_distances, transfer
from ...core.arrays import Floats, Ints
from ...core.errors import InputError, listing
from ...core.readers import TransferScores, UtilityTensor, pair_counts
from ...sim.readers.kernel import BLOCK
from ...sim.readers.world import MOST_DOCUMENTS, ReaderWorld
from ..reader_truth import simulate_readers
from .cautions import is_binary
from .result import Comparison
from .splitting import Splitting

_REFERENCE_QUERIES = 2000


def _places(wanted: Sequence[str], labels: Sequence[str]) -> Ints:
    at = {label: place for place, label in enumerate(labels)}
    return np.array([at[label] for label in wanted], dtype=np.int64)


def _among(matrix: Floats, labels: Sequence[str], readers: Sequence[str], source: str) -> Floats:
    if strangers := [name for name in readers if name not in labels]:
        raise InputError(f"The transfer scores name {listing(strangers)}, but {source} do not. Use the same names.")
    places = _places(readers, labels)
    return matrix[np.ix_(places, places)]


def _likeness(utility: Floats) -> Floats:
    """The nonzero rate, the sign conflict and the activity asymmetry."""
    conflict, both, one = (count.sum() for count in pair_counts(utility))
    return np.array([np.mean(utility[~np.isnan(utility)] != 0), conflict / max(both, 1), one / max(one + both, 1)])


def exchangeable_advantage(tensor: UtilityTensor, size: float | None) -> float | None:
    """The own-set advantage of simulated readers with no lasting differences, in the world most like the data."""
    documents, wanted = min(len(tensor.documents), MOST_DOCUMENTS), _likeness(tensor.utility)
    world = ReaderWorld(
        readers=min(len(tensor.readers), 20),
        queries=BLOCK * 2,
        documents=documents,
        operator=tensor.operator or "loo",
        scores="binary" if is_binary(tensor) else "graded",
    )
    grid = product((0.1, 0.2, 0.35, 0.6, 1.0), (0.0, 0.4, 0.7, 0.9, 1.0), (0.0, 0.7, 1.5, 3.0))
    worlds = (replace(world, activity=a, decoding_noise=0.05 * a, overlap=o, lean=lean) for a, o, lean in grid)
    nearest = min(worlds, key=lambda each: float(np.sum((_likeness(simulate_readers(each)[0].utility) - wanted) ** 2)))
    truth = simulate_readers(replace(nearest, queries=_REFERENCE_QUERIES))[1]
    advantage = own_set_advantage(
        truth.transfer(None if size is None else int(np.clip(round(size), 1, documents))).scores, 0.05
    )
    # The world's scores run from 0 to 1, and the data's may not.
    return None if advantage is None else advantage.estimate * float(np.nanmax(np.abs(tensor.utility)))


def transfer_study(
    tensor: UtilityTensor,
    data: TransferScores,
    probe: tuple[Floats, tuple[str, ...]] | None,
    settings: Splitting,
    notes: list[str],
) -> Transfer:
    terms, fixed = {name: query_terms(tensor.utility, name) for name in GEOMETRIES}, {}
    if set(data.queries).isdisjoint(tensor.queries):
        notes.append(
            "No transfer query has the name of a query with utilities. If they are the same queries, name them "
            "alike, or the held-out transfer figures are in-sample too."
        )
    if probe is not None:
        matrix, at_ceiling = probe_distances(probe[0])
        fixed["probe"] = _among(matrix, probe[1], data.readers, "the probe's scores")
        if 2 * at_ceiling > len(matrix):
            notes.append(
                f"{at_ceiling} of {len(matrix)} readers are at the probe's ceiling, so its distances say little. Use "
                "harder items."
            )

    def without(queries: Collection[str]) -> dict[str, Floats]:
        used = np.array([[query not in queries] for query in tensor.queries])
        each = {name: distances(own, used, settings.aggregate)[:, 0] for name, own in terms.items()}
        return fixed | {
            name: _among(square(apart, len(tensor.readers)), tensor.readers, data.readers, "the utilities")
            for name, apart in each.items()
        }

    result = transfer(data, without, settings.n_splits, settings.n_resamples, settings.alpha, settings.seed)
    if result is None:
        raise InputError(
            "Regret needs a target's score with its own set (source = target) and with another's, on at least two "
            "queries. Add those rows to the transfer scores."
        )
    size = result.overlap.mean_size if result.overlap else None
    return replace(result, exchangeable_advantage=exchangeable_advantage(tensor, size))


def compare_arms(first: UtilityTensor, second: UtilityTensor, settings: Splitting, notes: list[str]) -> Comparison:
    in_second = {*(("reader", name) for name in second.readers), *(("query", name) for name in second.queries)}
    readers = [name for name in first.readers if ("reader", name) in in_second]
    queries = [name for name in first.queries if ("query", name) in in_second]
    shared = f"The two arms share {len(readers)} readers and {len(queries):,} queries"
    if any((len(arm.readers), len(arm.queries)) != (len(readers), len(queries)) for arm in (first, second)):
        notes.append(f"{shared}, and only those are compared.")
    arms = [
        arm.take(_places(readers, arm.readers), _places(queries, arm.queries), np.arange(len(arm.documents)))
        for arm in (first, second)
    ]
    try:
        halves, few = settings.halves(len(readers), len(queries), arms[0].strata)
    except InputError:
        raise InputError(f"{shared}, which is too few to compare. Give them the same names in both.") from None

    def difference(geometry: str, kind: str | None = None) -> ArmDifference:
        cells = (
            arm.utility if kind is None else np.where(arm.evidence_types == kind, arm.utility, np.nan) for arm in arms
        )
        a, b = (query_terms(each, geometry) for each in cells)
        return arm_difference(a, b, halves, few, settings.aggregate, settings.n_resamples, settings.seed)

    kinds = [set() if arm.evidence_types is None else set(arm.evidence_types.ravel()) for arm in arms]
    by_type = {kind: difference("signed", kind) for kind in sorted(kinds[0] & kinds[1] - {""})[:MOST_PARTS]}
    return Comparison(len(readers), len(queries), {name: difference(name) for name in GEOMETRIES}, by_type)
