"""The worlds that a sweep runs a method on."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any, NamedTuple

from ...adapters.configs import build
from ...core.errors import InputError
from ...core.records import plain
from ...sim.rewards.tuning import tune
from ...sim.rewards.world import RewardWorld
from .method import Method, World


class GridPoint(NamedTuple):
    """A world, with its label and the settings in which it differs from the sweep's other worlds."""

    label: str
    varied: dict[str, Any]
    world: World


def grid_points(
    method: Method,
    given: Sequence[World],
    *,
    overrides: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    lone_label: str,
) -> list[GridPoint]:
    """Return each of the `given` worlds at each point of the grid, with the `overrides` laid over it.

    With no world given, a method runs on its own. Overrides and a grid then apply to two of them: the first, which
    has nothing to find, and the last, which has a signal. `lone_label` names a world in which nothing is varied.
    """
    if not (given or overrides or grid):
        return [GridPoint(label, {}, world) for label, world in method.worlds.items()]
    if not all(isinstance(world, method.kind) for world in given):
        raise InputError(f"This method needs a {method.kind.__name__}. Give one, or set the target to suit yours.")
    if not given:
        own = list(method.worlds.values())
        given = [own[0], own[-1]]
    bases = [asdict(world) | dict(overrides) for world in given]
    differing = [name for name, value in bases[0].items() if any(base[name] != value for base in bases)]

    points: dict[World, GridPoint] = {}  # a grid can make two bases the same world
    for base, values in product(bases, product(*grid.values())):
        varied = {name: base[name] for name in differing if name not in grid} | dict(zip(grid, values, strict=True))
        world = build(method.kind, plain(base | varied))
        if isinstance(world, RewardWorld):
            tune(world)  # an impossible world is refused before any work
        label = ", ".join(f"{name} = {value}" for name, value in varied.items() if value is not None)
        points[world] = GridPoint(label or lone_label, varied, world)
    return list(points.values())
