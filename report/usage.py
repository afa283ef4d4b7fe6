"""What a run's model calls took, or would take."""

from collections.abc import Iterator
from itertools import islice

from ..core.amounts import dollars
from ..core.wording import money
from ..studies.collect.result import Collected
from ..studies.papers.readers.result import ReaderStudy
from ..studies.papers.recommenders.result import Replication
from .document import Block, Callout, Note, TextTable

#: The most reasons for failure that are shown for one model.
_MOST_ERRORS = 3


def priced(cost: float | None) -> str:
    """Return a cost as the end of a sentence, such as "a cost of 1.20"."""
    return (
        "an unknown cost (a model has no price, or no count of tokens)" if cost is None else f"a cost of {money(cost)}"
    )


def dry_run_callout(result: ReaderStudy | Replication | Collected) -> Callout:
    """Return the verdict of a dry run: the calls that are left to make, and what they would take."""
    tokens = sum(each.tokens_in + each.tokens_out for each in result.usage)
    cost = result.cost
    if isinstance(result, Collected) and cost is not None and result.judge_cost is not None:
        cost += result.judge_cost
    summary = f"Dry run. Calls to make: at most {result.calls:,}, of about {tokens:,} tokens, at {priced(cost)}."
    details = ["Tokens are guessed at four bytes each, with every reply at its full length. Nothing was called."]
    if isinstance(result, Collected) and result.likely_cost:
        summary += f" The likely bill is {dollars(result.likely_cost)}."
        details.append(
            "The likely bill takes replies to be as long as any that are stored, or else a quarter of max_tokens. "
            "Where systems can be dropped, it takes all but three to leave early."
        )
    spent_by_the_end = result.spent if cost is None else result.spent + cost
    if result.max_spend is not None and spent_by_the_end > result.max_spend:
        details.append("That is over the spending cap, so the run may stop early.")
    return Callout(summary, details)


def usage_blocks(result: ReaderStudy | Replication | Collected, *, with_failures: bool = True) -> Iterator[Block]:
    """Yield a table with a row for each model, why calls failed, and how much of the spending cap is used."""
    usage = result.usage
    columns = {
        "Model": [each.name for each in usage],
        "To make" if result.dry_run else "Made": [f"{each.made:,}" for each in usage],
        "Stored": [f"{each.stored:,}" for each in usage],
        "Tokens in / out": [f"{each.tokens_in:,} / {each.tokens_out:,}" for each in usage],
        "Seconds": [f"{each.seconds:,.0f}" for each in usage],
        "Cost": ["unknown" if each.cost is None else money(each.cost) for each in usage],
        "Where": [each.source for each in usage],
    }
    if result.dry_run:
        del columns["Seconds"]
    yield TextTable(list(zip(*columns.values(), strict=True)), tuple(columns))
    if with_failures:
        yield from failure_notes(result)
    if result.max_spend is not None:
        yield Note(f"{money(result.spent)} of the spending cap of {money(result.max_spend)} is used.")


def failure_notes(result: ReaderStudy | Replication | Collected) -> Iterator[Note]:
    """Yield a warning for each of the commonest reasons why a model's calls failed."""
    for each in result.usage:
        for reason, count in islice(each.errors.items(), _MOST_ERRORS):
            yield Note(f"{each.name}: {count:,} failed: {reason}", warning=True)
