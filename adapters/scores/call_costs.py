"""What each call cost, from a charge, a price, a column of costs or its tokens. An unknown cost is never firm."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.cautions import Caution
from ...core.cells import normalised, spellings
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.statuses import BLAMELESS, FAILURES, UNANSWERED
from ...core.tokens import dollars_for_tokens
from ...core.values import refuse, to_labels
from ..costs.amounts import try_amounts
from ..costs.price_lists import CENTS, unit_factors
from ..costs.prices import for_systems, has_price, token_prices
from ..costs.usage import CACHE_TOKENS, CHARGE, ITEMISED, Item, items_in
from ..tables.table import Column
from .layout import Layout, Needs
from .runs import STATUS, Run
from .statuses import statuses

#: Doubt about no more than this share of a system's calls, or of its tokens, cannot move its cost by much.
_SLIGHT = 0.01
#: Free calls are minor if the mean cost of the others would add less than this share to their system's bill.
_FEW_FREE = 0.05


def further_cost_columns(layout: Layout) -> list[str]:
    """Return the columns, beyond those that the options name, that bear on a call's cost where a table has them."""
    if layout.prices is None:
        return [] if layout.price is None else _separated(CHARGE)
    return [*(name for part in (*CACHE_TOKENS, CHARGE) for name in _separated(part)), ITEMISED, "cost"]


def _separated(name: str) -> list[str]:
    """Return the name as it is, and with each usual separator between its words."""
    return list(dict.fromkeys([name, *(re.sub("[_ -]", separator, name) for separator in "_ -")]))


def with_token_columns(layout: Layout, header: Sequence[str]) -> Layout:
    """Return the options with the token counts' columns spelt as the `header` does, as in "Tokens In"."""
    names = normalised("|".join(header))

    def spelt(name: str | None) -> str | None:
        return name and next((each for each in _separated(name) if normalised(each) in names), name)

    return replace(layout, tokens_in=spelt(layout.tokens_in), tokens_out=spelt(layout.tokens_out))


def with_prices(layout: Layout, runs: Sequence[Run], needs: Needs, notes: Notes) -> Layout:
    """Return the options with a price for each system, and for any other model that one of them called."""
    systems = [system for run in runs for system in run.columns]
    if layout.delta and layout.has_costs and not layout.cost_col:
        raise InputError("--delta names no systems to price. Pass --cost-col, or name both systems' scores.")
    if layout.price is not None:
        return replace(layout, price=for_systems(layout.price, systems, "Add --price NAME=USD"))
    if layout.prices is not None:
        others = sorted({item.model for run in runs for _, item in _items(run)} - {"", *systems})
        systems += [
            model for model in others if has_price(layout.prices, model, layout.encoding, listed=layout.list_prices)
        ]
        prices = token_prices(layout.prices, systems, layout.encoding, listed=layout.list_prices, notes=notes)
        return replace(layout, prices=prices, list_prices=False)
    if needs.costs == "required" and not layout.has_costs:
        raise InputError(
            "No cost is given. Pass a column of dollars as --cost-col, each system's price a call as --price NAME=USD, "
            "or for token counts, --list-prices or your own --prices."
        )
    return layout


def _items(run: Run) -> list[tuple[int, Item]]:
    """Return the calls that a tool's log lists one by one, each with the place of its row."""
    if run.sheets[0].tool is None:
        return []
    return list(items_in(to_labels(run.frame[ITEMISED]))) if ITEMISED in run.frame else []


def read_amounts(column: Column, made: Bools, layout: Layout) -> Floats:
    """Return (n,) a column of costs or tokens, refusing any in a call that was `made` (n,) that is no amount."""
    amounts, is_text = try_amounts(column, whole=layout.prices is not None)
    refuse(column, is_text & made, "is not a number", "Write it as a plain number, such as 0.25.")
    refuse(column, (amounts < 0) & made, "is negative", "Costs and token counts are zero or more.")
    return amounts


