"""The methods of judging a saved router or reader rule on new rows."""

from collections.abc import Iterator

from ...core.wording import joined
from ...studies.evaluate.ranked import RankerEvaluation
from ...studies.evaluate.result import Evaluation
from . import data
from .paragraph import Methods, methods_of


def methods(result: Evaluation | RankerEvaluation) -> Methods:
    """Return the paragraph."""
    provenance = result.provenance
    own = _of_ranker(result) if isinstance(result, RankerEvaluation) else _of_router(result)
    return methods_of([*own, *data.doubts(result.cautions)], provenance, brackets=data.brackets(provenance))


def _of_router(result: Evaluation) -> Iterator[str]:
    provenance = result.provenance
    systems = data.named([each.name for each in result.calls], "system")
    sample = data.sample(result.n, result.groups, provenance, result.design)
    yield f"We evaluated a fixed routing plan over {systems} on {sample}, without refitting it."
    yield from data.scoring(provenance)
    yield from data.left_out(result.dropped)
    yield from data.estimation(result.design, provenance)
    yield (
        "Its score and cost on an example were those of the systems that it would have called, and we compared it "
        f"with {result.reference} alone and with the best fixed mix of equal spend, paired by example."
    )
    if result.fixed_mix is not None and result.fixed_mix.regret is not None:
        yield (
            "We estimated its regret as the saving of the best fixed mix that was shown to meet the goal on the same "
            "examples, less its own."
        )
    if result.against is not None:
        yield f"We also compared it with {result.against.name} at equal spend."
    if result.groups:
        yield "Groups, and not single examples, were treated as the independent units."
    yield from _checks(result)
    yield from data.looks(provenance)


def _of_ranker(result: RankerEvaluation) -> Iterator[str]:
    queries = "simulated queries" if result.provenance.is_simulated else "queries"
    yield (
        f"We evaluated fixed rules for the {joined(list(result.decisions))} of documents on {result.n:,} {queries}, "
        "without refitting them."
    )
    yield (
        "Gains are in utility per document, paired by query, over using no rule and, for a reader-specific rule, over "
        "one rule for all readers."
    )
    yield from _checks(result)
    yield from data.looks(result.provenance, "queries")


def _checks(result: Evaluation | RankerEvaluation) -> Iterator[str]:
    if result.checks:
        were = "s that we checked were" if len(result.checks) > 1 else " that we checked was"
        yield f"The requirement{were} {joined([f'to {check.promise}' for check in result.checks])}."
        yield (
            "A requirement was counted as kept or as broken only where that was shown at "
            f"{data.level(result.provenance)} "
            "confidence, and was otherwise left open."
        )
