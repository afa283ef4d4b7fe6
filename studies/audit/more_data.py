"""How many more examples would settle an audit that cannot decide."""

from dataclasses import dataclass

from ...analyses.effects.floors import floor_constant
from ...core.records import Estimate
from ...core.wording import rounded
from .evidence import Evidence

#: A smaller top-up than this share of the sample would rarely change the answer.
_LEAST_GROWTH = 0.25


@dataclass(frozen=True)
class Collection:
    """About how many more `rows` would detect a `measure` of this `size`."""

    rows: int
    measure: str
    size: float


def what_to_collect(evidence: Evidence) -> Collection:
    """Return the smaller of the collections that would settle the mean effect, or the best router's value."""
    alpha = evidence.settings.alpha
    collections = [_collection(evidence, "a mean effect", evidence.always, alpha)]
    router = evidence.best_router
    if router is not None and router.vs_never.estimate > 0 and router.vs_never.se > 0:
        alpha_each = alpha / len(evidence.routing.policies)
        collections.append(_collection(evidence, "a router's value", router.vs_never, alpha_each))
    return min(collections, key=lambda collection: collection.rows)


def _collection(evidence: Evidence, measure: str, value: Estimate, alpha: float) -> Collection:
    """Plan for the estimate, or for one standard error if that is larger: near zero, N would have no bound."""
    size = max(abs(value.estimate), value.se)
    errors = size / value.se if value.se > 0 else 1.0
    times_the_rows = (floor_constant(alpha, evidence.settings.power) / errors) ** 2
    return Collection(rounded(evidence.n * max(times_the_rows - 1, _LEAST_GROWTH)), measure, size)
