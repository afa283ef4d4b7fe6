"""The spending cap. What is spent is kept in the cache, so the cap holds across kills, reruns and parallel runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import InputError
from ...core.store import Store
from .model import Answered, Backend, Model, Request, most_tokens


@dataclass(frozen=True)
class Spending:
    """A running total in the store, under the name `account`.

    The most that a batch could cost is reserved before it is sent. What it did not use is given back after.
    """

    store: Store
    account: str
    cap: float | None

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

    def reserve(self, backend: Backend, batch: Sequence[Request]) -> bool:
        """Set aside the most that all attempts at the batch could cost. Return False if the cap does not allow it."""
        amount = _most_per_attempt(backend, batch) * backend.attempts
        if self.cap is None or amount == 0:
            return self.store.add(self.account, amount)
        return self.store.add(self.account, amount, self.cap)

    def settle(self, backend: Backend, batch: Sequence[Request], answered: Answered) -> None:
        """Charge for the replies, and give back what was reserved for attempts that cannot have cost anything more."""
        used = sum(_charge(backend.model, reply.tokens_in, reply.tokens_out) for reply in answered.replies)
        given_back = _most_per_attempt(backend, batch) * (backend.attempts - answered.unbilled)
        self.store.add(self.account, used - given_back)


def _charge(model: Model, tokens_in: float, tokens_out: float) -> float:
    """Return the cost, or zero for a model with no price, which can only be called when there is no cap."""
    cost = model.cost(tokens_in, tokens_out)
    return 0.0 if cost is None else cost


def _most_per_attempt(backend: Backend, batch: Sequence[Request]) -> float:
    tokens_in = sum(most_tokens(backend.model.prompt_text(request)) for request in batch)
    return _charge(backend.model, tokens_in, backend.max_reply_tokens * len(batch))
