"""Phase diagrams: a method's power over two settings, with its measured 80% contour and the floor that theory gives."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...analyses.effects.floors import floor, routing_floor
from ...analyses.inference.monte_carlo import Simulated, crossing, probit
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...core.errors import InputError
from ..worlds.protocol import World, WorldOfRewards
from ..worlds.readers import POPULATION_QUERIES, ReadersWithTruth
from .method import Method
from .result import WANTED_POWER, Cell, PhaseDiagram
from .targets import interchangeable, no_mean, no_pattern

#: The settings that count a study's examples, which go along the x axis.
_SIZES = ("n", "queries")
_SIGNALS = ("snr", "heterogeneity", "stability", "signed_stability", "ordinal_stability", "activity_stability")
_POINTS_ON_FLOOR = 40

Grid = Mapping[str, Sequence[Any]]
_Curve = list[tuple[float, float]]


class Measured(NamedTuple):
    """A cell of a grid, and its world."""

    cell: Cell
    world: World


def diagrams(method: Method, grid: Grid, measured: Sequence[Measured], alpha: float) -> Iterator[PhaseDiagram]:
    """Yield a diagram for each value of the other settings, if the grid varies two numbers and the method tests."""
    if (axes := _axes(grid)) is None:
        return
    x, y = axes
    x_values, y_values = sorted(grid[x]), sorted(grid[y])
    panels: dict[str, dict[tuple[float, float], Measured]] = defaultdict(dict)
    for each in measured:
        others = [float(value) if _is_number(value) else value for value in _others(each.cell, axes).values()]
        panels[repr(others)][each.cell.settings[x], each.cell.settings[y]] = each
    for panel in panels.values():
        if len(panel) < len(x_values) * len(y_values):
            continue
        rates = [[_rejections(panel[across, up].cell) for across in x_values] for up in y_values]
        if not any(map(any, rates)):
            continue
        largest = [panel[x_values[-1], up] for up in y_values]
        worlds = {each.cell.settings[y]: each.world for each in largest if each.cell.power}
        yield PhaseDiagram(
            method=largest[0].cell.method,
            x=x,
            y=y,
            others=_others(largest[0].cell, axes),
            x_values=tuple(x_values),
            y_values=tuple(y_values),
            rates=tuple(map(tuple, rates)),
            contour=tuple(_contour(y_values, column) for column in zip(*rates, strict=True)),
            floor=tuple(_floor(method, y, x_values, worlds, alpha)) if x in _SIZES and worlds else (),
        )


def _axes(grid: Grid) -> tuple[str, str] | None:
    """Return the x and the y among the settings that take several numbers: a size and a signal, if there are such."""
    numeric = [name for name, values in grid.items() if len(values) > 1 and all(map(_is_number, values))]
    if len(numeric) < 2:
        return None
    numeric.sort(key=lambda name: -len(grid[name]))
    y = min(numeric, key=lambda name: (name in _SIZES, name not in _SIGNALS))
    return min((name for name in numeric if name != y), key=lambda name: name not in _SIZES), y


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _others(cell: Cell, axes: Sequence[str]) -> dict[str, Any]:
    return {name: value for name, value in cell.settings.items() if name not in axes}


def _rejections(cell: Cell) -> Simulated | None:
    return cell.power or cell.false_alarms


def _contour(y_values: Sequence[float], rates: Sequence[Simulated | None]) -> float | None:
    """Return the y at which a column's power passes the wanted one, between the two cells on either side of it."""
    points = [(y, float(probit(rate.value))) for y, rate in zip(y_values, rates, strict=True) if rate is not None]
    if len(points) < 2:
        return None
    if points[0][1] > points[-1][1]:
        points.reverse()
    places, heights = zip(*points, strict=True)
    found = crossing(places, heights, float(probit(WANTED_POWER)))
    return None if found == places[0] else found


def _floor(method: Method, y: str, sizes: Sequence[float], worlds: Mapping[float, World], alpha: float) -> _Curve:
    """Return the floor of the question that the method asks, if `y` is that question's signal.

    `worlds` are those with a signal, by their y. Every floor is for independent examples.
    """
    world = worlds[max(worlds)]
    along = np.geomspace(max(sizes[0], 1), sizes[-1], _POINTS_ON_FLOOR).tolist()
    if y == "snr" and method.null is not no_pattern:
        return [(n, floor(n, alpha, WANTED_POWER)) for n in along]
    if y == "heterogeneity" and method.null is not no_mean and isinstance(world, WorldOfRewards):
        try:
            directions = world.signal_profile(0.5, alpha, 0).directions
        except InputError:  # a user's world that shows no features
            return []
        at_one = routing_floor(1, directions, alpha, WANTED_POWER)
        return [(n, at_one / math.sqrt(n)) for n in along]
    if y.endswith("stability") and method.null is interchangeable and method.target in GEOMETRIES:
        needed = [(_queries_needed(each, method.target, alpha), at) for at, each in worlds.items()]
        return [(queries, at) for queries, at in needed if math.isfinite(queries)]
    return []


@lru_cache(maxsize=64)
def _queries_needed(world: World, geometry: str, alpha: float) -> float:
    """Return the queries at which a chi-square test finds that some pairs of readers are further apart than others.

    This is the routing floor, with a contrast for each pair but one. The signal, N h^2 in its terms, is the queries
    times the squared Mahalanobis length of the pairs' expected distances, which is measured on many fresh queries.
    """
    if not isinstance(world, ReadersWithTruth):
        return math.inf
    amount, weight = np.array(query_terms(world.fresh_utility(POPULATION_QUERIES, "population"), geometry), float)
    is_defined = weight.any(axis=0)
    amount, weight = amount[:, is_defined], weight[:, is_defined]
    if amount.shape[1] < 2:
        return math.inf
    distances = amount.sum(axis=0) / weight.sum(axis=0)
    influence = (amount - distances * weight) / weight.mean(axis=0)
    contrasts = distances[1:] - distances[0]
    covariance = np.atleast_2d(np.cov(influence[:, 1:] - influence[:, :1], rowvar=False))
    luck = len(contrasts) / POPULATION_QUERIES
    signal = contrasts @ np.linalg.pinv(covariance) @ contrasts - luck
    return routing_floor(1, len(contrasts), alpha, WANTED_POWER) ** 2 / signal if signal > luck else math.inf
