"""The options of `evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

from ...adapters.costs.names import price_places
from ...adapters.scores.layout import Layout
from ...core.errors import InputError, check_number
from ...core.settings import Alpha, LaterScores, Option, Since
from ..audit.settings import UpTo, check_cost_and_worth, check_up_to

#: Options that say the same thing in different ways. To give one of a set is to replace the router's whole set.
_ALTERNATIVES = (
    ("systems", "base", "costly", "delta"),
    ("logged", "propensity", "label"),
    ("cost", "cost_col", "price", "prices", "list_prices"),
    ("reference", "grades", "agree_with"),
)
#: What each of these options depends on, without which it means nothing.
_DEPENDS_ON = {"tokens_in": ("prices",), "metric": ("reference", "agree_with")}


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Layout):
    """What to compare with. The router knows its rows' layout, and an option that is given overrides it."""

    scores: LaterScores = None
    since: Since = None
    against: Annotated[
        Any, Option("Another router, to compare with at equal spend.", "ROUTER", typed_as=str | None, recorded=False)
    ] = None
    against_col: Annotated[
        str | None, Option("A column of someone else's choices of system, or of their routing scores.", "COL")
    ] = None
    logged: Annotated[bool | None, Option("Whether the new rows are a log. Default: as the old ones were.")] = None  # type: ignore[assignment]
    cost: Annotated[float | None, Option("For an audit's router, the cost of a call in the reward's units.")] = None
    worth: Annotated[
        float | None, Option("For an audit's router or your own, the dollars that a unit of score is worth.", "USD")
    ] = None
    keep: Annotated[float | None, Option("Your own router's goal: keep this share of the best score.", "SHARE")] = None
    of: Annotated[str | None, Option("Its reference system. Default: whichever is truly best.", "NAME")] = None
    quality: Annotated[float | None, Option("Your own router's goal: reach this mean score.", "SCORE")] = None
    spend: Annotated[float | None, Option("Your own router's goal: cost at most this much a request.", "USD")] = None
    up_to: UpTo = None
    alpha: Alpha = 0.05

    def check(self) -> None:
        super().check()
        check_number("alpha", self.alpha, 0, 0.5, strict=True)
        check_cost_and_worth(self.cost, self.worth)
        check_up_to(self.up_to)
        if self.against is not None and self.against_col is not None:
            raise InputError("Compare with one thing at a time: --against or --against-col.")

    def _check_combined(self) -> None:
        """The options are checked together once the router's have been added."""

    @property
    def overrides(self) -> dict[str, Any]:
        """The options about the new rows that were given."""
        names = [each.name for each in fields(Layout)] + ["cost", "worth"]
        unset = [name for name in names if getattr(self, name) is False and name != "logged"]
        unset += [
            name
            for name in names
            if getattr(self, name) is None or (isinstance(getattr(self, name), tuple) and not getattr(self, name))
        ]
        asked = {name: getattr(self, name) for name in names if name not in unset}
        return {"logged": True} | asked if self.propensity else asked

    def over(self, saved: Mapping[str, Any]) -> dict[str, Any]:
        """Return a router's `saved` options, with those that were given in their place."""
        asked = self.overrides
        replaced = {name for names in _ALTERNATIVES if not asked.keys().isdisjoint(names) for name in names}
        if asked.get("logged") and saved.get("logged"):  # it is the same kind of log
            replaced.discard("propensity")
        if self.cost_col == "" and not self.has_costs:  # this only passes over the rows' own costs
            replaced -= {"cost", "price", "prices"}
        if self.price and isinstance(saved.get("price"), Mapping):  # the other systems keep their prices
            kept = {name: each for name, each in saved["price"].items() if not price_places(list(self.price), name)}
            asked["price"] = kept | self.price
        if "worth" in asked:  # the costs are then the rows' own, in dollars
            replaced.add("cost")
        options = {name: value for name, value in saved.items() if name not in replaced} | asked
        unused = [
            name
            for name, others in _DEPENDS_ON.items()
            if name not in asked and all(options.get(other) is None for other in others)
        ]
        return {name: value for name, value in options.items() if name not in unused}
