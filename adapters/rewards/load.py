"""From users' data to a `RewardTable`, a stage at a time: tables, columns, layout, examples, joined runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.designs import Design
from ...core.errors import InputError, listing
from ...core.records import Source
from ...core.rewards import RewardTable
from ...core.scores import ScoreTable
from ...core.settings import declared
from ...core.values import pick, to_names
from ..tables.files import Part, Tabular, checksum, open_tables, stated_repeat
from ..tables.table import release_memory
from .advice import reward_advice
from .columns import RewardColumns, check_not_rewards
from .conversion import complete_numbers, to_feature, to_reward_table
from .direction import negated, settle_direction, stated_direction
from .examples import REWARDS_ARE_NUMBERS, Examples, to_examples
from .join import join_runs
from .layout import SELF_NAMING, Layout, columns_to_read, find_layout
from .log import ReadingLog
from .metrics import METRIC_COLUMN, check_one_metric_an_example, metrics_of, note_mixed_metrics
from .patterns import with_patterns_expanded
from .rounding import without_rounding
from .systems import RewardsNotNamed
from .unnamed import unnamed_columns
from .unscored import STATUS, scored_frames


@dataclass(frozen=True, eq=False)
class Loaded:
    """A table of rewards, and what reading it showed.

    Attributes:
        table: the rewards, with the columns that describe each example. From files, the index of its `extra` says
            where each row came from.
        sources: the files that were read.
        warnings: every remark on them, the cautions' messages included.
        dropped: the number of rows that were dropped, by reason.
        unused: the names of the columns that play no part.
        cautions: signs that an answer from this table may not hold.
        unnamed: columns that play no part, row for row with `table`, for the checks.
        lower_is_better: whether the user's scores were negated, so that `table` holds gains.
        systems: the user's names for the base system and the costly one.
        design: how the rewards were estimated, if they were.
    """

    table: RewardTable
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    dropped: Mapping[str, int]
    unused: tuple[str, ...]
    cautions: tuple[Caution, ...] = ()
    unnamed: pd.DataFrame = field(default_factory=pd.DataFrame)
    lower_is_better: bool = False
    systems: tuple[str, str] = ("base", "costly")
    design: Design | None = None

    def scores(self) -> ScoreTable:
        """Return the score table, with the unnamed columns."""
        return replace(
            self.table.to_scores(), systems=self.systems, unnamed=self.unnamed, estimated=self.design is not None
        )


def load_rewards(data: RewardTable | Tabular, columns: RewardColumns, command: str = "snrfloor audit") -> Loaded:
    """Read the `columns` of users' data. `command` starts any command that a message suggests."""
    if columns.is_partial:
        raise InputError("This needs both systems' real scores on every example. Leave out --logged and --label.")
    if isinstance(data, RewardTable):
        return _from_reward_table(data, columns)
    loaded = read_rewards(data, columns, ReadingLog(may_drop=columns.drop), command)
    release_memory()
    return loaded


def array_table(features: Any, delta: Any, groups: Any = None) -> RewardTable:
    """Return the table of features (n, d) or a DataFrame, effects (n,) and any group labels (n,), row for row."""
    if np.ndim(delta) != 1 or np.ndim(features) not in (1, 2) or (groups is not None and np.ndim(groups) != 1):
        raise InputError("Pass features of shape (n, d), then delta and any groups of shape (n,).")
    frame = pd.DataFrame(features).reset_index(drop=True)
    if frame.shape[1] == 0:
        raise InputError("There are no features to route on. Pass at least one column.")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        names = [f"{name} {at}" for at, name in enumerate(names)]
    return RewardTable(
        delta=complete_numbers(pd.Series(np.asarray(delta), name="delta"), REWARDS_ARE_NUMBERS),
        features=pd.DataFrame({name: to_feature(frame.iloc[:, at]) for at, name in enumerate(names)}),
        groups=None if groups is None else to_names(pd.Series(np.asarray(groups), name="groups")),
    )


def read_rewards(
    data: Tabular | Part, columns: RewardColumns, log: ReadingLog, command: str = "snrfloor audit"
) -> Loaded:
    """Read files, a DataFrame or a part of a streamed input. In a part, rounding is left for the whole to settle."""
    layout = _read_layout(data, columns, command, log)
    examples = _joined_examples(layout, log)
    log.sum_up_dropped()
    lower_is_better = _read_meaning(layout, examples, log)
    rewards = examples.rewards if log.of_part else without_rounding(examples.rewards, log)
    examples = replace(examples, rewards=negated(rewards) if lower_is_better else rewards)
    whole = layout.whole
    read_in_vain = [name for name in SELF_NAMING if name in whole.frame and name not in layout.columns.names]
    return Loaded(
        table=to_reward_table(examples, layout.columns),
        sources=tuple(whole.notes.sources),
        warnings=tuple(log.warnings),
        dropped=log.left_out,
        unused=(*whole.others, *read_in_vain),
        cautions=tuple(log.cautions),
        unnamed=unnamed_columns(examples.frame, layout.columns.names),
        lower_is_better=lower_is_better,
        systems=_system_names(layout),
    )


