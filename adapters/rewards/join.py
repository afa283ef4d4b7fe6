"""Joining the base run to the costly one, example by example."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.values import refuse, to_labels
from ..tables.table import EvalTool
from .answers import right_answers
from .columns import RewardColumns
from .examples import Examples
from .log import ReadingLog

_DIFFERS = "differs from the base run's"


def join_runs(
    base: Examples, costly: Examples, columns: RewardColumns, tool: EvalTool | None, log: ReadingLog
) -> Examples:
    """Return the examples that both runs have, in the base run's order, with rewards (2, n).

    What is known before the call comes from the base run, and the cost from the costly one.
    """
    base, costly = _aligned(base, costly, str(columns.id), log)
    if columns.reference is not None:
        _check_same_references(base.frame, costly.frame, columns.reference)
    must_agree = {} if tool is None else dict(tool.must_agree)
    if columns.group is not None:
        must_agree[columns.group] = "An example has one group"
    frame = _merged(base.frame, costly.frame, columns, must_agree, log)
    return Examples(frame, np.concatenate([base.rewards, costly.rewards]))


def _aligned(base: Examples, costly: Examples, id_column: str, log: ReadingLog) -> tuple[Examples, Examples]:
    """Return both runs with the same examples in the same order."""
    base_ids = pd.Index(to_labels(base.frame[id_column]))
    costly_ids = pd.Index(to_labels(costly.frame[id_column]))
    if len(base_ids) and len(costly_ids) and not base_ids.isin(costly_ids).any():
        raise InputError(
            f"The two runs share no id: one has {listing(base_ids, 3)}, and the other {listing(costly_ids, 3)}. Check "
            "--id, and that both spell ids alike, leading zeros included."
        )

    def partnered(run: Examples, is_alone: Bools, other_run: str) -> Ints:
        problem = f"is not in the {other_run} run"
        return log.drop_or_refuse(
            run.frame[id_column], is_alone, problem=problem, remedy="Run it there.", counted_as="no partner"
        )

    kept = partnered(base, ~base_ids.isin(costly_ids), "costly")
    partnered(costly, ~costly_ids.isin(base_ids), "base")
    return base.take(kept), costly.take(costly_ids.get_indexer(base_ids[kept]))


def _check_same_references(base: pd.DataFrame, costly: pd.DataFrame, reference: str) -> None:
    pairs = zip(right_answers(base[reference]), right_answers(costly[reference]), strict=True)
    differs = np.array([set(one) != set(other) for one, other in pairs], dtype=bool)
    refuse(costly[reference], differs, _DIFFERS, "Check that --id names the question.")


def _merged(
    base: pd.DataFrame, costly: pd.DataFrame, columns: RewardColumns, must_agree: Mapping[str, str], log: ReadingLog
) -> pd.DataFrame:
    """Return the base run's columns, with the cost and any column that only the costly run has.

    `must_agree` names the columns in which a difference is refused, each with what the difference means.
    """
    frame = base.copy()
    for name in dict.fromkeys([*columns.about, *must_agree]):
        if name not in costly:
            continue
        if name == columns.cost_col or name not in base:
            frame[name] = costly[name].to_numpy()
            if name in columns.cheap:
                message = f"Only the costly run has {name!r}. Check that it is known before the call."
                log.caution(Caution("leak", message, (name,)))
            continue
        differs = to_labels(base[name]) != to_labels(costly[name])
        if name in must_agree:
            refuse(costly[name], differs, _DIFFERS, f"{must_agree[name]}: check them.")
        elif differs.any():
            message = f"{name!r} differs between the runs in {differs.sum():,} rows. The base run's is used."
            log.caution(Caution("pairing", message, (name,)))
    return frame
