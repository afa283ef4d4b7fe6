"""The methods of the ledger of claims."""

from collections import Counter
from collections.abc import Iterator

from ...core.wording import joined
from ...studies.reproduce import statuses
from ...studies.reproduce.result import Reproduction
from . import data
from .paragraph import YUAN, ZHOU, Methods, methods_of

_EVIDENCE = {
    statuses.ARITHMETIC: "by arithmetic on the published figures or a count of a dataset",
    statuses.SIMULATION: "on simulated data",
    statuses.NO_MODEL: "on real data with no language model",
    statuses.SMALL_MODELS: "on real data with small language models",
    statuses.YOURS: "on real data in further runs of our own",
}


def methods(result: Reproduction) -> Methods:
    """Return the paragraph."""
    return methods_of([*_sentences(result), *data.doubts(result.cautions)], result.provenance)


def _sentences(result: Reproduction) -> Iterator[str]:
    cited = {row.paper.removeprefix("arXiv ") for row in result.claims}
    papers = [work.named for work in (YUAN, ZHOU) if work.where.removeprefix("arXiv:") in cited]
    yield f"We examined {data.counted(len(result.claims), 'claim')} of {joined(papers)}."
    tally = Counter(row.evidence for row in result.claims)
    if checked := [f"{tally[kind]:,} {words}" for kind, words in _EVIDENCE.items() if tally[kind]]:
        yield f"We checked {joined(checked)}."
    if lacking := tally[statuses.NONE]:
        yield f"We could not check {lacking:,}, for want of hosted models or data."
    if tally.keys() - {statuses.ARITHMETIC, statuses.NONE}:
        yield (
            "A claim that takes evidence was given a region in which it holds. It was counted as holding if our whole "
            "95% interval lay in that region, as failing if none of it did, and otherwise as inconclusive. The regions "
            "are our own and were written with the packaged runs already known, and claims were judged one at a time, "
            "with no correction for their number."
        )
    if tally[statuses.SIMULATION]:
        short = "were shortened for a quick run, and " if result.quick else ""
        yield f"The simulations {short}show what a procedure can tell apart, not what the original data hold."
    if tally[statuses.SMALL_MODELS]:
        yield "Results with small models neither confirm nor refute a finding about large ones."
