"""What a study plan is asked: two of size, effect and power, from which it finds the third."""

from dataclasses import dataclass

from ...core.errors import InputError, check_levels
from ...core.wording import money
from .settings import StudyPlanSettings

DEFAULT_POWER = 0.8


@dataclass(frozen=True, kw_only=True)
class PowerProblem:
    """Of `n`, `effect` and `power`, the one that is None is to be solved for."""

    n: int | None
    effect: float | None
    power: float | None
    alpha: float
    price: float | None

    @staticmethod
    def of(settings: StudyPlanSettings, effect: float | None, effect_flag: str) -> "PowerProblem":
        """Return the question that the settings put, with a power of 80% unless both others are given.

        `effect_flag` is the option that gives the effect, for messages.
        """
        if settings.n is None and effect is None:
            raise InputError(
                f"Give {effect_flag} to get the sample size, --n to get the smallest effect, or both for power."
            )
        power = settings.power
        if settings.n is not None and effect is not None:
            if power is not None:
                raise InputError(f"Leave out one of {effect_flag}, --n and --power: that is the one to solve for.")
        else:
            power = DEFAULT_POWER if power is None else power
            check_levels(settings.alpha, power)
        return PowerProblem(n=settings.n, effect=effect, power=power, alpha=settings.alpha, price=settings.price)

    @property
    def solved_for(self) -> str:
        """The unknown: "n", "effect" or "power"."""
        if self.n is None:
            return "n"
        return "effect" if self.effect is None else "power"

    @property
    def given_n(self) -> int:
        """The size, where it is not the unknown."""
        assert self.n is not None
        return self.n

    @property
    def given_effect(self) -> float:
        """The effect, where it is not the unknown."""
        assert self.effect is not None
        return self.effect

    @property
    def given_power(self) -> float:
        """The power, where it is not the unknown."""
        assert self.power is not None
        return self.power

    def cost(self, calls: int | None) -> float | None:
        """Return what the calls cost in money, or None without a price."""
        if calls is None or self.price is None:
            return None
        return calls * self.price

    def bill(self, calls: int | None) -> list[str]:
        """Return the sentence that gives that cost, or no sentence without a price."""
        cost = self.cost(calls)
        if cost is None:
            return []
        return [f"That is {calls:,} calls, which cost {money(cost)} at {self.price:g} a call."]


def power_text(power: float) -> str:
    """Return a power as a percentage, which is never rounded up to certainty."""
    return "over 99%" if power > 0.99 else f"{power:.0%}"
