"""Sentences on the data behind a result, which every paragraph shares."""

from collections.abc import Iterator, Mapping, Sequence

from ...core.cautions import Caution
from ...core.designs import Design, JudgedDesign, LoggedDesign, PartialDesign
from ...core.records import Provenance
from ...core.wording import joined
from .paragraph import DOUBLY_ROBUST, FLAT_BOUNDARY, PREDICTION_POWERED

#: A longer list of names is given by its length alone.
_MOST_NAMED = 12
#: What each metric gives an answer.
METRICS = {
    "match": "exact match with the reference answer",
    "stated": "whether the answer that it stated matched the reference answer",
    "contains": "whether it contained the reference answer",
    "f1": "its token F1 against the reference answer",
    "choice": "whether it chose the right option",
    "number": "whether its final value equalled the reference answer",
}


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return the number with its noun, such as "1 reader" or "1,200 queries"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def named(names: Sequence[str], noun: str) -> str:
    """Return how many there are, with their names in brackets if they are few."""
    return counted(len(names), noun) + (f" ({joined(names)})" if 0 < len(names) <= _MOST_NAMED else "")


def percent(share: float) -> str:
    """Return a setting, such as an error rate, as a percentage."""
    return f"{100 * share:.10g}%"


def level(provenance: Provenance) -> str:
    """Return the confidence level, such as "95%"."""
    return percent(1 - provenance.settings["alpha"])


def brackets(provenance: Provenance) -> str:
    """Return the sentence that explains a table's brackets."""
    return f"Brackets are {level(provenance)} confidence intervals."


def sample(n: int, groups: int | None, provenance: Provenance, design: Design | None) -> str:
    """Return the examples as a noun phrase, such as "500 simulated examples in 40 groups"."""
    unit = "logged request" if isinstance(design, LoggedDesign) else "example"
    examples = counted(n, f"simulated {unit}" if provenance.is_simulated else unit)
    return f"{examples} in {counted(groups, 'group')}" if groups else examples


def scoring(provenance: Provenance) -> Iterator[str]:
    """Yield what the options say of how a score was made."""
    settings = provenance.settings
    if settings.get("reference"):
        metric = settings.get("metric") or "match"
        yield f"Each answer was scored by {METRICS.get(metric, f'the metric {metric}')}."
    if name := settings.get("agree_with"):
        yield f"There were no labels: each reply was scored by its agreement with the reply of {name}."
    if settings.get("repeat"):
        yield "Repeated runs of the same call were averaged."
    if settings.get("lower_is_better"):
        yield "The scores are losses, so a gain is a fall in the loss."


def left_out(dropped: Mapping[str, int]) -> Iterator[str]:
    """Yield the count of rows that took no part."""
    if counts := [f"{number:,} ({reason})" for reason, number in dropped.items() if number]:
        yield f"The rows left out of the analysis numbered {joined(counts)}."


def estimation(design: Design | None, provenance: Provenance) -> Iterator[str]:
    """Yield how scores were estimated if they were."""
    if isinstance(design, LoggedDesign):
        chances = "the logged probability of each assignment"
        if not provenance.settings.get("propensity"):
            chances = "probabilities of assignment that were taken to be the same for every request"
        yield (
            "Each request was served by one system only, so we estimated every system's score on it by cross-fitted "
            f"doubly robust scores ({DOUBLY_ROBUST}), with {chances}."
        )
    elif isinstance(design, PartialDesign):
        yield (
            "Some systems were scored on only part of the examples, which was taken to be a random sample. We "
            f"estimated their other scores by cross-fitted doubly robust scores ({DOUBLY_ROBUST})."
        )
    elif isinstance(design, JudgedDesign):
        yield (
            f"Scores came from an automatic judge, and were corrected by prediction-powered inference "
            f"({PREDICTION_POWERED}) with trusted labels on {design.labels:,} of the examples, which were taken to be "
            "a random sample."
        )
    if design is not None and not design.is_sound:
        yield "These data did not meet the conditions of that estimator, so its estimates support no firm conclusion."


def features(provenance: Provenance) -> str:
    """Return what a learned rule could read, as words that follow "from"."""
    settings = provenance.settings
    texts = list(settings.get("text") or ())
    columns = [*(settings.get("features") or ()), *(settings.get("categorical") or ())]
    others = [name for name in dict.fromkeys(columns) if name not in texts]
    parts = []
    if others:
        is_pattern = any("*" in name for name in others)
        parts.append(f"the features matching {joined(others)}" if is_pattern else named(others, "feature"))
    if texts:
        embedded = f", with sentence embeddings from {settings['embed']}" if settings.get("embed") else ""
        parts.append(f"the text of {joined(texts)}{embedded}")
    return " and ".join(parts) or "the examples' features"


def looks(provenance: Provenance, unit: str = "examples") -> Iterator[str]:
    """Yield the allowance for repeated looks, if one was made."""
    if up_to := provenance.settings.get("up_to"):
        yield (
            f"The data could be examined repeatedly as they arrived, up to a stated maximum of {up_to:,} {unit}, so "
            f"intervals and tests used a flat boundary on the running sum ({FLAT_BOUNDARY}), which holds at every look."
        )


def doubts(cautions: Sequence[Caution]) -> Iterator[str]:
    """Yield the admission that checks of the data raised doubts, if any could reverse the conclusion."""
    if codes := list(dict.fromkeys(each.code.replace("_", " ") for each in cautions if each.could_reverse)):
        yield f"Automatic checks of the data raised doubts that could reverse the conclusion ({joined(codes)})."
