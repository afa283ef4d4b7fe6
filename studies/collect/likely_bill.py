"""A dry run's guess at the bill, beside the most that it can be."""

from collections.abc import Sequence

import pandas as pd

from ...adapters.models.model import Model
from ...adapters.models.usage import Usage
from ...core.statuses import OK
from .rounds import Rounds

#: With no reply to go by, one takes this share of max_tokens, or twice as much if the model reasons.
_USUAL_LENGTH = 0.25
#: In a race, the dearest system and the two cheapest are taken to stay, and others to get this many questions.
_USUAL_STAY = 300


def likely_bill(rounds: Rounds, usage: Sequence[Usage], judge: Model | None) -> float | None:
    """Return the dollars that the calls which are left are likely to cost, or None if some model has no price."""
    systems, spending = rounds.asker.systems, rounds.asker.caller.spending
    scores = rounds.scores()
    lengths = scores[scores["status"] == OK].groupby("system")["tokens_out"].mean().dropna()
    calls = {each.name: each.made for each in usage if each.made}
    prices = {}
    for each in (each for each in usage if each.made):
        system = systems.get(each.name)
        model = judge if system is None else system.model
        assert model is not None
        price = model.cost(each.tokens_in / each.made, _length(model, lengths if system else lengths[:0]))
        if price is None:
            return None
        prices[each.name] = price

    def bill() -> float:
        return sum(prices[name] * made for name, made in calls.items())

    left = None if spending.cap is None else max(spending.cap - spending.spent, 0.0)
    if rounds.is_racing or (left is not None and bill() > left):
        by_price = sorted((name for name in prices if name in systems), key=prices.__getitem__)
        stay = [] if rounds.finished else [*by_price[:2], *by_price[-1:], rounds.race.settings.of]
        fewer = {name: calls[name] if name in stay else min(calls[name], _USUAL_STAY) for name in by_price}
        share = sum(fewer.values()) / max(sum(calls[name] for name in by_price), 1)
        calls = {name: fewer.get(name, round(share * made)) for name, made in calls.items()}
    return bill() if left is None else min(bill(), left)


def _length(model: Model, lengths: "pd.Series[float]") -> float:
    """Return a reply's likely tokens, from the mean `lengths` of the replies that systems have given so far."""
    if model.name in lengths:
        return float(lengths[model.name])
    if len(lengths) and not model.reasoning:
        return min(float(lengths.median()), model.max_tokens)
    return model.max_tokens * _USUAL_LENGTH * (1 + model.reasoning)
