"""Tensors of a reader world for plans, which need thousands: the same model, on NumPy's random numbers.

On a CPU those come five times sooner than JAX's. They are not keyed by the call, so nothing can be asked twice.
"""

from dataclasses import dataclass

import jax
import numpy as np

from ...core.arrays import Bools, Floats
from ...core.readers import UtilityTensor
from ...core.seeds import stream
from .draw import Panel, stratum_shifts, tuned_knobs
from .kernel import latent_of, scores_of, shape_of_normals
from .world import ReaderWorld


@dataclass(frozen=True, eq=False, kw_only=True)
class _QuickPanel(Panel):
    rng: np.random.Generator

    def _respond(self, per_block: Bools, run: int) -> list[Floats]:
        shape = (3, self.world.readers, *per_block.shape[1:3])
        return [
            scores_of(self.rng.random(shape, np.float32), block, block_sets, self.knobs, self.world.scores)
            for block, block_sets in zip(self.blocks, per_block, strict=True)
        ]


def quick_tensor(world: ReaderWorld, seed: int, use: str) -> UtilityTensor:
    """Return a tensor that is distributed as a drawn panel's is. `use` names the replicate."""
    knobs = jax.device_put(tuned_knobs(world))
    rng = stream(seed, use)
    shape = shape_of_normals(knobs)
    blocks = tuple(latent_of(rng.standard_normal(shape, np.float32), shift, knobs) for shift in stratum_shifts(world))
    return _QuickPanel(world=world, knobs=knobs, blocks=blocks, use=use, seed=seed, rng=rng).tensor()
