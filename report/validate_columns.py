"""The figures that a validation reports, and how each is written."""

from collections.abc import Sequence

import numpy as np

from ..analyses.inference.monte_carlo import Simulated
from ..core.wording import number
from ..studies.validate.result import Cell

#: Each figure's heading.
COLUMNS = {
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage %",
    "false_alarms": "False alarms %",
    "power": "Power %",
    "sign_errors": "Sign errors %",
    "true_gain": "True gain",
    "regret": "Regret",
    "failures": "Failed %",
}
#: The figures that are shares of the trials.
RATES = ("coverage", "false_alarms", "power", "sign_errors", "failures")
#: The figures that only policies have, which get a table of their own.
GAINS = ("true_gain", "regret")


def figure_text(name: str, figure: Simulated | None) -> str:
    """Return the figure called `name` with its error, rounded to that error's first digit, or "" if there is none."""
    if figure is None:
        return ""
    if name in RATES:
        return figure.percent().replace("%", "").replace(" ", "")
    if figure.se == 0:
        return number(figure.value)
    places = int(np.clip(-np.floor(np.log10(figure.se)), 0, 12))
    value = round(figure.value, places) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{value:.{places}f}±{figure.se:.{places}f}"


def any_has(cells: Sequence[Cell], name: str) -> bool:
    """Return whether any of the cells has the figure called `name`."""
    return any(getattr(cell, name) is not None for cell in cells)
