"""A claim, the kinds of evidence that can bear on it, and the groups that the report shows together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .measured import Measured
from .rules import Criterion, RoundsTo, computed
from .settings import ReproductionSettings

#: The claims that each paper's argument rests on, each by the row that bears on it most: in words, and then its figure.
KEY_CLAIMS = {
    "a-sim-power": ("A mean effect is detected from an SNR of 2.8 over the root of N", "power there"),
    "a-sim-necessary": ("Below that floor, no policy learns when to call", "how often one does"),
    "a-sim-placebo-proof": ("A matching placebo shows that an oracle's gain is noise", "its match to a real gain"),
    "a-routing-mind": ("No policy learns when hypotheses help on MIND", "gain in NDCG"),
    "a-faithful-mind": ("Hypotheses are faithful to the events that they cite", "gain in cosine"),
    "a-over-gru": ("Hypotheses add to a recommender that already reads order", "gain in NDCG"),
    "b-interaction": ("Which documents help on a query depends on the reader", "share of variance"),
    "b-sim-cell-shuffle": ("Shuffling utilities across readers is a fair test of that", "false alarms"),
    "b-ordinal-ramdocs": ("How readers order documents carries over to new queries", "reliability"),
    "b-gap-ramdocs": ("In open questions, help and harm carry over less than order", "gap in reliability"),
    "b-signed-raguard": ("In fact checking, help and harm carry over well", "reliability"),
    "b-distance": ("A similar reader's documents serve no better than any other's", "correlation"),
}
Measure = Callable[..., Measured | None]


class Requirements(Enum):
    """What it takes to check a claim."""

    ARITHMETIC = "the paper's own figures"
    SIMULATION = "the simulator"
    DATA = "the dataset, and no model"
    MODELS = "any models"
    #: A size that belongs to the paper's models. Those run in this process are shown, and decide nothing.
    LARGE_MODELS = "models like the paper's"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One statement of a paper, and how to check it.

    Attributes:
        id: starts with its paper's letter.
        where: its place in the paper.
        published: its figure as printed, or a few words if no figure is.
        rule: when our measurement bears it out.
        measure: takes nothing for arithmetic, the `ReproductionSettings` for a simulation, and otherwise one run of
            each of `datasets`. It returns None if those runs lack the experiment.
        doubt: takes the first run, and says why it can decide nothing, or returns "" if it can.
        undecidable: why no run of a config can decide it, if none can.
    """

    id: str
    where: str
    statement: str
    published: str
    rule: Criterion
    measure: Measure
    needs: Requirements
    datasets: tuple[str, ...] = ()
    doubt: Callable[[Any], str] | None = None
    undecidable: str = ""

    @property
    def published_value(self) -> float | str:
        """The published figure as a number, or its words if it is none."""
        try:
            return float(self.published)
        except ValueError:
            return self.published


@dataclass(frozen=True)
class Exhibit:
    """One table and one figure. With no `unit` its claims have different ones, and the figure shows ratios."""

    title: str
    unit: str
    claims: tuple[Claim, ...]


def arithmetic(
    id: str, where: str, statement: str, *, published: str, formula: Callable[..., float], inputs: Sequence[str | float]
) -> Claim:
    """Return a claim that follows from the paper's other figures. An input given as text was rounded for print."""
    return Claim(
        id=id,
        where=where,
        statement=statement,
        published=published,
        rule=RoundsTo(published),
        measure=lambda: computed(formula, inputs),
        needs=Requirements.ARITHMETIC,
    )


def simulation(
    id: str,
    where: str,
    statement: str,
    *,
    published: str,
    rule: Criterion,
    measure: Callable[[ReproductionSettings], Measured],
) -> Claim:
    """Return a claim that is checked on a world with known truth."""
    return Claim(
        id=id,
        where=where,
        statement=statement,
        published=published,
        rule=rule,
        measure=measure,
        needs=Requirements.SIMULATION,
    )


def _as_given(measure: Measure) -> Measure:
    return measure


def on(
    *datasets: str,
    needs: Requirements = Requirements.MODELS,
    doubt: Callable[[Any], str] | None = None,
    wrap: Callable[[Measure], Measure] = _as_given,
) -> Callable[..., Claim]:
    """Return a maker of claims about real runs of these datasets.

    `wrap` turns each claim's measure into the one that is called on the runs, for instance to pick one of their arms.
    """

    def make_claim(
        id: str, where: str, statement: str, *, published: str, rule: Criterion, measure: Measure, undecidable: str = ""
    ) -> Claim:
        return Claim(
            id=id,
            where=where,
            statement=statement,
            published=published,
            rule=rule,
            measure=wrap(measure),
            needs=needs,
            datasets=datasets,
            doubt=doubt,
            undecidable=undecidable,
        )

    return make_claim


def unanswerable(id: str, where: str, statement: str, *, published: str, rule: Criterion, why: str) -> Claim:
    """Return a claim that no run can answer, because the paper leaves its data or its definition unpublished."""
    return on()(id, where, statement, published=published, rule=rule, measure=lambda: None, undecidable=why)
