"""What a run's model calls took, or would take."""

from collections.abc import Iterator

from ..core.wording import money
from ..studies.collection.result import Collection
from ..studies.recommend.result import Replication
from .document import Block, Callout, Note, Table


def priced(cost: float | None) -> str:
    return "an unknown cost (a model has no price)" if cost is None else f"a cost of {money(cost)}"


def dry_run_callout(result: Collection | Replication) -> Callout:
    over = result.max_spend is not None and result.spent + (result.cost or 0) > result.max_spend
    tokens = sum(each.tokens_in + each.tokens_out for each in result.usage)
    details = ["Tokens are guessed at four bytes each, with every reply at its full length. Nothing was called."]
    details += ["That is over the spending cap, so the run may stop early."] * over
    summary = f"Dry run. Calls to make: at most {result.calls:,}, of about {tokens:,} tokens, at {priced(result.cost)}."
    return Callout(summary, details)


def usage_blocks(result: Collection | Replication) -> Iterator[Block]:
    rows = [
        (
            each.name,
            f"{each.made:,}",
            f"{each.stored:,}",
            f"{each.tokens_in:,} / {each.tokens_out:,}",
            *[f"{each.seconds:,.0f}"] * (not result.dry_run),
            "no price" if each.cost is None else money(each.cost),
            each.source,
        )
        for each in result.usage
    ]
    made = (
        ["To make", "Stored", "Tokens in / out"] if result.dry_run else ["Made", "Stored", "Tokens in / out", "Seconds"]
    )
    yield Table(rows, ("Model", *made, "Cost", "Where"))
    for each in result.usage:
        yield from (Note(f"{each.name}: {n:,} failed: {why}", warning=True) for why, n in list(each.errors.items())[:3])
    if result.max_spend is not None:
        yield Note(f"{money(result.spent)} of the spending cap of {money(result.max_spend)} is used.")