@dataclass(frozen=True, eq=False)
class SystemCosts:
    """Prices one system's calls in a run of n rows, of which only those that were `made` (n,) count.

    Attributes:
        amounts: (n,) for each column that prices the calls, in their order.
    """

    run: Run
    system: str
    made: Bools
    amounts: Sequence[Floats]
    layout: Layout
    notes: Notes

    def costs(self, *, in_dollars: bool) -> Floats:
        """Return (n,) what the calls cost. The provider's own charge wins over any price."""
        layout = self.layout
        if layout.price is None and layout.prices is None:
            if not self.amounts:
                return np.zeros(len(self.made))
            return self._with_unknown_filled(self._from_dollars() if in_dollars else self.amounts[0])
        charges = self._further(CHARGE, whole=False)
        is_charged = self.made & (charges > 0)
        if is_charged.any():
            self.notes.remark(
                f"Calls of {self.system!r} that have a {CHARGE!r} cost that, whatever the prices. To price them "
                "anew, remove that column."
            )
        if layout.price is not None:
            return np.where(is_charged, charges, layout.price[self.system])
        by_tokens = self._beside_stated_costs(self._from_tokens(self.made & ~is_charged), self.made & ~is_charged)
        return self._with_unknown_filled(np.where(is_charged, charges, by_tokens))

    @property
    def _names(self) -> tuple[str, ...]:
        return self.run.columns[self.system].priced_by

    @cached_property
    def _answered(self) -> Bools:
        if STATUS not in self.run.frame:
            return self.made
        return self.made & ~np.isin(statuses(self.run.frame), (*UNANSWERED, *FAILURES, *BLAMELESS))

    def _doubt(self, rows: Bools, problem: str, share: float | None = None, slight: float = _SLIGHT) -> None:
        """Caution about the cost of these `rows` (n,). `share` is that of the tokens at stake, if not of those rows."""
        if rows.any():
            share = rows.sum() / self.made.sum() if share is None else share
            message = f"{rows.sum():,} of {self.made.sum():,} calls of {self.system!r} {problem}"
            self.notes.add([Caution("cost", message, self._names, minor=bool(share <= slight))])

    def _column(self, part: str) -> "Column | None":
        """Return the system's column of this kind, which no option names, if the table has one."""
        frame = self.run.frame
        names = _separated(part) if self.layout.score or self.layout.logged else []
        names += [name for each in _separated(part) for name in spellings(each, self.system)]
        return next((frame[name] for name in names if name in frame), None)

    def _further(self, part: str, *, whole: bool) -> Floats:
        """Return (n,) the amounts in such a column, which are zero where none is given."""
        column = self._column(part)
        if column is None:
            return np.zeros(len(self.made))
        amounts, is_text = try_amounts(column, whole=whole)
        is_faulty = is_text | (amounts < 0) | np.isinf(amounts)
        refuse(column, is_faulty, "is not an amount", "Write a number that is zero or more, or leave it empty.")
        return np.nan_to_num(amounts)

    def _with_unknown_filled(self, costs: Floats) -> Floats:
        unknown = self.made & np.isnan(costs)
        if not unknown.any():
            return costs
        known = costs[self._answered & ~unknown]
        if not len(known):
            cause = "its replies came from a cache or have no usage. Price any token counts with --prices"
            if self.layout.prices is not None:
                cause = "its server counts no tokens. Make it report usage"
            raise InputError(
                f"No call of {self.system!r} has a known cost, as happens when {cause}, or give each system's price a "
                "call with --price."
            )
        self._doubt(unknown, "have no known cost, and are given the mean of its others.")
        return np.where(unknown, known.mean(), costs)

    def _from_dollars(self) -> Floats:
        """Return the dollars (n,) in the column of costs, in the unit that its name states."""
        name = self._names[0]
        if re.search("(?i)per|/", name) and unit_factors(name.removeprefix(self.system).removesuffix(self.system)):
            raise InputError(f"{name!r} is a rate, and not one call's cost. Give each call's dollars, or use --prices.")
        costs = self.amounts[0] / (100 if CENTS.search(name) else 1)
        if paid := int(np.sum(costs[self._answered] > 0)):  # a system may well be free throughout
            free = self._answered & (costs == 0)
            added = free.sum() / paid
            advice = f"At the mean of its others they would add at most {_FEW_FREE:.0%} to its bill."
            if added > _FEW_FREE:
                advice = (
                    "The saving may be far off. Give what each would cost, unrounded and without a cache, or price "
                    "every call with --price or --prices."
                )
            problem = f"cost nothing, as they would if they came from a cache or were rounded. {advice}"
            self._doubt(free, problem, added, _FEW_FREE)
        return costs

    def _from_tokens(self, rows: Bools) -> Floats:
        """Return what the tokens cost (n,), with NaN for a call that has no count. Only these `rows` (n,) matter."""
        columns = [self.run.frame[name] for name in self._names]
        for column, counts in zip(columns, self.amounts, strict=True):
            _check_no_point_for_thousands(column, counts, self.made)
        tokens_in, tokens_out = self.amounts
        cached, written = (self._further(part, whole=True) for part in CACHE_TOKENS)
        remedy = "Count cached tokens among the input's."
        refuse(columns[0], self.made & (cached + written > tokens_in), "is fewer than the cached tokens", remedy)

        price = self.layout.prices[self.system]
        if "cache_read" not in price:
            self._doubt(
                rows & (cached > 0),
                "read tokens from a cache, which are priced like the rest. Add a column cache_read to the prices.",
                float(cached[rows].sum() / max(np.nansum(tokens_in[rows]), 1)),
            )
        costs = dollars_for_tokens(price, tokens_in, tokens_out, cached, written)
        is_uncounted = self._answered & (tokens_in == 0)  # no prompt is empty, so that is no count
        return self._call_by_call(np.where(is_uncounted, np.nan, costs), rows)

    def _call_by_call(self, costs: Floats, rows: Bools) -> Floats:
        """Return the costs (n,), with the sum over its calls for each of the `rows` (n,) that lists them."""
        totals: defaultdict[int, float] = defaultdict(float)
        unpriced: defaultdict[str, Bools] = defaultdict(lambda: np.zeros(len(rows), dtype=bool))
        for row, item in _items(self.run):
            price = self.layout.prices.get(item.model or self.system)
            if item.charge is None and price is None:
                unpriced[item.model][row] = True
            else:
                dollars = item.charge or dollars_for_tokens(price, *item[1:5])
                totals[row] += item.times * (dollars if item.charge or item.tokens_in else np.nan)
        for model, own in unpriced.items():
            self._doubt(own & rows, f"also called {model}, which has no price, and is left out. Add it to the prices.")
        costs[list(totals)] = list(totals.values())
        return costs

    def _beside_stated_costs(self, costs: Floats, rows: Bools) -> Floats:
        """Return the costs (n,), with the table's own for any of these `rows` (n,) that has no count of tokens.

        A tool works its costs out from a price list too, so the prices that were asked for win over them.
        """
        column = self._column("cost")
        if column is None:
            return costs
        stated = try_amounts(column, whole=False)[0]
        is_stated = rows & np.isfinite(stated) & (stated > 0)
        both = is_stated & (costs > 0)
        if both.any() and abs((ratio := stated[both].sum() / costs[both].sum()) - 1) > _SLIGHT:
            self.notes.remark(
                f"By the column {column.name!r}, {self.system!r} costs {ratio:.3g} times what the prices give. The "
                f"prices are used. If that column is the provider's bill, leave them out, or call it {CHARGE}."
            )
        if (is_stated & np.isnan(costs)).any():
            self.notes.remark(f"Calls of {self.system!r} with no count of tokens cost what {column.name!r} says.")
        return np.where(is_stated & np.isnan(costs), stated, costs)


def _check_no_point_for_thousands(column: Column, counts: Floats, made: Bools) -> None:
    """Refuse a count such as 1.169, unless others with more decimals show the `counts` (n,) to be means."""
    fits_three_decimals = counts.round(3) == counts
    may_be_thousands = (counts < 1000) & fits_three_decimals & (counts.round(2) != counts)
    if (fits_three_decimals | np.isnan(counts)).all():
        remedy = "If the point separates thousands, remove it. If these are means, round them."
        refuse(column, made & may_be_thousands, "is no whole number of tokens", remedy)
