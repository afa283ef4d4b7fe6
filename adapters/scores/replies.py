"""What each reply brings beside its score and its cost: its signals and their cost, its latency, and further scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...core.answers import answer_key
from ...core.arrays import Bools, Floats
from ...core.errors import listing
from ...core.notes import Notes
from ...core.score_names import looks_lower_is_better
from ...core.statuses import FAILURES, UNANSWERED
from ...core.values import refuse, to_labels, try_numbers
from ..costs.amounts import try_amounts
from ..costs.price_lists import CENTS
from .layout import SIGNAL_OPTIONS, ReplyColumn
from .runs import CallColumns
from .statuses import statuses

_NUMBER_OR_NOTHING = "Write a number, or leave it empty if the answer has none."
#: A float holds this many bits of a hash, and a spreadsheet keeps all of their digits.
_CODE_BITS = 48


def reply_values(frame: pd.DataFrame, reply: ReplyColumn, name: str | None) -> Floats:
    """Return (n,) the values in the column of this `name`, with NaN for none.

    An infinite signal, such as the log of a zero probability, is an ordinary value.
    """
    if name is None:
        return np.full(len(frame), np.nan)
    column = frame[name]
    if reply.option == "answer":
        return answer_codes(frame, name)
    is_amount = reply.option in ("signal_cost", "tokens_out", "latency")
    values, is_text = try_amounts(column, whole=reply.option != "signal_cost") if is_amount else try_numbers(column)
    remedy = _NUMBER_OR_NOTHING + (" Answers go in --answer." if reply.option == "signals" else "")
    refuse(column, is_text, "is not a number", remedy)
    if reply.option in ("signal_cost", "latency"):
        refuse(column, (values < 0) | np.isinf(values), "is negative or infinite", _NUMBER_OR_NOTHING)
    if reply.option == "tokens_out":  # as in a served reply, a zero is no count
        return np.where(values > 0, values, np.nan)
    return values / 100 if reply.option == "signal_cost" and CENTS.search(name) else values


def answer_codes(frame: pd.DataFrame, name: str) -> Floats:
    """Return (n,) numbers that are equal where answers agree, in any table, with NaN where there is no whole answer."""
    places, answers = pd.factorize(to_labels(frame[name]))
    keys = np.array([answer_key(answer).encode(errors="backslashreplace") for answer in answers], dtype=object)
    codes = np.where(keys == b"", np.nan, pd.util.hash_array(keys, categorize=False) % 2**_CODE_BITS)
    return np.where(is_unanswered(frame), np.nan, codes[places])


def is_unanswered(frame: pd.DataFrame) -> Bools:
    """Return (n,) which rows' status says that the call gave no whole answer."""
    return np.isin(statuses(frame), (*UNANSWERED, *FAILURES))


def check_signals_priced(frame: pd.DataFrame, own: CallColumns, values: Mapping[ReplyColumn, Floats]) -> None:
    """Refuse a reply of this system that has a signal of the user's, and no cost for it. `values` are (n,) each."""
    for cost in (reply for reply in values if reply.option == "signal_cost"):
        for signal in (reply for reply in own.replies if reply.option == "signals"):
            is_unpriced = ~np.isnan(values[signal]) & np.isnan(values[cost])
            remedy = "Give the cost of every signal that was worked out, with 0 for a free one."
            refuse(frame[own.replies[signal]], is_unpriced, f"has no {cost.column!r}", remedy)


def reply_fields(replies: Mapping[ReplyColumn, Floats], notes: Notes) -> dict[str, Any]:
    """Return the fields of a `ScoreTable` that hold the replies' columns (n, k)."""
    by_option = {reply.option: values for reply, values in replies.items()}
    others = {reply.name: _with_lowest(values) for reply, values in replies.items() if reply.option == "also"}
    if losses := tuple(filter(looks_lower_is_better, others)):
        message = (
            f"--also keeps a share of a score of which higher is better, and {listing(losses)} is named like a loss. "
            "If it is one, give its opposite, such as 1 for no error."
        )
        notes.caution("direction", message, losses)
    return {
        "signals": {reply.name: values for reply, values in replies.items() if reply.option in SIGNAL_OPTIONS},
        "signal_costs": np.nan_to_num(by_option["signal_cost"]) if "signal_cost" in by_option else None,
        "latency": by_option.get("latency"),
        "other_scores": others,
    }


def _with_lowest(scores: Floats) -> Floats:
    """Return the scores (n, k), with the worst of them, or the end of a scale from 0 to 1, for an unanswered call."""
    seen = scores[~np.isnan(scores)]
    return np.where(np.isnan(scores), 0.0 if ((seen >= 0) & (seen <= 1)).all() else seen.min(), scores)
