"""The replies that each model has given in a run, and what they took."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ...core.cautions import Caution
from ...core.records import Record
from .model import FAILED, Backend, Reply, likely_tokens

_LONG_PROMPT = 1000
_USUAL_CONTEXTS = (2048, 4096, 8192, 16_384, 32_768)


@dataclass(frozen=True, repr=False)
class Usage(Record):
    """One model's totals over distinct calls. Tokens, seconds and cost include the `stored` ones.

    Attributes:
        made: calls that this run made; in a dry run, those that it would make.
        seconds: summed over calls, so concurrent calls overlap.
        cost: None if the model has no price. In a dry run, of the calls to make, at four bytes a token and with
            every reply at full length.
        errors: why calls failed, with counts.
        providers: who served the replies, with counts, where a router of providers says so.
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
    providers: dict[str, int] = field(default_factory=dict)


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
    _cut_prompts: set[str] = field(default_factory=set)

    @property
    def providers(self) -> dict[str, int]:
        """How many replies each provider served."""
        return dict(Counter(reply.provider for reply in self.replies.values() if reply.provider))

    def note_cut_prompts(self, prompts: Mapping[str, str]) -> None:
        """Remember which of the prompts, by key, the server counted far fewer tokens of than they hold."""
        if self.backend.model.hosted and self.backend.max_reply_tokens:
            self._cut_prompts.update(key for key, text in prompts.items() if _seems_cut(text, self.replies[key]))

    def cautions(self) -> Iterator[Caution]:
        """Yield the signs that the model did not see whole prompts, or was not always the same model."""
        name = self.backend.model.name
        if self._cut_prompts:
            yield Caution(
                "truncated",
                f"The server of {name} counted far fewer tokens than {len(self._cut_prompts):,} prompts hold, so it "
                "may have cut them. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and use a new cache.",
            )
        if len(self.providers) > 1:
            counts = ", ".join(f"{provider} {count:,}" for provider, count in self.providers.items())
            yield Caution(
                "providers",
                f"The replies of {name} came from several providers ({counts}), which may run it differently. Name "
                "one as its provider.",
            )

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
            providers=self.providers,
        )


def _seems_cut(prompt: str, reply: Reply) -> bool:
    """Return whether a long prompt was counted at under half its likely tokens, or at just a usual context length."""
    likely = likely_tokens(prompt)
    if reply.status == FAILED or likely < _LONG_PROMPT or not 0 < reply.tokens_in < likely:
        return False
    return reply.tokens_in < likely / 2 or any(abs(reply.tokens_in - size) <= 2 for size in _USUAL_CONTEXTS)
