"""Inspect's reducers, such as pass_at_3, which make one score of a sample's epochs by some rule other than the mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...core.statuses import ERRORED, OK, UNANSWERED
from ..costs.usage import CHARGE, ITEMISED, TOKENS
from .samples import listed, under

#: These estimate the score of K attempts from all the epochs.
_OF_K_ATTEMPTS = re.compile(r"pass_(?:at|k)_(\d+)")


def reducer_of(run: dict[str, Any]) -> str | None:
    """Return the name of the run's first reducer, or None if that is the mean."""
    names = under(run, "config", "epochs_reducer")
    return str(names[0]) if isinstance(names, list) and names and names[0] != "mean" else None


def attempts(reducer: str, epochs: int) -> int:
    """Return how many epochs must be paid for to get the reducer's score."""
    named = _OF_K_ATTEMPTS.fullmatch(reducer)
    return int(named[1]) if named else epochs


def reduced_scores(log: dict[str, Any], reducer: str) -> dict[str, dict[str, Any]]:
    """Return the scores that Inspect reduced, by the sample's id and then by scorer."""
    scores: dict[str, dict[str, Any]] = defaultdict(dict)
    for reduction in listed(log.get("reductions") or under(log, "results", "sample_reductions")):
        if reduction.get("reducer") in (reducer, None):
            for sample in listed(reduction.get("samples")):
                scores[str(sample.get("sample_id"))][str(reduction.get("scorer"))] = sample
    return dict(scores)


def one_row(epochs: Sequence[dict[str, Any]], reducer: str) -> dict[str, Any]:
    """Return a sample's columns, other than its scores, from those of its `epochs`.

    The sample is ok only if every epoch is. It is refused or too long only if every epoch is, too.
    """
    statuses = list(dict.fromkeys(epoch["status"] for epoch in epochs))
    status = next((each for each in statuses if each != OK), OK)
    if status in UNANSWERED and len(statuses) > 1:
        status = ERRORED
    row = epochs[0] | {"status": status, "repeat": 1, "epoch": None}
    share = attempts(reducer, len(epochs)) / len(epochs)
    for name in (*TOKENS, CHARGE, "cost", "seconds"):
        amounts = [epoch[name] for epoch in epochs if epoch.get(name) is not None]
        total = share * sum(amounts)
        row[name] = None if len(amounts) < len(epochs) else round(total) if name in TOKENS else total
    calls = [call._replace(times=call.times * share) for epoch in epochs for call in epoch.get(ITEMISED, ())]
    return row | {ITEMISED: calls if all(epoch.get(ITEMISED) for epoch in epochs) else []}
