"""What a hosted model's reply costs, and the signs that the figure may be wrong."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...core.cautions import Caution
from ...core.errors import listing
from ...core.statuses import FAILED
from ...core.tokens import STANDARD_TIERS, USUAL_TIER_FACTORS, dollars_for_tokens
from .model import Model, Reply
from .names import is_answered_as

#: Gives a model's dollars for a million tokens by its name, or None if it has no such model.
PriceLookup = Callable[[str], Mapping[str, float] | None]


def tier_factor(model: Model, tier: str) -> float:
    """Return the multiple of the model's prices that a reply on this service tier costs."""
    known = _known_factor(model, tier)
    return USUAL_TIER_FACTORS.get(tier, 1.0) if known is None else known


def _known_factor(model: Model, tier: str) -> float | None:
    if tier in STANDARD_TIERS:
        return 1.0
    return model.more_prices.get(f"{tier}_factor") if model.tier_factor is None else model.tier_factor


def is_substitute(model: Model, reply: Reply) -> bool:
    """Return whether the reply says that it came from another model than the one that was asked."""
    return bool(reply.model) and not any(is_answered_as(name, reply.model) for name in (model.model, model.name))


@dataclass(frozen=True)
class Billing:
    """Prices replies. `lookup` has the prices of models that may answer in another's place."""

    lookup: PriceLookup | None = None

    def cost(self, model: Model, reply: Reply) -> float | None:
        """Return the charge that the reply states, or else the price of its tokens, or None if that is unknown."""
        if not model.hosted:
            return 0.0
        if reply.charge is not None:
            return reply.charge
        if model.price_call is not None:
            return model.price_call
        prices = self.prices(model, reply)
        if prices is None or not reply.counted or (reply.tokens_out and model.price_out is None):
            return 0.0 if model.price_in == model.price_out == 0 else None
        dollars = dollars_for_tokens(
            prices, reply.tokens_in, reply.tokens_out, reply.tokens_cached, reply.tokens_written
        )
        return dollars * tier_factor(model, reply.tier)

    def total(self, model: Model, replies: Iterable[Reply]) -> float | None:
        """Return the replies' cost, or None if that of one is unknown. Failures with no count are left out."""
        costs = [self.cost(model, reply) for reply in replies if reply.counted or reply.status != FAILED]
        known = [cost for cost in costs if cost is not None]
        if not costs:
            return model.cost(0, 0)
        return sum(known) if len(known) == len(costs) else None

    def prices(self, model: Model, reply: Reply) -> Mapping[str, float] | None:
        """Return the prices of the model that answered if they are known, and otherwise of the one that was asked."""
        listed = self.lookup(reply.model) if self.lookup and is_substitute(model, reply) else None
        return listed or model.prices

    def cautions(self, model: Model, replies: Iterable[Reply]) -> Iterator[Caution]:
        """Yield each reason why the costs of a model that is priced by the token may be wrong."""
        answered = [reply for reply in replies if reply.status != FAILED]
        by_tokens = [reply for reply in answered if reply.charge is None]
        for message in (*self._substitutes(model, answered), *self._guesses(model, by_tokens)):
            yield Caution("cost", message)

    def _substitutes(self, model: Model, replies: list[Reply]) -> Iterator[str]:
        for name, count in Counter(reply.model for reply in replies if is_substitute(model, reply)).items():
            own = [reply for reply in replies if reply.model == name]
            is_priced = all(reply.charge is not None for reply in own) or (self.lookup and self.lookup(name))
            yield (
                f"{count:,} replies to {model.name} came from {name}, and are priced as "
                f"{name if is_priced else model.name}. Ask for {name} itself, or give the system that name in "
                "--systems if the two are one model."
            )

    def _guesses(self, model: Model, replies: list[Reply]) -> Iterator[str]:
        if not (model.price_in or model.price_out):
            return
        if uncounted := sum(not reply.counted for reply in replies):
            yield (
                f"The cost of {model.name} is unknown for {uncounted:,} replies, whose server counted no tokens. Make "
                "it report usage and use a new cache, or give a price a call with --price."
            )
        for key, field, verb in (
            ("cache_read", "tokens_cached", "read from"),
            ("cache_write", "tokens_written", "wrote to"),
        ):
            tokens = sum(getattr(reply, field) for reply in replies if key not in (self.prices(model, reply) or ()))
            if tokens:
                yield (
                    f"{model.name} {verb} its provider's cache, but has no price for that, so {tokens:,.0f} tokens "
                    f"are priced as plain input. Add {key} to the price list, or price_{key} to its settings."
                )
        if tiers := sorted({reply.tier for reply in replies if _known_factor(model, reply.tier) is None}):
            factors = " and ".join(f"{tier_factor(model, tier):g}" for tier in tiers)
            yield (
                f"{model.name} answered on the service tier {listing(tiers)}, which is taken to cost {factors} times "
                "its prices. The multiple differs by model: state it as tier_factor in --systems."
            )
