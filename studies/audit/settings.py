"""The options of an audit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from ...adapters.scores.layout import Needs, PricedLayout
from ...core.errors import InputError, check_choice, check_levels, check_number, check_whole
from ...core.seeds import check_seed
from ...core.settings import Alpha, Controls, Names, Option, Progress, Seed, as_names, as_text

if TYPE_CHECKING:
    from ...serving.gates import Gate

DEFAULT_BUDGET = 0.2
LEAST_FINAL_ROWS = 10
PAPER_NEEDS_BOTH = "The paper's protocol needs both real scores of every example. Leave it out."
_DEFAULT_DRAWS = 999

UpTo = Annotated[
    int | None, Option("The most examples that you will collect. You may then look as often as you like.", "N")
]


@dataclass(frozen=True, kw_only=True)
class AuditSettings(PricedLayout):
    """Which columns to read, what a call costs, which policies to try, and how to test them."""

    worth: Annotated[
        float | None, Option("The dollars that a unit of score is worth, where costs are in dollars.", "USD")
    ] = None
    cost: Annotated[float | None, Option("Cost of a call, in the reward's units.")] = None
    budget: Annotated[
        float | None,
        Option("Largest share of examples to call on. Default: 0.2, the gate's share, or no limit with a cost."),
    ] = None
    gate: Annotated[str | None, Option("A rule named in advance, such as 'history < 5'.", "EXPR")] = None
    highest: Annotated[Names, Option("Also try calling on a column's highest values.")] = ()
    lowest: Annotated[Names, Option("Also try calling on a column's lowest values.")] = ()
    policies: Annotated[Any, Option("Try only these, such as ridge,splines,tree.", typed_as=Names)] = None
    controls: Controls = None
    protocol: Annotated[str, Option("calibrated, or paper for the intervals of arXiv 2608.10441.")] = "calibrated"
    up_to: UpTo = None
    alpha: Alpha = 0.05
    power: Annotated[float, Option("Power that the floors are set at.")] = 0.8
    n_resamples: Annotated[
        int | None, Option("Null draws of the routing test. Default: up to 999, until the answer is settled.")
    ] = None
    seed: Seed = 0
    progress: Progress = False

    def check(self) -> None:
        super().check()
        check_levels(self.alpha, self.power)
        check_seed(self.seed)
        check_choice("protocol", self.protocol, ("calibrated", "paper"))
        if self.is_partial and self.protocol == "paper":
            raise InputError(PAPER_NEEDS_BOTH)
        if self.budget is not None and self.budget != 1:
            check_number("budget, a share of the examples such as 0.2,", self.budget, 0, 1, strict=True)
        check_cost_and_worth(self.cost, self.worth)
        check_up_to(self.up_to)
        if self.up_to is not None and (self.controls or self.protocol == "paper"):
            raise InputError("--controls and --protocol paper hold for one look only. Leave them out with --up-to.")

    @cached_property
    def gate_rule(self) -> "Gate | None":
        """The gate, parsed."""
        from ...serving.gates import Gate

        return None if self.gate is None else Gate(self.gate)

    @property
    def needs(self) -> Needs:
        gate_columns = self.gate_rule.columns if self.gate_rule else []
        return Needs(
            command="snrfloor audit",
            pair=True,
            costs="if named" if self.worth is None else "required",
            extra=as_names([*self.highest, *self.lowest, *gate_columns]),
            all_at_once=self._all_at_once,
        )

    @property
    def _all_at_once(self) -> str | None:
        if (
            self.all_features
            or self.slices
            or self.confidence
            or self.gate
            or self.highest
            or self.lowest
            or self.policies
        ):
            return (
                "Routing and gates are tested on all rows at once. Audit a random sample with those options, and then "
                "`evaluate` its router on these rows"
            )
        if self.up_to is not None or self.protocol == "paper":
            return "--up-to and --protocol paper need all rows at once. Leave that option out"
        return None

    @property
    def most_draws(self) -> int:
        """The null draws that the routing test plans to make."""
        return _DEFAULT_DRAWS if self.n_resamples is None else self.n_resamples

    def check_draws(self) -> None:
        """Refuse too few null draws for any p-value to reach alpha."""
        check_whole(f"At alpha {self.alpha:g}, n_resamples", self.most_draws, math.ceil(1 / self.alpha) - 1)

    @property
    def limited(self) -> bool:
        """Whether the user's budget rules out calling on every example."""
        return self.budget is not None and self.budget < 1

    @property
    def reported_budget(self) -> float:
        """The share of calls at which policies are compared with random ones."""
        if self.budget is None or self.budget == 1:
            return DEFAULT_BUDGET
        return self.budget

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"policies": as_text(self.policies)}


def check_cost_and_worth(cost: float | None, worth: float | None) -> None:
    """Refuse a call's cost or a score's worth that is out of range, or the two together."""
    if cost is not None:
        check_number("cost", cost, 0)
    if worth is not None:
        check_number("worth", worth, 0, strict=True)
        if cost is not None:
            raise InputError("--cost is already in units of score. Leave out --worth, or give costs in dollars.")


def check_up_to(up_to: int | None) -> None:
    if up_to is not None:
        check_whole("up_to, the most examples that you will collect,", up_to, LEAST_FINAL_ROWS)
