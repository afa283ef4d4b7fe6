"""The replies that each model has given in a run, and what they took."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...core.records import Record
from .model import FAILED, Backend, Reply


@dataclass(frozen=True, repr=False)
class Usage(Record):
    """One model's totals over distinct calls. Tokens, seconds and cost include the `stored` ones.

    Attributes:
        made: calls that this run made; in a dry run, those that it would make.
        seconds: summed over calls, so concurrent calls overlap.
        cost: None if the model has no price. In a dry run, of the calls to make, at four bytes a token and with
            every reply at full length.
        errors: why calls failed, with counts.
    """

    name: str
    model: str
    source: str
    stored: int
    made: int
    tokens_in: int
    tokens_out: int
    seconds: float
    cost: float | None
    errors: dict[str, int]


def total_cost(usage: Iterable[Usage]) -> float | None:
    """Return the cost of all the models' calls, or None if one of them has no price."""
    total = 0.0
    for each in usage:
        if each.cost is None:
            return None
        total += each.cost
    return total


@dataclass
class ReplyLog:
    """One model's `replies` in this run by cache key, of which `made` were not in the cache."""

    backend: Backend
    replies: dict[str, Reply] = field(default_factory=dict)
    made: int = 0

    def count(self, status: str) -> int:
        return sum(reply.status == status for reply in self.replies.values())

    def usage(self, *, dry_run: bool) -> Usage:
        """Return the totals. A dry run counts only the calls still to make, which it logs as failed."""
        model = self.backend.model
        failed = [reply for reply in self.replies.values() if reply.status == FAILED]
        counted = failed if dry_run else list(self.replies.values())
        tokens_in = sum(reply.tokens_in for reply in counted)
        tokens_out = sum(reply.tokens_out for reply in counted)
        return Usage(
            name=model.name,
            model=model.model,
            source=self.backend.source,
            stored=len(self.replies) - self.made,
            made=self.made,
            tokens_in=round(tokens_in),
            tokens_out=round(tokens_out),
            seconds=sum(reply.seconds for reply in counted),
            cost=model.cost(tokens_in, tokens_out),
            errors=dict(Counter(reply.text for reply in failed if reply.text)),
        )
