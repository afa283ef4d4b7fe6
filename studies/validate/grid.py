"""The worlds that a sweep runs a method on."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from ...core.errors import InputError
from ..worlds import World, changed, described, settings_of
from .method import Method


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
    if not all(method.runs_on(world) for world in given):
        raise InputError(f"This method needs a {method.kind.__name__}. Give one, or set the target to suit yours.")
    if not given:
        own = list(method.worlds.values())
        given = [own[0], own[-1]]
    bases = [settings_of(world) | dict(overrides) for world in given]
    names = dict.fromkeys(name for base in bases for name in base)
    differing = [name for name in names if any(base.get(name) != bases[0].get(name) for base in bases)]

    points: dict[World, GridPoint] = {}  # a grid can make two bases the same world
    for (start, base), values in product(zip(given, bases, strict=True), product(*grid.values())):
        on_grid = dict(zip(grid, values, strict=True))
        world = changed(start, {**overrides, **on_grid})
        of_base = {name: base.get(name) for name in differing if name not in grid}
        varied = {name: described(value) for name, value in (of_base | on_grid).items()}
        label = ", ".join(f"{name} = {value}" for name, value in varied.items() if value is not None)
        points[world] = GridPoint(label or lone_label, varied, world)
    return list(points.values())
