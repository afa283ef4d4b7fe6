"""The part of a stability study that sets distances between readers against transfer scores."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ...analyses.readers.splits import distances
from ...analyses.readers.terms import GEOMETRIES, query_terms, square
from ...analyses.readers.transfer import Transfer, own_set_advantage, probe_distances, set_contents, transfer
from ...core.arrays import Floats
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.readers import ProbeScores, TransferScores, UtilityTensor, pair_counts
from ...sim.readers.kernel import BLOCK
from ...sim.readers.parameters import MOST_DOCUMENTS
from ..worlds.readers import ReaderWorld
from .cautions import is_binary
from .splitting import LEAST_READERS, Splitting

# The worlds of interchangeable readers that are searched for the one most like the data.
_ACTIVITIES = (0.1, 0.2, 0.35, 0.6, 1.0)
_OVERLAPS = (0.0, 0.4, 0.7, 0.9, 1.0)
_LEANS = (0.0, 0.7, 1.5, 3.0)
_NOISE_PER_ACTIVITY = 0.05
_MOST_SIMULATED_READERS = 20
_SEARCH_QUERIES = 2 * BLOCK
_REFERENCE_QUERIES = 2000


def transfer_study(
    tensor: UtilityTensor, scores: TransferScores, probe: Floats | None, splitting: Splitting, notes: Notes
) -> Transfer:
    """Return the regret of using another reader's documents, and how well each distance predicts it.

    `probe` holds a probe's distances between the tensor's readers, NaN where it lacks one.
    """
    if set(scores.queries).isdisjoint(tensor.queries):
        notes.caution(
            "pairing",
            "No transfer query has the name of a query with utilities. If they are the same queries, name them "
            "alike, or the held-out transfer figures are in-sample too.",
        )
    terms = {name: query_terms(tensor.utility, name) for name in GEOMETRIES}

    def distances_without(queries: Collection[str]) -> dict[str, Floats]:
        used = np.array([query not in queries for query in tensor.queries])
        matrices = {} if probe is None else {"probe": _between(scores.readers, probe, tensor.readers)}
        for name, own in terms.items():
            matrix = square(distances(own, used[:, None], splitting.aggregate)[:, 0], len(tensor.readers))
            matrices[name] = _between(scores.readers, matrix, tensor.readers)
        return matrices

    stratum_of = {} if tensor.strata is None else dict(zip(tensor.queries, tensor.strata, strict=True))
    strata = np.array([stratum_of.get(query, "") for query in scores.queries], dtype=object)
    result = transfer(
        scores, strata, distances_without, splitting.n_splits, splitting.n_resamples, splitting.alpha, splitting.seed
    )
    if result is None:
        raise InputError(
            "Regret needs a target's score with its own set (source = target) and with another's, on at least two "
            "queries. Add those rows to the transfer scores."
        )
    set_size = result.overlap.mean_size if result.overlap else None
    contents = set_contents(scores, tensor)
    if not np.isnan(contents).all():
        helpful, backfilled = np.nanmean(contents, axis=(1, 2)).tolist()
        result = replace(result, helpful_in_set=helpful, backfilled=backfilled)
    return replace(result, exchangeable_advantage=exchangeable_advantage(tensor, set_size))


def probe_matrix(probe: ProbeScores, readers: Sequence[str], notes: Notes) -> Floats:
    """Return the probe's distances between these readers (readers, readers). They are NaN for one that it lacks."""
    matrix, at_ceiling = probe_distances(probe.scores)
    if at_ceiling > len(matrix) / 2:
        notes.caution(
            "ceiling",
            f"{at_ceiling} of {len(matrix)} readers are at the probe's ceiling, so its distances say little. Use "
            "harder items.",
        )
    lacking = [name for name in readers if name not in probe.readers]
    if len(readers) - len(lacking) < LEAST_READERS:
        raise InputError(f"The utilities name {listing(lacking)}, but the probe's scores do not. Use the same names.")
    if lacking:
        notes.caution("missing", f"The probe has no scores of {listing(lacking)}, so its figures leave them out.")
    by_name = pd.DataFrame(matrix, index=list(probe.readers), columns=list(probe.readers))
    return by_name.reindex(index=list(readers), columns=list(readers)).to_numpy(np.float64)


def _between(readers: Sequence[str], matrix: Floats, labels: Sequence[str]) -> Floats:
    """Return the rows and columns of `matrix` that belong to `readers`. `labels` are its own."""
    unknown = [name for name in readers if name not in labels]
    if unknown:
        raise InputError(f"The transfer scores name {listing(unknown)}, but the utilities do not. Use the same names.")
    places = [labels.index(name) for name in readers]
    return matrix[np.ix_(places, places)]


def exchangeable_advantage(tensor: UtilityTensor, set_size: float | None) -> float | None:
    """Return the own-set advantage of simulated readers with no lasting differences, in the world most like the data.

    `set_size` is the mean number of documents in the real sets, if it is known.
    """
    world = _nearest_world(tensor)
    _, truth = replace(world, queries=_REFERENCE_QUERIES).simulate(0)
    size = None if set_size is None else int(np.clip(round(set_size), 1, world.documents))
    advantage = own_set_advantage(truth.transfer(size).scores, alpha=0.05)
    if advantage is None:
        return None
    # The world's scores run from 0 to 1, and the data's may not.
    return advantage.estimate * float(np.nanmax(np.abs(tensor.utility)))


def _nearest_world(tensor: UtilityTensor) -> ReaderWorld:
    """Return the world of interchangeable readers whose `_rates` are nearest the tensor's."""
    design = ReaderWorld(
        readers=min(len(tensor.readers), _MOST_SIMULATED_READERS),
        queries=_SEARCH_QUERIES,
        documents=min(len(tensor.documents), MOST_DOCUMENTS),
        operator=tensor.operator or "loo",
        scores="binary" if is_binary(tensor) else "graded",
    )
    worlds = [
        replace(design, activity=activity, decoding_noise=_NOISE_PER_ACTIVITY * activity, overlap=overlap, lean=lean)
        for activity, overlap, lean in product(_ACTIVITIES, _OVERLAPS, _LEANS)
    ]
    real_rates = _rates(tensor.utility)

    def mismatch(world: ReaderWorld) -> float:
        simulated, _ = world.simulate(0)
        return float(np.sum((_rates(simulated.utility) - real_rates) ** 2))

    return min(worlds, key=mismatch)


def _rates(utility: Floats) -> Floats:
    """Return the nonzero rate, the sign conflict and the activity asymmetry."""
    conflict, both_move, one_moves = (count.sum() for count in pair_counts(utility))
    nonzero = np.mean(utility[~np.isnan(utility)] != 0)
    return np.array([nonzero, conflict / max(both_move, 1), one_moves / max(one_moves + both_move, 1)])
