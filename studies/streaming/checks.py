"""The checks of a streamed input, and the sentence that says which of them saw only a sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...adapters.streaming.scores import StreamedScores
from ...analyses.checks.repeats import repeats
from ...analyses.checks.scales import scales
from ...analyses.checks.stage import CHECKS, check_scores
from ...analyses.checks.thin_data import thin_data
from ...core.cautions import Caution, SuspectedGroups
from ...core.rewards import LEAST_ROWS
from ...core.scores import ScoreTable

_NOT_REGROUPED = "Streamed rows are not regrouped for you, so the intervals may be too narrow."


def streaming_note(rows: int, sampled: int, on_the_sample: str) -> str:
    """Return the remark that so many `rows` were streamed. `on_the_sample` names what saw only `sampled` of them."""
    if sampled == rows:
        return f"The {rows:,} examples were streamed."
    return (
        f"The {rows:,} examples were streamed. Every cell was validated, and counts and estimates are from all of "
        f"them, but {on_the_sample} saw a random {sampled:,} and can miss what is rare."
    )


def from_sample(caution: Caution) -> Caution:
    """Return the caution, saying that its figures are those of a sample."""
    return replace(caution, message=f"{caution.message} This was seen in a sample.")


def check_streamed(streamed: StreamedScores) -> tuple[Caution, ...]:
    """Return every caution that a streamed input gives cause for. The columns that a router reads count as unnamed."""
    sample = _for_checks(streamed.sample)
    if not streamed.is_sampled:
        return tuple(map(_not_regrouped, check_scores(sample)))
    found = list(check_scores(sample, [check for check in CHECKS if check not in (thin_data, scales)]))
    has_repeats = any(caution.code == "repeats" and caution.could_reverse for caution in found)
    if not has_repeats and (by_column := _repeats_by_column(streamed)):
        found = [by_column, *(caution for caution in found if caution.code != "repeats")]
    # What is slight beside the error of a sample need not be slight beside that of all rows.
    found += [replace(caution, minor=False) for caution in scales(_with_extremes(streamed))]
    return (*thin_data(streamed.columns), *(from_sample(_not_regrouped(caution)) for caution in found))


def _for_checks(table: ScoreTable) -> ScoreTable:
    unnamed = pd.concat([table.unnamed, table.extra], axis=1)
    return replace(table, extra=pd.DataFrame(), unnamed=unnamed)


def _repeats_by_column(streamed: StreamedScores) -> Caution | None:
    """Return a caution for the first column whose repeated values matter, if any do."""
    for name, table in streamed.by_column.items():
        if len(table) < LEAST_ROWS:
            continue
        for caution in repeats(_for_checks(table)):
            if caution.columns == (name,) and not caution.minor:
                return caution
    return None


def _with_extremes(streamed: StreamedScores) -> ScoreTable:
    """Return the sample's scores and the most extreme of all, since one failure code can outweigh a million rows."""
    sample = streamed.sample
    scores = np.concatenate([sample.scores, streamed.extremes()])
    return ScoreTable(systems=sample.systems, scores=scores, relative=sample.relative, arrival=np.arange(len(scores)))


def _not_regrouped(caution: Caution) -> Caution:
    if isinstance(caution, SuspectedGroups) and not caution.minor:
        return Caution(caution.code, f"{caution.message} {_NOT_REGROUPED}", caution.columns)
    return caution
