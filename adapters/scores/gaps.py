"""Calls that were left unmade at random: those with the status skipped, and under --partial, any that a table lacks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.arrays import Bools
from ...core.cautions import Caution
from ...core.cells import matches
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from ...core.statuses import OK, SKIPPED
from ...core.values import to_labels
from .layout import Layout, Needs
from .runs import STATUS, Run
from .statuses import FINE, statuses

#: With fewer scores than this, a system's others cannot be estimated.
LEAST_SCORED = 20
#: At most this share of the examples is left out so that systems which have all the others lack none.
_FEW = 0.05
_LENGTH = "tokens_out"


def fills_gaps(layout: Layout, needs: Needs, notes: Notes) -> bool:
    """Return whether skipped calls are kept, to be estimated."""
    return needs.fills_gaps and not (layout.is_partial or layout.repeat or layout.delta or notes.of_part)


def partial_hint(layout: Layout, needs: Needs, notes: Notes) -> str:
    """Return what to add to the refusal of a gap."""
    return " If the gaps are random, pass --partial." if fills_gaps(layout, needs, notes) else ""


def gaps_in(run: Run, layout: Layout) -> Bools:
    """Return (n, k) which of the run's calls were not made. In long form, an empty answer was still given."""
    status = statuses(run.frame)
    gaps = np.tile((status == SKIPPED)[:, None], len(run.columns))
    if layout.partial and not (layout.score and layout.compares_answers):
        is_blank = np.array([to_labels(run.frame[own.score]) == "" for own in run.columns.values()]).T
        gaps |= is_blank & np.isin(status, FINE)[:, None]
    return gaps


def without_examples(runs: Sequence[Run], own: Run, rows: Bools, layout: Layout) -> list[Run]:
    """Return the runs without the examples in these `rows` (n,) of one of them."""
    if len(runs) == 1:
        return [own.take(~rows)]
    ids = to_labels(own.frame[layout.id])[rows]
    return [run.take(~pd.Index(to_labels(run.frame[layout.id])).isin(ids)) for run in runs]


def with_gaps_marked(runs: Sequence[Run], layout: Layout, needs: Needs, notes: Notes) -> list[Run]:
    """Return the runs with a skipped call for each example that one lacks, or without the examples that have any."""
    if fills_gaps(layout, needs, notes):
        return _padded(runs, layout) if layout.partial and len(runs) > 1 else list(runs)
    if layout.partial:
        raise InputError("--partial is for plans among priced systems. To use the complete examples, pass --drop.")
    if layout.logged or layout.repeat or notes.of_part:
        return list(runs)
    examples = len(runs[0].frame)
    for at in range(len(runs)):
        is_gap = statuses(runs[at].frame) == SKIPPED
        runs = without_examples(runs, runs[at], is_gap, layout) if is_gap.any() else runs
    if lost := examples - len(runs[0].frame):
        message = f"Examples with a skipped call are left out: {lost:,}. That is sound if it was skipped at random."
        notes.add([Caution("missing", message, minor=True)])
    return list(runs)


def _padded(runs: Sequence[Run], layout: Layout) -> list[Run]:
    """Return the runs with the same examples, in the order of the fullest. An added row copies another run's."""
    ids = [pd.Index(to_labels(run.frame[layout.id])) for run in runs]
    fullest_first = sorted(range(len(runs)), key=lambda at: -len(ids[at]))
    every_id = pd.Index(np.concatenate([ids[at] for at in fullest_first]))
    is_first = ~every_id.duplicated()
    examples, every_id = pd.concat([runs[at].frame for at in fullest_first])[is_first], every_id[is_first]
    padded = []
    for run, own in zip(runs, ids, strict=True):
        frame = run.frame if STATUS in run.frame else run.frame.assign(**{STATUS: OK})
        of_calls = [name for each in run.columns.values() for name in each.names]
        added = examples[~every_id.isin(own)].filter([name for name in frame if name not in of_calls])
        frame = pd.concat([frame, added.assign(**{STATUS: SKIPPED})])
        order = np.argsort(every_id.get_indexer(pd.Index(to_labels(frame[layout.id]))), kind="stable")
        padded.append(replace(run, frame=frame.iloc[order]))
    return padded


def with_usable_gaps(scores: ScoreTable | PartialScores, needs: Needs, notes: Notes) -> ScoreTable | PartialScores:
    """Return the examples and systems whose gaps can be estimated. If those have none, it is a plain table.

    A cascade can read only a system that has every example, so a few examples are given up for that.
    """
    if isinstance(scores, ScoreTable) or scores.kind != "partial":
        return scores
    systems, is_seen = scores.table.systems, scores.is_seen
    rows = np.asarray(is_seen.any(axis=1))
    counts = is_seen.sum(axis=0)
    few = max(_FEW * rows.sum(), 1)
    is_nearly_full = rows.sum() - counts <= few
    is_wanted = scores.table.signals.keys() - {_LENGTH} or counts.max() <= LEAST_SCORED
    has_all = is_seen[:, is_nearly_full].all(axis=1)
    if is_wanted and np.sum(rows & ~has_all) <= few:
        rows = rows & has_all
    rows = rows & is_seen[:, [at for name in needs.in_full for at in matches(systems, name)]].all(axis=1)
    if lost := int(np.sum(is_seen.any(axis=1) & ~rows)):
        notes.remark(f"Examples that lack a reply which a plan may have to read are left out: {lost:,}.")

    counts = is_seen[rows].sum(axis=0)
    is_kept = (counts >= LEAST_SCORED) | (counts == rows.sum())
    if not is_kept.all():
        thin = [name for name, kept in zip(systems, is_kept, strict=True) if not kept]
        problem = f"Too few examples were scored for {listing(thin)}: it takes {LEAST_SCORED} to estimate the rest."
        if is_kept.sum() < 2 or needs.some_systems:
            raise InputError(f"{problem} Score more.")
        notes.caution("sampling", f"{problem} The verdict is about the other systems.")
    return scores.take(rows).of_systems(np.flatnonzero(is_kept).tolist())
