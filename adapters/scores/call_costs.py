"""What each call cost, from a price, a column of costs or its tokens. A cost that is unknown is never a firm figure."""

import re

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.values import refuse
from ..costs.amounts import try_amounts
from ..costs.price_lists import CENTS, unit_factors
from ..costs.prices import dollars_for_tokens
from .layout import CACHE_TOKENS, Layout
from .runs import Run, spellings
from .statuses import BLAMELESS, FAILED, UNANSWERED, statuses

#: Doubt about no more than this share of a system's calls, or of its tokens, cannot move its cost by much.
_SLIGHT = 0.01


def call_costs(run: Run, system: str, made: Bools, layout: Layout, notes: Notes, *, in_dollars: bool) -> Floats:
    """Return (n,) what the system's calls cost, of which only those that were `made` (n,) count."""
    frame, names = run.frame, run.columns[system].priced_by
    if layout.price is not None:
        return np.full(len(frame), layout.price[system])
    if not names:
        return np.zeros(len(frame))

    def doubt(rows: Bools, problem: str, share: float | None = None) -> None:
        if rows.any():
            is_slight = (rows.sum() / made.sum() if share is None else share) <= _SLIGHT
            message = f"{rows.sum():,} of {made.sum():,} calls of {system!r} {problem}"
            notes.add([Caution("cost", message, names, minor=bool(is_slight))])

    answered = made & ~np.isin(statuses(frame), (*UNANSWERED, *FAILED, *BLAMELESS))
    amounts = [try_amounts(frame[name], whole=layout.prices is not None)[0] for name in names]
    if layout.prices is None:
        if (
            in_dollars
            and re.search("(?i)per|/", names[0])
            and unit_factors(names[0].removeprefix(system).removesuffix(system))
        ):
            raise InputError(
                f"{names[0]!r} is a rate, and not one call's cost. Give each call's dollars, or use --prices."
            )
        costs = amounts[0] / (100 if in_dollars and CENTS.search(names[0]) else 1)
        if in_dollars and (costs[answered] > 0).any():
            doubt(
                answered & (costs == 0),
                "cost nothing, as they would if they came from a cache or were rounded. The saving may be far off. "
                "Give the exact costs, or price the tokens with --prices.",
            )
    else:
        price = layout.prices[system]
        tokens_in, tokens_out = amounts
        for name, counts in zip(names, amounts, strict=True):
            has_three_decimals = (counts < 1000) & (counts.round(3) == counts) & (counts.round(2) != counts)
            if has_three_decimals.any() and not (counts.round(3) != counts)[~np.isnan(counts)].any():
                remedy = "If the point separates thousands, remove it. If these are means, round them."
                refuse(frame[name], made & has_three_decimals, "is no whole number of tokens", remedy)
        cached, written = (_cache_tokens(frame, part, system, layout) for part in CACHE_TOKENS)
        remedy = "Count cached tokens among the input's."
        refuse(frame[names[0]], made & (cached + written > tokens_in), "is fewer than the cached tokens", remedy)
        costs = dollars_for_tokens(price, tokens_in, tokens_out, cached, written)
        costs = np.where(answered & (tokens_in == 0), np.nan, costs)  # no prompt is empty, so that is no count
        if "cache_read" not in price:
            doubt(
                made & (cached > 0),
                "read tokens from a cache, which are priced like the rest. Add a column cache_read to the prices.",
                float(cached[made].sum() / max(np.nansum(tokens_in[made]), 1)),
            )
        if longest := price.get("dearer_above"):
            doubt(made & (tokens_in > longest), f"pass {longest:,.0f} tokens, above which its price is higher.")

    unknown = made & np.isnan(costs)
    if not unknown.any():
        return costs
    known = costs[answered & ~unknown]
    if not len(known):
        raise InputError(
            f"No call of {system!r} has a known cost, as happens when its server reports no usage or its replies came "
            "from a cache. Price the tokens with --prices, or give each system's price a call with --price."
        )
    doubt(unknown, "have no known cost, and are given the mean of its others.")
    return np.where(unknown, known.mean(), costs)


def _cache_tokens(frame: pd.DataFrame, part: str, system: str, layout: Layout) -> Floats:
    """Return (n,) the system's count of this kind of cached token, which is zero where none is given."""
    names = [part] if layout.score or layout.logged else []
    name = next((name for name in (*names, *spellings(part, system)) if name in frame), None)
    if name is None:
        return np.zeros(len(frame))
    counts, is_text = try_amounts(frame[name], whole=True)
    refuse(frame[name], is_text | (counts < 0), "is not a count", "Write a whole number, or leave it empty.")
    return np.nan_to_num(counts)
