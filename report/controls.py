"""The positive controls of an audit and of a stability study."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..analyses.inference.monte_carlo import Simulated
from ..analyses.readers.controls import POWER, ReaderControl
from ..analyses.routing.controls import Control, ControlStep
from ..core.wording import number
from .document import Block, Heading, Note, Picture, TextTable
from .figures import GREY, PALETTE, canvas, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CAPTION = "Signals planted in these data, with 95% Monte Carlo bands."
_TRIANGLES = "Triangles mark the strength that the data themselves show."


def _draw_curve(axes: Axes, strengths: Sequence[float], points: Sequence[Simulated], colour: str, name: str) -> None:
    """Draw the points with their 95% band. One point alone makes no band, so it gets a bar."""
    values = np.array([point.value for point in points])
    margins = 1.96 * np.array([point.se for point in points])
    bars = margins if np.isfinite(values).sum() == 1 else np.zeros(len(points))
    axes.errorbar(strengths, values, bars, fmt="o-", ms=3, color=colour, label=name)
    axes.fill_between(strengths, values - margins, values + margins, color=colour, alpha=0.15, lw=0)


def _figure(controls: Mapping[str, Control | ReaderControl], axis: str, power: float) -> Figure:
    figure = canvas(10, 3.6)
    left, right = figure.subplots(1, 2, sharex=True)
    for colour, (name, control) in zip(PALETTE, controls.items(), strict=False):
        strengths = [step.strength for step in control.steps]
        _draw_curve(left, strengths, [step.recovered for step in control.steps], colour, name)
        _draw_curve(right, strengths, [step.captured for step in control.steps], colour, name)
        if isinstance(control, Control) and control.real is not None and np.isfinite(control.real):
            left.plot(control.real, 0.02, "^", color=colour, ms=8, alpha=0.8, clip_on=False)
    left.axhline(power, color=GREY, lw=0.8, ls="--")
    for axes, title in ((left, "How often it is detected"), (right, "Share of the true oracle's gain captured")):
        tidy(axes, title, axis)
        axes.set_xlim(left=0)
        axes.yaxis.set_major_formatter("{x:.0%}")
    left.set_ylim(0, 1.02)
    lowest, _ = right.get_ylim()
    right.set_ylim(np.clip(lowest, -0.5, 0), 1.1)
    left.legend(fontsize=8, frameon=False, loc="best")
    return figure


def _found(threshold: Simulated | None, steps: Sequence[ControlStep]) -> tuple[str, str]:
    """Return, as text, where it is recovered, and what is captured at the first strength tried from there on."""
    if threshold is None:
        step = steps[-1]
        where = f"not by {step.strength:g}"
    else:
        step = next((each for each in steps if each.strength >= threshold.value), steps[-1])
        where = f"{threshold.value:.2g} ± {threshold.se:.1g}"
    if not np.isfinite(step.captured.value):
        return where, "n/a"
    return where, f"{step.captured.value:.0%} ± {100 * step.captured.se:.0f} at {step.strength:g}"


def reward_control_blocks(controls: Sequence[Control], power: float) -> Iterator[Block]:
    """Yield an audit's controls, if any were run."""
    if not controls:
        return
    yield Heading("Would a real pattern have been found?")
    yield Note(
        "To see what this test can find, we added patterns of known size to your features and noise, "
        f"{controls[0].steps[0].recovered.trials} times at each size, and ran it again. A pattern's size is its spread "
        "divided by that of the noise. For cells, that is the cluster-SNR."
    )
    rows = [
        (
            each.pattern,
            *_found(each.threshold, each.steps),
            f"{number(each.real)} (up to {number(each.real_upper)})",
            f"{number(each.real_raw)} ({number(each.noise_alone)})",
        )
        for each in controls
    ]
    found = f"Found {power:.0%} of the time from"
    yield TextTable(
        rows,
        ("Pattern", found, "Oracle's gain captured", "These data", "Uncorrected (noise alone)"),
        name="control",
        caption="The positive control, in which patterns were planted. A strength is the spread of the pattern "
        "divided by that of the noise, and ± is a Monte Carlo standard error.",
    )
    yield Picture(
        lambda: _figure(
            {each.pattern: each for each in controls}, "spread of the signal over that of the noise", power
        ),
        f"{_CAPTION} {_TRIANGLES}",
        name="control",
    )


def reader_control_blocks(controls: Sequence[ReaderControl]) -> Iterator[Block]:
    """Yield a stability study's controls, if any were run."""
    if not controls:
        return
    yield Heading("Would lasting differences have been found?")
    yield Note(
        "To see what these rules can find, we added differences of known size to your data, "
        f"{controls[0].steps[0].recovered.trials} times at each size, and ran them again. We split the readers into "
        "two groups with opposite tastes, and the size is the share of their nonzero utilities that follow the taste."
    )
    rows = [(each.decision, *_found(each.threshold, each.steps)) for each in controls]
    yield TextTable(
        rows,
        ("Decision", f"Found {POWER:.0%} of the time from", "Oracle's gain captured"),
        name="control",
        caption="The positive control, in which opposite tastes were planted. A strength is the share of "
        "nonzero utilities that follow the taste, and ± is a Monte Carlo standard error.",
    )
    axis = "share of nonzero cells that follow the planted taste"
    yield Picture(lambda: _figure({each.decision: each for each in controls}, axis, POWER), _CAPTION, name="control")
