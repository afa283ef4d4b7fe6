"""What each call cost, from a price, a column of costs or its tokens. A cost that is unknown is never a firm figure."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.statuses import BLAMELESS, FAILURES, UNANSWERED
from ...core.values import refuse
from ..costs.amounts import try_amounts
from ..costs.price_lists import CENTS, unit_factors
from ..costs.prices import dollars_for_tokens
from ..tables.table import Column
from .layout import CACHE_TOKENS, Layout
from .runs import STATUS, Run, spellings
from .statuses import statuses

#: Doubt about no more than this share of a system's calls, or of its tokens, cannot move its cost by much.
_SLIGHT = 0.01


class _Doubt(NamedTuple):
    """The `rows` (n,) whose cost is in doubt, why, and the `share` of tokens at stake if not that of those calls."""

    rows: Bools
    problem: str
    share: float | None = None


def call_costs(run: Run, system: str, made: Bools, layout: Layout, notes: Notes, *, in_dollars: bool) -> Floats:
    """Return (n,) what the system's calls cost, of which only those that were `made` (n,) count."""
    frame, names = run.frame, run.columns[system].priced_by
    if layout.price is not None:
        return np.full(len(frame), layout.price[system])
    if not names:
        return np.zeros(len(frame))

    answered = made
    if STATUS in frame:
        answered = made & ~np.isin(statuses(frame), (*UNANSWERED, *FAILURES, *BLAMELESS))
    if layout.prices is not None:
        costs, doubts = _from_tokens(run, system, made, answered, layout, layout.prices[system])
    elif in_dollars:
        costs, doubts = _from_dollars(frame, names[0], system, answered)
    else:
        costs, doubts = try_amounts(frame[names[0]], whole=False)[0], []

    unknown = made & np.isnan(costs)
    if unknown.any():
        known = costs[answered & ~unknown]
        if not len(known):
            raise InputError(
                f"No call of {system!r} has a known cost, as happens when its server reports no usage or its replies "
                "came from a cache. Price the tokens with --prices, or give each system's price a call with --price."
            )
        costs = np.where(unknown, known.mean(), costs)
        doubts.append(_Doubt(unknown, "have no known cost, and are given the mean of its others."))

    for doubt in doubts:
        if doubt.rows.any():
            share = doubt.rows.sum() / made.sum() if doubt.share is None else doubt.share
            message = f"{doubt.rows.sum():,} of {made.sum():,} calls of {system!r} {doubt.problem}"
            notes.add([Caution("cost", message, names, minor=bool(share <= _SLIGHT))])
    return costs


def _from_dollars(frame: pd.DataFrame, name: str, system: str, answered: Bools) -> tuple[Floats, list[_Doubt]]:
    """Return the dollars (n,) in the column of this `name`, in the unit that the name states."""
    is_rate = re.search("(?i)per|/", name) and unit_factors(name.removeprefix(system).removesuffix(system))
    if is_rate:
        raise InputError(f"{name!r} is a rate, and not one call's cost. Give each call's dollars, or use --prices.")
    costs = try_amounts(frame[name], whole=False)[0] / (100 if CENTS.search(name) else 1)
    is_free_system = not (costs[answered] > 0).any()
    if is_free_system:
        return costs, []
    problem = (
        "cost nothing, as they would if they came from a cache or were rounded. The saving may be far off. "
        "Give the exact costs, or price the tokens with --prices."
    )
    return costs, [_Doubt(answered & (costs == 0), problem)]


def _from_tokens(
    run: Run, system: str, made: Bools, answered: Bools, layout: Layout, price: Mapping[str, float]
) -> tuple[Floats, list[_Doubt]]:
    """Return what the system's tokens cost (n,) at its `price`, with NaN for a call that has no count."""
    frame = run.frame
    in_column, out_column = (frame[name] for name in run.columns[system].priced_by)
    tokens_in = _token_counts(in_column, made)
    tokens_out = _token_counts(out_column, made)
    cached, written = (_cache_tokens(frame, part, system, layout) for part in CACHE_TOKENS)
    remedy = "Count cached tokens among the input's."
    refuse(in_column, made & (cached + written > tokens_in), "is fewer than the cached tokens", remedy)

    costs = dollars_for_tokens(price, tokens_in, tokens_out, cached, written)
    costs = np.where(answered & (tokens_in == 0), np.nan, costs)  # no prompt is empty, so that is no count
    doubts = []
    if "cache_read" not in price:
        problem = "read tokens from a cache, which are priced like the rest. Add a column cache_read to the prices."
        cached_share = float(cached[made].sum() / max(np.nansum(tokens_in[made]), 1))
        doubts.append(_Doubt(made & (cached > 0), problem, cached_share))
    if longest := price.get("dearer_above"):
        problem = f"pass {longest:,.0f} tokens, above which its price is higher."
        doubts.append(_Doubt(made & (tokens_in > longest), problem))
    return costs, doubts


def _token_counts(column: Column, made: Bools) -> Floats:
    """Return the counts (n,), refusing one such as 1.169, unless others with more decimals show them to be means."""
    counts = try_amounts(column, whole=True)[0]
    fits_three_decimals = counts.round(3) == counts
    may_be_thousands = (counts < 1000) & fits_three_decimals & (counts.round(2) != counts)
    if (fits_three_decimals | np.isnan(counts)).all():
        remedy = "If the point separates thousands, remove it. If these are means, round them."
        refuse(column, made & may_be_thousands, "is no whole number of tokens", remedy)
    return counts


def _cache_tokens(frame: pd.DataFrame, part: str, system: str, layout: Layout) -> Floats:
    """Return (n,) the system's count of this kind of cached token, which is zero where none is given."""
    names = [part] if layout.score or layout.logged else []
    name = next((name for name in (*names, *spellings(part, system)) if name in frame), None)
    if name is None:
        return np.zeros(len(frame))
    counts, is_text = try_amounts(frame[name], whole=True)
    refuse(frame[name], is_text | (counts < 0), "is not a count", "Write a whole number, or leave it empty.")
    return np.nan_to_num(counts)
