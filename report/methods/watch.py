"""The methods of watching a served plan in its own log."""

from collections.abc import Iterator

from ...core.wording import joined
from ...studies.evaluate.watch.result import Watch
from . import data
from .paragraph import BETTING, E_DETECTORS, PREDICTION_POWERED, Methods, methods_of

_EVIDENCE = {
    "scores": "Its quality was judged on {:,} scored requests.",
    "judge": f"Its quality was judged on {{:,}} trusted labels, with an automatic judge's scores as a control variate "
    f"({PREDICTION_POWERED}).",
    "explored": "Its quality was judged on {:,} requests that a random system answered, each compared with the "
    "plan's answers just before it.",
    "agreement": "There were no labels: on {:,} random requests, its answer was compared with the reference's.",
    "none": "Its quality was not judged.",
}


def methods(result: Watch) -> Methods:
    """Return the paragraph."""
    sentences = [*_of_watch(result), *data.left_out(result.dropped), *data.doubts(result.cautions)]
    return methods_of(sentences, result.provenance, brackets=data.brackets(result.provenance))


def _of_watch(result: Watch) -> Iterator[str]:
    systems = data.named([each.name for each in result.calls], "system")
    yield (
        f"We monitored a fixed routing plan over {systems} on the {result.n:,} requests that it served from "
        f"{result.start[:10]} to {result.end[:10]}, with {result.reference} as the reference."
    )
    yield _EVIDENCE[result.evidence].format(result.comparisons)
    yield f"We checked whether it was able {joined([f'to {check.promise}' for check in result.checks])}."
    yield (
        f"Changes were sought with e-detectors ({E_DETECTORS}), at a chance of a false alarm of at most "
        f"{data.percent(result.provenance.settings['alpha'])} a year. Each requirement was judged on the requests "
        f"since its last change, with a {data.level(result.provenance)} confidence sequence ({BETTING})."
    )