def _system_names(layout: Layout) -> tuple[str, str]:
    columns = layout.columns
    if columns.base is not None and columns.costly is not None:
        return columns.base, columns.costly
    if len(layout.runs) == 1:
        return "base", "costly"
    if all("system" in run.frame for run in layout.runs):
        base, costly = (str(run.frame["system"].iloc[0]) for run in layout.runs)
        if base != costly:
            return base, costly
    base, costly = (run.sheets[0].name for run in layout.runs)
    return base, costly


def _read_layout(data: Tabular | Part, columns: RewardColumns, command: str, log: ReadingLog) -> Layout:
    """Read the columns and find their layout. The tables are held until then, in case advice needs all columns."""
    tables = list(open_tables(data, columns_to_read(columns), encoding=columns.encoding))
    header = list(dict.fromkeys(name for table in tables for name in table.header))
    columns = with_patterns_expanded(columns, header, SELF_NAMING, log)
    columns = replace(columns, repeat=columns.repeat or stated_repeat(tables))
    names = columns_to_read(columns)
    sheets = []
    for table in tables:
        compared = () if table.tool is None else table.tool.must_agree
        sheet = table.select([], [*names, *compared, METRIC_COLUMN, STATUS], unnamed=True)
        log.note(*sheet.notes.warnings)
        log.caution(*sheet.notes.cautions)
        sheets.append(sheet)
    try:
        return find_layout(sheets, columns, log)
    except RewardsNotNamed as error:
        in_full = [table.select([], None) for table in tables]
        raise reward_advice(in_full, error.columns, command) from None


def _joined_examples(layout: Layout, log: ReadingLog) -> Examples:
    for run in layout.runs:
        check_one_metric_an_example(run.frame, layout.columns)
    columns = layout.columns
    frames = [run.frame for run in layout.runs]
    if columns.score is not None and columns.reference is None:
        frames = scored_frames(frames, columns.score, str(columns.id), log, from_tool=layout.whole.tool is not None)
    runs = [to_examples(frame, run.rewards, columns, log) for frame, run in zip(frames, layout.runs, strict=True)]
    if len(runs) == 1:
        return runs[0]
    base, costly = runs
    return join_runs(base, costly, layout.columns, layout.whole.tool, log)


def _read_meaning(layout: Layout, examples: Examples, log: ReadingLog) -> bool:
    """Check what the files and the names say about the scores, and return whether lower is better."""
    columns = layout.columns
    if columns.reference is not None:  # the columns hold answers, and the scores are the package's own
        return settle_direction([columns.metric or "exact match"], None, log, asked=columns.lower_is_better)
    stated = stated_direction((sheet, name) for run in layout.runs for sheet in run.sheets for name in run.rewards)
    metrics = metrics_of(examples.frame, columns)
    beyond_shares = np.count_nonzero((examples.rewards < 0) | (examples.rewards > 1))
    log.tally("meaning", partial(_check_meaning, columns, stated), metrics, beyond_shares)
    return columns.lower_is_better or bool(stated)


def _check_meaning(
    columns: RewardColumns, stated: bool | None, log: ReadingLog, metrics: list[str], beyond_shares: int
) -> None:
    metrics = list(dict.fromkeys(metrics))
    note_mixed_metrics(columns.rewards, metrics, log, are_shares=beyond_shares == 0)
    settle_direction([*columns.rewards, *metrics], stated, log, asked=columns.lower_is_better)


def _from_reward_table(table: RewardTable, columns: RewardColumns) -> Loaded:
    options = [each.name for each in declared(RewardColumns) if each.name != "lower_is_better"]
    if named := [name for name in options if getattr(columns, name)]:
        raise InputError(
            f"A RewardTable already knows its columns. Leave out {listing(named)}, or pass its to_frame() to choose "
            "others."
        )
    check_not_rewards(columns.extra, ["base", "costly", "delta"])
    frame = table.to_frame()
    if columns.lower_is_better:
        known = [name for name in ("base", "costly", "delta") if getattr(table, name) is not None]
        gains: dict[str, Any] = {name: negated(getattr(table, name)) for name in known}
        table = replace(table, **gains)
    return Loaded(
        table=replace(table, extra=pd.DataFrame({name: pick(frame, name) for name in columns.extra})),
        sources=(Source("RewardTable", len(table), checksum(frame)),),
        warnings=(),
        dropped={},
        unused=(),
        lower_is_better=columns.lower_is_better,
    )
