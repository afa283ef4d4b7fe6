"""Joining the base run to the costly one, example by example."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.values import refuse, to_labels
from ..designs import LOG_HINT
from ..tables.hints import hinted
from ..tables.table import EvalTool
from .answers import right_answers
from .columns import RewardColumns, given
from .examples import Examples
from .log import ReadingLog
from .metrics import check_same_metric
from .pairing import better_id, describing_columns, pairing_caution
from .unnamed import ABOUT_THE_RUN

_DIFFERS = "differs from the base run's"


def join_runs(
    base: Examples, costly: Examples, columns: RewardColumns, tool: EvalTool | None, log: ReadingLog
) -> Examples:
    """Return the examples that both runs have, in the base run's order, with rewards (2, n).

    What is known before the call comes from the base run, and the cost from the costly one.
    """
    id_column = str(columns.id)
    must_agree = {} if tool is None else dict(tool.must_agree)
    other_parts = [*columns.rewards, *given(columns.system, columns.repeat, columns.cost_col), *ABOUT_THE_RUN]
    partners = _partners(base.frame, costly.frame, id_column, other_parts, log)
    mispaired = pairing_caution(base.frame, costly.frame, partners, id_column, other_parts)
    base = base.take(np.flatnonzero(partners >= 0))
    costly = costly.take(partners[partners >= 0])
    check_same_metric(base.frame, costly.frame, columns)
    if columns.group is not None:
        must_agree[columns.group] = "An example has one group"
    try:
        if columns.reference is not None:
            _check_same_references(base.frame, costly.frame, columns.reference)
        _check_agreement(base.frame, costly.frame, must_agree)
    except InputError as error:
        if mispaired is None:
            raise
        raise InputError(f"{error} {mispaired.message}") from None
    if mispaired is not None:
        log.caution(mispaired)
    frame = _merged(base.frame, costly.frame, columns, () if mispaired is None else mispaired.columns, log)
    return Examples(frame, np.concatenate([base.rewards, costly.rewards]))


def _partners(
    base: pd.DataFrame, costly: pd.DataFrame, id_column: str, other_parts: Sequence[str], log: ReadingLog
) -> Ints:
    """Return (n,) the place in `costly` of each row of `base`, or -1 for a row that is dropped for having none."""
    base_ids = pd.Index(to_labels(base[id_column]))
    costly_ids = pd.Index(to_labels(costly[id_column]))
    if len(base_ids) and len(costly_ids) and not base_ids.isin(costly_ids).any():
        remedy = better_id(base, costly, describing_columns(base, costly, other_parts))
        raise InputError(
            f"The two runs share no id: one has {listing(base_ids, 3)}, and the other {listing(costly_ids, 3)}. "
            f"{LOG_HINT} If not: " + (remedy or "Check --id, and that both spell ids alike, leading zeros included.")
        )

    def check_partnered(run: pd.DataFrame, is_alone: Bools, other_run: str) -> None:
        problem = f"is not in the {other_run} run"
        log.drop_or_refuse(run[id_column], is_alone, problem=problem, remedy="Run it there.", counted_as="no partner")

    check_partnered(base, ~base_ids.isin(costly_ids), "costly")
    check_partnered(costly, ~costly_ids.isin(base_ids), "base")
    return costly_ids.get_indexer(base_ids)


def _check_same_references(base: pd.DataFrame, costly: pd.DataFrame, reference: str) -> None:
    pairs = zip(right_answers(base[reference]), right_answers(costly[reference]), strict=True)
    differs = np.array([set(one) != set(other) for one, other in pairs], dtype=bool)
    refuse(costly[reference], differs, _DIFFERS, "Check that --id names the question.")


def _check_agreement(base: pd.DataFrame, costly: pd.DataFrame, must_agree: Mapping[str, str]) -> None:
    """Refuse a difference in the columns of `must_agree`, each of which comes with what a difference means."""
    for name, meaning in must_agree.items():
        if name in base and name in costly:
            refuse(costly[name], to_labels(base[name]) != to_labels(costly[name]), _DIFFERS, f"{meaning}: check them.")


def _merged(
    base: pd.DataFrame, costly: pd.DataFrame, columns: RewardColumns, mispaired: Sequence[str], log: ReadingLog
) -> pd.DataFrame:
    """Return the base run's columns, with the cost and any column that only the costly run has.

    A feature that differs between the runs gets a caution, unless it is among the `mispaired`, which have one.
    """
    frame = base.copy()
    for name in columns.about:
        if name not in costly:
            continue
        if name == columns.cost_col or name not in base:
            frame[name] = costly[name].to_numpy()
            if name in columns.cheap:
                message = f"Only the costly run has {name!r}. Check that it is known before the call."
                log.caution(Caution("leak", message, (name,)))
            continue
        differs = to_labels(base[name]) != to_labels(costly[name])
        if differs.any() and name not in mispaired:
            message = f"{name!r} differs between the runs in {differs.sum():,} rows. The base run's is used."
            # Each system has a confidence and a latency of its own, so those say nothing against the pairing.
            log.caution(Caution("pairing", message, (name,), minor=bool(hinted("call", [name]))))
    return frame
