"""Naming the points of a figure, so that the names cover neither each other, nor another point, nor a curve."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Bbox

#: The directions from its point in which a name may stand, from the most to the least wanted.
_DIRECTIONS = ((1, -1), (-1, 1), (1, 0), (-1, 0), (1, 1), (-1, -1), (0, 1), (0, -1))
#: How far away it may stand, in points. Beyond the nearest, a line joins them.
_DISTANCES = (7, 18, 30, 44, 60)
#: A name's clearance, in points, from the other names and from the marks that are not its own.
_CLEAR_OF_NAMES = 2
_CLEAR_OF_MARKS = 8
#: The clearance of its line from those marks.
_CLEAR_OF_LEADERS = 3
#: What each fault of a spot counts for, beside one for each point of distance.
_COVERING = 1000
_CROSSING = 100
_ON_A_CURVE = 25
_STEPS_ALONG_A_LINE = 30


@dataclass(frozen=True)
class Label:
    """The `text` for the point at `place`, in the units of the axes."""

    text: str
    place: tuple[float, float]
    colour: str = "black"


@dataclass(frozen=True)
class _Spot:
    """Where a name could stand, in pixels: its `box`, and the dots (steps, 2) of the line from its point to it."""

    distance: int
    direction: tuple[int, int]
    box: Bbox
    leader: Floats


def name_points(axes: Axes, labels: Sequence[Label], unnamed: Sequence[tuple[float, float]] = ()) -> None:
    """Write each label where it covers least. Earlier labels choose first. Call this once the figure is complete.

    `unnamed` holds the places of other marks, which the names keep clear of too.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.draw_without_rendering()
    pixels = figure.dpi / 72
    marks = axes.transData.transform([*(label.place for label in labels), *unnamed])
    curves = np.concatenate([_dots(line.get_transform().transform(line.get_xydata())) for line in axes.lines])
    names: list[Bbox] = []
    leaders = np.empty((0, 2))

    def faults(spot: _Spot, other_marks: Floats) -> int:
        box = spot.box
        is_outside = not all(axes.bbox.contains(*corner) for corner in box.get_points())
        covers_mark = box.padded(_CLEAR_OF_MARKS * pixels).count_contains(other_marks)
        total = spot.distance
        if is_outside or covers_mark or any(box.overlaps(other) for other in names):
            total += _COVERING
        if box.count_contains(leaders) or any(other.count_contains(spot.leader) for other in names):
            total += _CROSSING
        gaps = np.linalg.norm(other_marks - spot.leader[len(spot.leader) // 4 :, None], axis=-1)
        if spot.distance > _DISTANCES[0] and (gaps < _CLEAR_OF_LEADERS * pixels).any():
            total += _CROSSING
        if box.count_contains(curves):
            total += _ON_A_CURVE
        return total

    for label, mark in zip(labels, marks, strict=False):
        name = axes.annotate(label.text, label.place, (0, 0), textcoords="offset points", fontsize=8.5)
        name.set(color=label.colour, in_layout=False)
        others = marks[np.linalg.norm(marks - mark, axis=1) > pixels]
        spots = _spots(mark, np.array(name.get_window_extent().size), pixels)
        best = spots[int(np.argmin([faults(spot, others) for spot in spots]))]
        across, upright = best.direction
        name.xyann = tuple((best.leader[-1] - mark) / pixels)
        name.set(ha=("right", "center", "left")[across + 1], va=("top", "center", "bottom")[upright + 1])
        name.set_bbox({"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5})
        names.append(best.box.padded(_CLEAR_OF_NAMES * pixels))
        if best.distance > _DISTANCES[0]:
            line = {"arrowstyle": "-", "lw": 0.5, "color": label.colour, "shrinkA": 0, "shrinkB": 3}
            axes.annotate("", label.place, name.xyann, textcoords="offset points", arrowprops=line, in_layout=False)
            leaders = np.concatenate([leaders, best.leader])


def _spots(mark: Floats, size: Floats, pixels: float) -> list[_Spot]:
    """Return the spots around a `mark` (2,) for a name of this `size` (2,), given the `pixels` per point."""
    from matplotlib.transforms import Bbox

    spots = []
    for distance in _DISTANCES:
        for direction in _DIRECTIONS:
            anchor = mark + np.array(direction) * distance * pixels / math.hypot(*direction)
            corner = anchor + size * (np.array(direction) - 1) / 2
            leader = np.linspace(mark, anchor, _STEPS_ALONG_A_LINE)
            spots.append(_Spot(distance, direction, Bbox([corner, corner + size]), leader))
    return spots


def _dots(vertices: Floats) -> Floats:
    """Return dots (many, 2) along the line through the `vertices` (k, 2)."""
    return np.linspace(vertices[:-1], vertices[1:], _STEPS_ALONG_A_LINE).reshape(-1, 2)
