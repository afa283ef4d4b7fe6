"""The methods of a validation."""

from collections.abc import Iterator
from pathlib import Path

from ...core.wording import joined
from ...studies.validate.result import RATES, WANTED_POWER, Validation
from ...studies.validate.verdict import FALSE_FAILURE
from ..validate import sizes_in_words
from .paragraph import HOLM, SIMULATION_STUDIES, YUAN, Methods, methods_of
from .worlds import worlds_in_prose

_RATES = {"level": "false alarms", "coverage": "intervals that miss the truth", "missed": "missed promises"}
#: How the floor of each signal is found. Any other signal is a stability of readers.
_FLOORS = {
    "snr": f"The floor of the SNR is that of a two-sided z test ({YUAN}).",
    "heterogeneity": "The floor of the heterogeneity is that of a chi-square test in all its possible directions.",
}
_READERS_FLOOR = (
    "The floor of the stability is that of a chi-square test that all pairs of readers are equally far apart, with the "
    "distances' means and covariance measured on fresh queries."
)


def methods(result: Validation) -> Methods:
    """Return the paragraph."""
    return methods_of(_sentences(result), result.provenance, is_simulated=True)


def _sentences(result: Validation) -> Iterator[str]:
    trials = [f"{each:,}" for each in sorted({cell.trials for cell in result.cells})]
    worlds = "one world" if len(result.worlds) == 1 else f"each of {len(result.worlds):,} worlds"
    names = [each.method for each in result.methods]
    yield (
        f"We {'compared' if result.comparisons else 'validated'} the method{'s' * (len(names) > 1)} {joined(names)} on "
        f"{joined(trials, 'or')} simulated data sets with known truth from {worlds}."
    )
    if sizes := sizes_in_words(result):
        yield f"Each data set had {sizes}."
    for source in result.provenance.inputs:
        yield f"The worlds were built from the {source.rows:,} rows of {Path(source.name).name}."
    yield from worlds_in_prose(result.worlds)
    yield from _aims(result)
    yield f"Following {SIMULATION_STUDIES.named}, we give each figure with its Monte Carlo standard error."
    yield from _checks(result)
    yield from _comparison(result)
    if result.diagrams:
        yield (
            f"The contour of {WANTED_POWER:.0%} power was interpolated on the probit scale, after an isotonic fit to "
            "each column of the grid."
        )
        yield from dict.fromkeys(_FLOORS.get(each.y, _READERS_FLOOR) for each in result.diagrams if each.floor)


def _aims(result: Validation) -> Iterator[str]:
    """Yield what the methods estimated and tested, and how policies and routers were valued."""
    settings = result.provenance.settings
    level = f"{100 * settings['alpha']:g}%"
    for part, template in (
        ("estimand", "The target of estimation{of} was {aim}."),
        ("null", f"The null hypothesis{{of}}, tested at the {level} level, was that {{aim}}."),
    ):
        for aim in dict.fromkeys(filter(None, (getattr(each, part) for each in result.methods))):
            whose = [each.method for each in result.methods if getattr(each, part) == aim]
            yield template.format(of=f" for {joined(whose)}" if len(whose) < len(result.methods) else "", aim=aim)
    if any(cell.true_gain for cell in result.cells):
        yield (
            f"A policy could make the costly call on up to {100 * settings['budget']:g}% of the examples. Its true "
            "gain is its expected reward less that of as many random calls, and its regret is the gain of an oracle "
            "that knows each example's expected effect, less its own."
        )
    if any(cell.missed for cell in result.cells):
        yield (
            f"A router missed its promise if it truly kept under {100 * settings['keep']:g}% of the best system's "
            "score. Its regret is the largest share of that system's cost that could be saved at that score, less the "
            "share that it saved."
        )


def _checks(result: Validation) -> Iterator[str]:
    """Yield the checks that were made, and no others."""
    alpha = result.provenance.settings["alpha"]
    routers = {cell.method for cell in result.cells if cell.missed}
    checked = {"missed" if each.method in routers else name for each in result.methods for name in each.checked}
    if "unbiased" in checked:
        yield "Bias was judged by a t test."
    if rates := [words for name, words in _RATES.items() if name in checked]:
        yield f"We tested whether {joined(rates, 'or')} were more frequent than {100 * alpha:g}%, by the binomial test."
    if checked:
        yield f"Each method's checks shared an error rate of {FALSE_FAILURE:.0%}, by Bonferroni's rule."
    if any(cell.first_failure for cell in result.cells):
        yield "Runs that failed were counted against their method, and left out of its other figures."


def _comparison(result: Validation) -> Iterator[str]:
    if not result.comparisons:
        return
    yield "The methods saw the same data sets, so their differences are paired."
    tests = {
        "McNemar's exact test for rates" if each.figure in RATES else "a skew-corrected paired t test for means"
        for each in result.comparisons
    }
    yield f"We used {joined(sorted(tests))}."
    if len(result.comparisons) > 1:
        yield (
            f"The chance of any false finding among the {len(result.comparisons):,} differences was held to "
            f"{100 * result.provenance.settings['alpha']:g}% by the rule of {HOLM.named}."
        )
