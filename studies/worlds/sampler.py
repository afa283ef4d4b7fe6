"""`snrfloor.sampler`."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import PartitionSpec, auto_axes, use_abstract_mesh

from ...core.errors import InputError
from ...sim.generator import KeyedGenerator, Model, single_precision
from .loading import as_world
from .protocol import World


def sampler(world: Any) -> tuple[Callable[[jax.Array, Any], Any], Any]:
    """Return a pure JAX function `sample(key, parameters)` that draws one data set, and the world's `parameters`.

    `world` is whatever `simulate` takes, unless drawing from it runs your Python code. A list of worlds of one shape
    gives their parameters stacked, for `jax.vmap(sample, (None, 0))`.

    A draw is a named tuple of single-precision arrays, and holds its own truth. Rewards have `delta`, `features` and
    the true `effect`. Systems have `scores` and `costs`, and readers have `utility`.

    Here is the power of a t test at two SNRs, each on 1,000 data sets:

    >>> from snrfloor import RewardWorld
    >>> sample, stacked = sampler([RewardWorld(n=100, snr=snr) for snr in (0.0, 0.6)])
    >>> def rejects(key, parameters):
    ...     delta = sample(key, parameters).delta
    ...     return abs(delta.mean()) > 1.984 * delta.std(ddof=1) / 10
    >>> keys = jax.random.split(jax.random.key(0), 1000)
    >>> power = jax.vmap(lambda parameters: jax.vmap(rejects, (0, None))(keys, parameters).mean())(stacked)
    >>> bool(power[0] < 0.08), bool(power[1] > 0.99)
    (True, True)
    """
    if not isinstance(world, list | tuple):
        return sample, jax.device_put(single_precision(as_world(world).model()))
    if not world:
        raise InputError("The list of worlds is empty. Give at least one.")
    worlds = [as_world(each) for each in world]
    models = [single_precision(each.model()) for each in worlds]
    _check_one_shape(worlds, models)
    return sample, jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *models))


@jax.jit
def sample(key: jax.Array, parameters: Model) -> Any:
    """Return the data set, with its truth, that this key draws from the world with these parameters."""
    if not hasattr(parameters, "draw"):
        raise InputError("sample takes a key, and then the parameters that sampler returned. Pass those.")
    if all(jnp.ndim(leaf) > 0 for leaf in jax.tree.leaves(parameters)):  # one world always has a scalar
        raise InputError("These are the parameters of several worlds. Map over them with jax.vmap(sample, (None, 0)).")
    for leaf in jax.tree.leaves((key, parameters)):
        mesh = jax.typeof(leaf).sharding.mesh
        if mesh.explicit_axes:  # there every lookup in a table would have to name its sharding
            whole = PartitionSpec()  # type: ignore[no-untyped-call]
            with use_abstract_mesh(mesh):
                return auto_axes(_draw, axes=mesh.explicit_axes, out_sharding=whole)(key, parameters)
    return _draw(key, parameters)


def _draw(key: jax.Array, parameters: Model) -> Any:
    return parameters.draw(KeyedGenerator(key))


def _check_one_shape(worlds: Sequence[World], models: Sequence[Model]) -> None:
    for place, (world, model) in enumerate(zip(worlds, models, strict=True)):
        if difference := _difference(worlds[0], models[0], world, model):
            raise InputError(
                f"Worlds 1 and {place + 1} differ in {difference}, so they cannot be stacked: JAX maps only over "
                "arrays of one shape that one piece of code draws. Call sampler once for each."
            )


def _difference(first: World, first_model: Any, other: World, other_model: Any) -> str | None:
    """Return what gives two worlds different arrays or code, if anything does."""
    if type(first_model) is not type(other_model):
        return f"kind ({type(first).__name__} and {type(other).__name__})"
    for name, value in first_model.layout._asdict().items():
        other_value = getattr(other_model.layout, name)
        if value != other_value and first.takes(name):
            settings = (first.settings()[name], other.settings()[name])
            shown = (value, other_value) if settings[0] == settings[1] else settings
            return f"{name} ({shown[0]!r} and {shown[1]!r})"
    outlines = [
        (jax.tree.structure(each), list(map(np.shape, jax.tree.leaves(each)))) for each in (first_model, other_model)
    ]
    return None if outlines[0] == outlines[1] else "the size of the real data that they hold"
