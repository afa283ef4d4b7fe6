"""The part of a stability study that sets distances between readers against transfer scores."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...analyses.readers.splits import distances
from ...analyses.readers.terms import GEOMETRIES, query_terms, square
from ...analyses.readers.transfer import Transfer, probe_distances, set_contents, transfer
from ...core.arrays import Floats
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.readers import ProbeScores, TransferScores, UtilityTensor
from .splitting import LEAST_READERS, Splitting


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
    from .exchangeable import exchangeable_advantage  # it loads the simulator, and so JAX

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
