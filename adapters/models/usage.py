"""The replies that each model has given in a run, what they took, and the spending cap.

What is spent is kept in the cache, so the cap holds across kills, reruns and parallel runs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.records import Record
from ...core.statuses import FAILED
from ...core.store import Store
from .billing import Billing, tier_factor
from .model import Answered, Backend, Model, Reply, Request, likely_tokens, most_tokens

_LONG_PROMPT = 1000
_USUAL_CONTEXTS = (2048, 4096, 8192, 16_384, 32_768)
#: The share of the input price that a cache write usually adds. The cap allows for it where writes have no price.
_USUAL_WRITE_SURCHARGE = 0.25
#: A bill of more than this many times the price of its tokens is taken to hold a fee, which does not grow with them.
_MOST_MARKUP = 10.0


@dataclass(frozen=True, repr=False)
class Usage(Record):
    """One model's totals over distinct calls. Tokens, seconds and cost include the `stored` ones.

    Attributes:
        made: calls that this run made; in a dry run, those that it would make.
        seconds: summed over calls, so concurrent calls overlap.
        tokens_in, tokens_out: of the replies whose server counted them.
        cost: None if the model has no price, or a reply has no count. In a dry run, of the calls to make, at four
            bytes a token and with every reply at full length.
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
    """One model's `replies` in this run by cache key, of which `made` were not in the cache.

    The `requests` are under the same keys. `unitemised` counts the stored replies that may have had cached
    tokens, from a release that did not keep them.
    """

    backend: Backend
    billing: Billing
    replies: dict[str, Reply] = field(default_factory=dict)
    made: int = 0
    unitemised: int = 0
    requests: dict[str, Request] = field(default_factory=dict)

    def add(self, key: str, reply: Reply) -> None:
        """Note the reply to a call that this run made."""
        self.replies[key] = reply
        self.made += 1

    @property
    def providers(self) -> dict[str, int]:
        """How many replies each provider served."""
        return dict(Counter(reply.provider for reply in self.replies.values() if reply.provider))

    def _cut_prompts(self) -> int:
        """Return how many prompts the server counted far fewer tokens of than they hold."""
        model = self.backend.model
        if not (model.hosted and self.backend.max_reply_tokens):
            return 0
        answered = self.requests.keys() & self.replies.keys()
        return sum(_seems_cut(model.prompt_text(self.requests[key]), self.replies[key]) for key in answered)

    def cautions(self) -> Iterator[Caution]:
        """Yield the signs that the model did not see whole prompts, or was not always the same model."""
        name = self.backend.model.name
        if cut := self._cut_prompts():
            yield Caution(
                "truncated",
                f"The server of {name} counted far fewer tokens than {cut:,} prompts hold, so it "
                "may have cut them. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and use a new cache.",
            )
        if len(self.providers) > 1:
            counts = ", ".join(f"{provider} {count:,}" for provider, count in self.providers.items())
            yield Caution(
                "providers",
                f"The replies of {name} came from several providers ({counts}), which may run it differently. Name "
                "one as its provider.",
            )

    def cost_cautions(self) -> Iterator[Caution]:
        """Yield the signs that the replies' costs are wrong."""
        model = self.backend.model
        yield from self.billing.cautions(model, self.replies.values())
        if self.unitemised and model.price_in:
            yield Caution(
                "cost",
                f"{self.unitemised:,} replies of {model.name} to long prompts were stored by a release that kept no "
                "count of cached tokens, so they may have cost much less. To count them, use a new cache.",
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
            cost=self.billing.total(model, counted),
            errors=dict(Counter(reply.text for reply in failed if reply.text)),
            providers=self.providers,
        )


def _seems_cut(prompt: str, reply: Reply) -> bool:
    """Return whether a long prompt was counted at under half its likely tokens, or at just a usual context length."""
    likely = likely_tokens(prompt)
    if reply.status == FAILED or likely < _LONG_PROMPT or not 0 < reply.tokens_in < likely:
        return False
    return reply.tokens_in < likely / 2 or any(abs(reply.tokens_in - size) <= 2 for size in _USUAL_CONTEXTS)


@dataclass
class _Extremes:
    """The most that one model's replies have taken: tokens out, dollars, and dollars over the price of the tokens."""

    tokens_out: float = 0
    dollars: float = 0.0
    markup: float = 1.0


