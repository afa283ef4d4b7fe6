"""A claim, the kinds of evidence that can bear on it, and the groups that the report shows together."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .measured import Measured
from .rules import RoundsTo, Rule, computed


class Needs(Enum):
    ARITHMETIC = "the paper's own figures"
    SIMULATION = "the simulator"
    DATA = "the dataset, and no model"
    MODELS = "any models"
    #: A size that belongs to the paper's models. Those run in this process are shown, and decide nothing.
    LARGE_MODELS = "models like the paper's"


@dataclass(frozen=True)
class Effort:
    """`trials` of each simulation and `draws` of each null. A `quick` one leaves out the costly side figures."""

    quick: bool
    seed: int

    @property
    def trials(self) -> int:
        return 100 if self.quick else 1000

    @property
    def draws(self) -> int:
        return 99 if self.quick else 999


@dataclass(frozen=True)
class Claim:
    """`id` starts with its paper's letter. `published` is as printed, or a few words if no figure is.

    `measure` takes nothing for arithmetic, the `Effort` for a simulation, and otherwise one run for each of
    `settings`. It returns None if those runs lack the experiment. `doubt` takes the first run, and says why it
    can decide nothing, if it cannot.
    """

    id: str
    where: str
    statement: str
    published: str
    rule: Rule
    measure: Callable[..., Measured | None]
    needs: Needs
    settings: tuple[str, ...] = ()
    doubt: Callable[[Any], str] | None = None


@dataclass(frozen=True)
class Exhibit:
    """One table and one figure. With no `unit` its claims have different ones, and the figure shows ratios."""

    title: str
    unit: str
    claims: tuple[Claim, ...]


def arithmetic(
    id: str, where: str, statement: str, published: str, formula: Callable[..., float], *inputs: str | float
) -> Claim:
    return Claim(
        id, where, statement, published, RoundsTo(published), lambda: computed(formula, *inputs), Needs.ARITHMETIC
    )


def simulation(
    id: str, where: str, statement: str, published: str, rule: Rule, measure: Callable[[Effort], Measured]
) -> Claim:
    return Claim(id, where, statement, published, rule, measure, Needs.SIMULATION)


def on(*settings: str, needs: Needs = Needs.MODELS, doubt: Callable[[Any], str] | None = None) -> Callable[..., Claim]:
    """Makes claims about real runs in these settings."""

    def claim(
        id: str, where: str, statement: str, published: str, rule: Rule, measure: Callable[..., Measured | None]
    ) -> Claim:
        return Claim(id, where, statement, published, rule, measure, needs, settings, doubt)

    return claim
