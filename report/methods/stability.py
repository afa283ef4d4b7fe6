"""The methods of a study of readers' utilities, or of their preference lists."""

from collections.abc import Iterator

from ...core.wording import joined
from ...studies.stability.result import ListStabilityResult, StabilityResult
from ...studies.stability.verdict import SMALL_GAIN
from . import data
from .paragraph import RANK_BIASED_OVERLAP, SEQUENTIAL_FOLDS, ZHOU, Methods, methods_of

OPERATORS = {
    "loo": "the fall in a reader's score when that document is removed from the full context",
    "single": "the rise in a reader's score over answering with no context when it is given that document alone",
}
_GEOMETRIES = {
    "activity": "which documents move them (activity)",
    "ordinal": "how they rank the documents (ordinal)",
    "signed": "whether a document that moves both helps or harms (signed)",
}


def methods(result: StabilityResult | ListStabilityResult) -> Methods:
    """Return the paragraph."""
    own = _of_lists(result) if isinstance(result, ListStabilityResult) else [*_of_data(result), *analysis(result)]
    provenance = result.provenance
    return methods_of([*own, *data.doubts(result.cautions)], provenance, brackets=data.brackets(provenance))


def _panel(result: StabilityResult | ListStabilityResult) -> str:
    reader = "simulated reader" if result.provenance.is_simulated else "reader"
    return f"{data.named(result.reader_names, reader)} on {data.counted(result.queries, 'query', 'queries')}"


def _of_data(result: StabilityResult) -> Iterator[str]:
    most = "up to " if result.missing_share else ""
    yield (
        f"We measured the utility of {most}{data.counted(result.documents, 'document')} per query for {_panel(result)}."
    )
    if result.operator in OPERATORS:
        yield f"A document's utility is {OPERATORS[result.operator]}."
    if result.provenance.settings.get("lower_is_better"):
        yield "The scores are losses, and their signs were changed so that a positive utility helps."
    if result.missing_share:
        yield f"Of all combinations of reader, query and document, {result.missing_share:.1%} had no value."
    yield from data.left_out(result.dropped)


def analysis(result: StabilityResult) -> Iterator[str]:
    """Yield the sentences on what was done with the utilities."""
    provenance = result.provenance
    settings = provenance.settings
    decisions = {"ranking": "ranking documents", "inclusion": "deciding which documents to include"}
    if judged := [decisions[name] for name, gains in result.decisions.items() if gains]:
        known = "the document's position, any evidence type and stratum"
        if settings.get("features") or settings.get("text"):
            known += f", and {data.features(provenance)}"
        yield (
            f"For {' and for '.join(judged)}, we compared a rule for each reader with one rule for all, on sequential "
            f"folds of the queries ({SEQUENTIAL_FOLDS})."
        )
        yield (
            f"One pair of rules predicted utility from {known}; a second also saw the other readers' utilities on the "
            f"same query, and the {data.level(provenance)} intervals were Bonferroni-corrected for the two."
        )
        yield (
            "We called a reader-specific rule supported if an interval for its gain lay above zero, and not supported "
            f"only if its gain was shown to be below {SMALL_GAIN:.0%} of what knowing every utility would gain."
        )
    if result.geometries:
        ways = joined([_GEOMETRIES.get(name, name) for name in result.geometries])
        yield f"Following {ZHOU.named}, we measured distances between readers by {ways}."
        yield from _reliability(result)
    if result.protocol == "paper":
        yield f"Descriptive intervals and null models followed the protocol of {ZHOU.named}."
    if result.retest is not None:
        yield "Calls were repeated: the rules used the mean of the runs, and the distances the first run."
    if result.transfer is not None:
        yield "We also measured the regret of giving one reader the documents that were chosen for another."
    if result.comparison is not None:
        yield f"A second arm was compared with the first on the same splits of {result.comparison.queries:,} queries."
    if result.controls:
        yield (
            "As a positive control, we planted opposite tastes of known strength in two halves of the readers, "
            f"{result.controls[0].steps[0].recovered.trials} times at each strength, and repeated the "
            "comparison of rules."
        )


def _reliability(result: StabilityResult | ListStabilityResult) -> Iterator[str]:
    over = "Distances were pooled over" if result.aggregate == "pooled" else "Distances were medians over"
    yield (
        f"{over} queries. Their split-half reliability is Spearman's correlation, across pairs of readers, between "
        f"two halves of the queries, and we report its median over {result.provenance.settings['n_splits']:,} random "
        "splits. The range over splits describes this one data set, and is not a confidence interval."
    )
    yield "We tested whether readers are interchangeable by permuting their labels within queries."


def _of_lists(result: ListStabilityResult) -> Iterator[str]:
    yield f"We compared the ranked lists of documents that were chosen by {_panel(result)}."
    yield (
        f"Following {ZHOU.named}, we measured distances between readers by the Jaccard index and by rank-biased "
        f"overlap with a persistence of 0.9 ({RANK_BIASED_OVERLAP})."
    )
    yield from _reliability(result)
    yield "As controls, we redrew each list's documents, shuffled its order, and kept only lists of equal length."