@dataclass
class Spending:
    """A running total in the store, under the name `account`.

    The most that a batch could cost is reserved before it is sent. What it did not use is given back after. A server
    may ignore the limit on tokens or charge more than its prices, so that most rises with what its replies have taken.
    """

    store: Store
    account: str
    cap: float | None
    billing: Billing
    _extremes: dict[str, _Extremes] = field(default_factory=dict)
    _over_reserve: set[str] = field(default_factory=set)

    @property
    def spent(self) -> float:
        """The total so far, with whatever unanswered attempts may have cost."""
        return self.store.total(self.account)

    def check_priced(self, backend: Backend) -> None:
        """Refuse a model whose calls could not be counted against the cap."""
        if self.cap is not None and backend.model.cost(1, backend.max_reply_tokens) is None:
            raise InputError(
                f"A spending cap needs the price of {backend.model.name}. Give its price_in and price_out per million "
                "tokens (0 if it is free), in its own entry of a config or with --prices. Or leave out the cap."
            )

    @property
    def overrun(self) -> str | None:
        """A sentence on how this run's calls came to pass the cap, or None if they did not."""
        if self.cap is None or not self._over_reserve or self.spent <= self.cap:
            return None
        return (
            f"The spending cap of {self.cap:g} was passed by the calls in flight, and {self.spent:.4g} is used: "
            f"replies of {', '.join(sorted(self._over_reserve))} cost more than max_tokens and the prices allow for."
        )

    def is_untried(self, backend: Backend) -> bool:
        """Return whether there is a cap, and no reply has yet shown what this model's calls really cost."""
        return self.cap is not None and backend.model.name not in self._extremes

    def learn(self, model: Model, replies: Iterable[Reply]) -> None:
        """Raise what is reserved for the model's calls to what these replies have taken."""
        for reply in replies:
            if reply.status == FAILED and not reply.tokens_in:
                continue
            most = self._extremes.setdefault(model.name, _Extremes())
            dollars = self._known_cost(model, reply) or 0.0
            plain = _charge(model, reply.tokens_in, reply.tokens_out)
            most.tokens_out = max(most.tokens_out, reply.tokens_out if reply.counted else likely_tokens(reply.text))
            most.dollars = max(most.dollars, dollars)
            most.markup = max(
                most.markup, min(dollars / plain, _MOST_MARKUP) if plain else tier_factor(model, reply.tier)
            )

    def reserve(self, backend: Backend, batch: Sequence[Request]) -> float | None:
        """Set aside the most that all attempts at the batch could cost. Return it, or None if the cap forbids it."""
        amount = sum(self._most(backend, request) for request in batch) * backend.attempts
        cap = math.inf if self.cap is None or amount == 0 else self.cap
        return amount if self.store.add(self.account, amount, cap) else None

    def settle(self, backend: Backend, batch: Sequence[Request], answered: Answered, reserved: float) -> None:
        """Charge for the replies in place of what was `reserved`. What has no known cost counts at its most."""
        self.learn(backend.model, answered.replies)
        used = answered.unbilled * sum(self._most(backend, request) for request in batch)
        for request, reply in zip(batch, answered.replies, strict=False):
            cost = self._known_cost(backend.model, reply)
            used += self._most(backend, request) if cost is None else cost
        if used > reserved:
            self._over_reserve.add(backend.model.name)
        self.store.add(self.account, used - reserved)

    def _known_cost(self, model: Model, reply: Reply) -> float | None:
        cost = self.billing.cost(model, reply)
        if cost is None or reply.charge is not None or model.price_in is None or model.price_cache_write is not None:
            return cost
        return cost + _USUAL_WRITE_SURCHARGE * _charge(model, reply.tokens_written, 0)

    def _most(self, backend: Backend, request: Request) -> float:
        """Return the most that one attempt at the request could cost."""
        model = backend.model
        most = self._extremes.get(model.name, _Extremes())
        plain = _charge(model, most_tokens(model.prompt_text(request)), max(backend.max_reply_tokens, most.tokens_out))
        asked_tier = tier_factor(model, str(model.extra.get("service_tier", "")))
        return max(plain * max(most.markup, asked_tier), most.dollars)


def _charge(model: Model, tokens_in: float, tokens_out: float) -> float:
    """Return the cost, or zero for a model with no price, which can only be called when there is no cap."""
    cost = model.cost(tokens_in, tokens_out)
    return 0.0 if cost is None else cost
