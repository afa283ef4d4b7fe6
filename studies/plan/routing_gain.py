"""Going between a heterogeneity and what it is worth, in points of score and in dollars."""

import math
from dataclasses import dataclass

from ...core.errors import InputError
from ...core.wording import money
from .settings import RoutingPlanSettings


@dataclass(frozen=True)
class GainScale:
    """`most` is the best gain over random at the `budget`, if the features predicted all of the effect."""

    most: float
    budget: float

    def gain(self, heterogeneity: float) -> float:
        """Return what the best policy gains over random calls, in points of score an example."""
        return self.most * heterogeneity / math.hypot(1, heterogeneity)

    def heterogeneity(self, gain: float) -> float:
        """Return the heterogeneity at which the best policy gains that much."""
        share = gain / self.most
        if share >= 1:
            raise InputError(
                f"No policy can gain {gain:.3g} an example over random calls at a {self.budget:.0%} budget. With "
                f"effects of this size the most is about {self.most:.3g}. Ask for less: the gain is a mean over all "
                "examples, in the scores' own units."
            )
        return share / math.sqrt(1 - share**2)


def gain_text(gain: float, settings: RoutingPlanSettings) -> str:
    """Return a gain in words, with its worth in dollars if that is known."""
    text = f"a gain of {gain:.3g} an example"
    if settings.worth is not None:
        text += f" (${money(gain * settings.worth * settings.volume)} on {settings.volume:,} requests)"
    return f"{text} over random calls at a {settings.budget:.0%} budget"
