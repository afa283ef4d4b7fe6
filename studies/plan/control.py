"""A plan's positive control: effects of known size, and how often a study of the planned size finds each."""

from collections.abc import Callable, Iterable

from ...analyses.inference.monte_carlo import Simulated
from ...core.errors import InputError
from .result import Curve

#: The planted effects, as multiples of the planned one.
MULTIPLES = (0.0, 0.5, 1.0, 1.5)
#: The attempt that a control is simulated with. No search uses it, so the control checks the answer on new studies.
CONTROL_ATTEMPT = 8
#: The axis of a world whose effect cannot be changed.
OWN_EFFECT = "multiple of the world's own effect"


def positive_control(
    found: Callable[[float], Simulated | float], effects: Iterable[float], *, size: str, axis: str, planned: float
) -> Curve:
    """Return how often each effect is `found`, by simulation or as an exact number, in a study of this `size`.

    An effect that the world's scores cannot hold is left out, unless it is the `planned` one.
    """
    rates = {}
    for effect in sorted(set(effects)):
        try:
            rates[effect] = found(effect)
        except InputError:
            if effect == planned:
                raise
    return Curve(
        label=size,
        axis=axis,
        measure="positive control",
        x=tuple(rates),
        value=tuple(rate.value if isinstance(rate, Simulated) else rate for rate in rates.values()),
        se=tuple(rate.se if isinstance(rate, Simulated) else 0.0 for rate in rates.values()),
        answer=planned,
    )


def around(effect: float) -> list[float]:
    """Return the effects to plant beside a planned one."""
    return [multiple * effect for multiple in MULTIPLES]
