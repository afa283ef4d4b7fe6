"""The methods of a validation."""

from collections.abc import Iterator

from ...core.wording import joined
from ...studies.validate.result import Validation
from .paragraph import SIMULATION_STUDIES, Methods, methods_of


def methods(result: Validation) -> Methods:
    """Return the paragraph."""
    return methods_of(_sentences(result), result.provenance, is_simulated=True)


def _sentences(result: Validation) -> Iterator[str]:
    worlds = list(dict.fromkeys(cell.world for cell in result.cells))
    trials = [f"{each:,}" for each in sorted({cell.trials for cell in result.cells})]
    yield (
        f"We validated {joined([each.method for each in result.methods])} on {' or '.join(trials)} simulated data "
        f"sets with known truth from each of these worlds: {'; '.join(worlds)}."
    )
    yield (
        f"Following {SIMULATION_STUDIES.named}, each figure has its Monte Carlo standard error. Bias was judged by a "
        "t test, and coverage and false alarms by binomial tests against an error rate of "
        f"{result.provenance.settings['alpha']:g}. A method's checks shared an error rate of 1% by Bonferroni's rule, "
        "and any failed run failed the method."
    )
