"""The methods of a validation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.wording import joined
from ...studies.validate.result import WANTED_POWER, SimulatedWorld, Validation
from ..validate import sizes_in_words
from ..validate_phases import setting_in_words
from .paragraph import HOLM, SIMULATION_STUDIES, YUAN, Methods, methods_of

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
    settings = result.provenance.settings
    trials = [f"{each:,}" for each in sorted({cell.trials for cell in result.cells})]
    worlds = "one world" if len(result.worlds) == 1 else f"each of {len(result.worlds):,} worlds"
    yield (
        f"We {'compared' if result.comparisons else 'validated'} {joined([each.method for each in result.methods])} on "
        f"{joined(trials, 'or')} simulated data sets with known truth from {worlds}."
    )
    if sizes := sizes_in_words(result):
        yield f"Each data set had {sizes}."
    yield from _worlds(result.worlds)
    for source in result.provenance.inputs:
        yield f"The features and the noise came from the {source.rows:,} rows of {source.name}."
    if any(cell.true_gain for cell in result.cells):
        yield f"A policy could call on {100 * settings['budget']:g}% of the examples. Its regret is against the best."
    if any(cell.missed for cell in result.cells):
        yield (
            f"A router missed its promise if it truly kept under {100 * settings['keep']:g}% of the best system's "
            "score. Its regret is the largest share of that system's cost that could be saved at that score, less the "
            "share that it saved."
        )
    yield (
        f"Following {SIMULATION_STUDIES.named}, each figure has its Monte Carlo standard error. Bias was judged by a "
        f"t test, and error rates by binomial tests against {settings['alpha']:g}. A method's checks shared an error "
        "rate of 1% by Bonferroni's rule, and any failed run failed the method."
    )
    if result.comparisons:
        yield (
            "Methods saw the same data sets, so their differences are paired. Rates were compared by McNemar's exact "
            "test, and other figures by a paired t test that allows for skew. The chance of any false difference among "
            f"the {len(result.comparisons):,} was held to {settings['alpha']:g} by the rule of {HOLM.named}."
        )
    if result.diagrams:
        yield (
            f"The contour of {WANTED_POWER:.0%} power was interpolated on the probit scale, after an isotonic fit to "
            "each column of the grid."
        )
        yield from dict.fromkeys(_FLOORS.get(each.y, _READERS_FLOOR) for each in result.diagrams if each.floor)


def _worlds(worlds: Sequence[SimulatedWorld]) -> Iterator[str]:
    """Yield the settings that vary, and those that all the worlds share."""
    values: dict[str, list[Any]] = {}
    for world in worlds:
        for name, value in world.settings.items():
            if value not in values.setdefault(name, []):
                values[name].append(value)
    is_shared = {
        name: len(own) == 1 and all(name in world.settings for world in worlds) for name, own in values.items()
    }
    varied = [
        f"{setting_in_words(name)} ({joined([_written(each) for each in own], 'or')})"
        for name, own in values.items()
        if not is_shared[name] and any(map(_is_set, own))
    ]
    if varied:
        yield f"The worlds varied in {joined(varied)}."
    shared = [
        f"{setting_in_words(name)} {_written(own[0])}"
        for name, own in values.items()
        if is_shared[name] and _is_set(own[0]) and name not in ("n", "queries", "real")
    ]
    if shared:
        yield f"The {'other ' * bool(varied)}settings were {joined(shared)}."


def _is_set(value: Any) -> bool:
    return value is not None and value is not False and value != []


def _written(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "the default"}[value]
    if isinstance(value, Mapping):
        return ", ".join(f"{setting_in_words(name)} {_written(each)}" for name, each in value.items())
    if isinstance(value, list):
        return f"({'; '.join(map(_written, value))})"
    return f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else str(value)
