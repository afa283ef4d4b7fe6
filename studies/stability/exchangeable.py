"""What simulated readers with no lasting differences gain from their own sets, as a reference for transfer scores."""

from dataclasses import replace
from itertools import product

import numpy as np

from ...analyses.readers.transfer import own_set_advantage
from ...core.arrays import Floats
from ...core.readers import UtilityTensor, pair_counts
from ...sim.readers.kernel import BLOCK
from ...sim.readers.parameters import MOST_DOCUMENTS
from ..worlds.readers import ReaderWorld
from .cautions import is_binary

# The worlds of interchangeable readers that are searched for the one most like the data.
_ACTIVITIES = (0.1, 0.2, 0.35, 0.6, 1.0)
_OVERLAPS = (0.0, 0.4, 0.7, 0.9, 1.0)
_LEANS = (0.0, 0.7, 1.5, 3.0)
_NOISE_PER_ACTIVITY = 0.05
_MOST_SIMULATED_READERS = 20
_SEARCH_QUERIES = 2 * BLOCK
_REFERENCE_QUERIES = 2000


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
