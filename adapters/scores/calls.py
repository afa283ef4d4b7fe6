"""From a run's rows to its calls: each one scored and priced, and each example once."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.cells import normalised
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.statuses import BLAMELESS, FAILURES, SKIPPED, UNANSWERED, UNSCORED
from ...core.values import are_distinct_names, place_of, refuse, to_labels, to_names, try_numbers
from ..answers.grading import right_answers, score_answers
from ..tables.files import totals_row
from ..tables.hints import hinted
from ..tables.table import Column
from .call_costs import SystemCosts, read_amounts
from .gaps import fills_gaps, gaps_in, partial_hint
from .layout import NEEDS_BOTH, Layout, Needs, ReplyColumn, given
from .replies import check_signals_priced, is_unanswered, reply_values
from .runs import STATUS, CallColumns, Run
from .statuses import FINE, statuses

SCORES_ARE_NUMBERS = "Scores are numbers, or True and False."
LARGEST_SCORE = 1e100
#: A row of totals is looked for among this many last rows, and needs as many above it.
LAST_ROWS = 8
_TOTALS_TOLERANCE = 1e-4
#: Where `Notes.counted` has the requests that were refused or too long, those of them that had a score, and failures.
UNANSWERED_REQUESTS = "unanswered requests"
_OVERRULED = "unanswered requests with a score"
FAILED_CALLS = "failed calls"
#: Where it has the examples that --drop left out.
DROPPED_EXAMPLES = "dropped examples"
_INCOMPLETE = "incomplete examples"
#: A column with no more different words than this holds grades.
MOST_GRADES = 10


@dataclass(frozen=True, eq=False)
class Calls:
    """The calls in a `run` of n rows and k systems. Each array is (n, k), with NaN for a call that was not made.

    Attributes:
        score: what each scored, in the user's sign.
        cost: what each cost, if that is known.
        replies: what else its reply brought, with NaN where it does not say.
        label: its trusted score, with NaN where it has none.
    """

    run: Run
    score: Floats
    cost: Floats | None
    replies: Mapping[ReplyColumn, Floats]
    label: Floats | None

    def __len__(self) -> int:
        return len(self.score)

    @property
    def frame(self) -> pd.DataFrame:
        return self.run.frame

    def take(self, rows: Ints) -> "Calls":
        return self.changed(self.run.take(rows), lambda values: values[rows])

    def changed(self, run: Run, change: Callable[[Floats], Floats]) -> "Calls":
        """Return the calls of another `run`, with this `change` made to each array."""
        cost, label = (None if values is None else change(values) for values in (self.cost, self.label))
        replies = {reply: change(values) for reply, values in self.replies.items()}
        return Calls(run, change(self.score), cost, replies, label)


def lowest_score(runs: Sequence[Run], layout: Layout) -> float:
    """Return what an unanswered request scores: the worst of any answer's, or the end of a scale from 0 to 1."""
    if layout.reference or not layout.score or not all(STATUS in run.frame for run in runs):
        return 0.0
    answers = (
        try_numbers(run.frame[layout.score])[0][~np.isin(statuses(run.frame), (*UNANSWERED, UNSCORED))] for run in runs
    )
    seen = np.concatenate([list((layout.grades or {}).values()), *answers])
    seen = seen[np.isfinite(seen)]
    tool = runs[0].sheets[0].tool
    is_loss = layout.lower_is_better or (tool is not None and tool.lower_is_better.get(layout.score, False))
    if ((seen >= 0) & (seen <= 1)).all():
        return float(is_loss)
    return float(seen.max() if is_loss else seen.min())


def without_unscored(runs: Sequence[Run], layout: Layout, needs: Needs, notes: Notes) -> list[Run]:
    """Return the runs without the calls that lack a score and say why, and without the examples left incomplete.

    A tool's sample needs to give no reason. Any other missing score stays, to be refused. Unanswered requests stay
    too, to be given the lowest score, and if the command `needs` the worst case, so do failed calls.
    """
    score = layout.score
    if not score or not all(STATUS in run.frame for run in runs):
        return list(runs)
    reasons: Counter[str] = Counter()
    lost: set[str] = set()
    scored = []
    for run in runs:
        status = statuses(run.frame)
        is_fine = np.isin(status, FINE)
        values, is_text = try_numbers(run.frame[score])
        is_blank = np.isnan(values) & ~is_text
        if layout.reference:
            is_blank = (to_labels(run.frame[score]) == "") | np.isin(status, FAILURES)
        unscored = is_blank & (~is_fine | (run.sheets[0].tool is not None and not layout.reference))
        unscored |= (status == UNSCORED) & (not layout.reference)
        is_refused = np.isin(status, UNANSWERED)
        is_failure = np.isin(status, FAILURES) | (unscored & ~np.isin(status, (*FINE, *UNANSWERED, *BLAMELESS)))
        notes.counted[UNANSWERED_REQUESTS] += int(is_refused.sum())
        notes.counted[_OVERRULED] += int(np.sum(is_refused & ~is_blank & (not layout.reference)))
        notes.counted[FAILED_CALLS] += int(is_failure.sum())
        unscored &= ~(is_refused | (is_failure & needs.at_worst))
        unscored &= ~((status == SKIPPED) & fills_gaps(layout, needs, notes))
        reasons.update(np.where(is_fine, UNSCORED, status)[unscored].tolist())
        if layout.id:
            ids = to_labels(run.frame[layout.id])
            lost |= set(ids[unscored]) - set(ids[~unscored])
        scored.append(run.take(~unscored))
    if not reasons:
        note_unscored(layout, notes)
        return scored
    if lost:
        scored = [run.take(~pd.Index(to_labels(run.frame[layout.id])).isin(lost)) for run in scored]

    notes.unscored += reasons
    notes.counted[_INCOMPLETE] = len(lost)
    if any(run.frame.empty for run in scored):
        counts = _by_reason(reasons)
        raise InputError(f"No example has a score from every system. Samples without one: {counts}. Run them again.")
    note_unscored(layout, notes)
    return scored


def _by_reason(reasons: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in reasons.most_common())


def note_unscored(layout: Layout, notes: Notes) -> None:
    """Caution about the calls that have no score, once those of the whole input are counted."""
    if (unanswered := notes.counted[UNANSWERED_REQUESTS]) and not notes.of_part:
        message = f"{unanswered:,} requests were refused or too long, and get the lowest score."
        if overruled := notes.counted[_OVERRULED]:
            message += (
                f" {overruled:,} of them had a score. Where a refusal is the right answer, give it the status ok."
            )
        notes.remark(message)
    if not notes.unscored or notes.of_part:
        return
    counts = _by_reason(notes.unscored)
    left_out = (
        "They are left out."
        if layout.logged
        else f"{notes.counted[_INCOMPLETE]:,} examples thus lack a system, and are left out for all."
    )
    message = f"Samples with no score: {counts}. {left_out} If hard ones fail more often, the rest are biased."
    notes.caution("missing", message, (str(layout.score),))


def read_calls(run: Run, layout: Layout, needs: Needs, notes: Notes, lowest: float) -> Calls:
    """Return the run's calls, refusing or dropping faulty rows. Any that went unanswered get the `lowest` score."""
    about = needs.about(layout)
    if layout.reference:
        run = run.take(_with_right_answers(run.frame[layout.reference], notes))
    by_column = {name: _scores(run.frame, name, layout, notes) for name in run.scores}
    scores = np.array([by_column[each.score] for each in run.columns.values()]).T
    if layout.score and STATUS in run.frame:
        status = statuses(run.frame)
        is_overruled = np.isin(status, (*UNANSWERED, *FAILURES) if needs.at_worst else UNANSWERED)
        gets_lowest = is_overruled[:, None] | (~np.isin(status, FINE)[:, None] & np.isnan(scores))
        scores = np.where(gets_lowest, lowest, scores)
    made = _made(run, scores, layout, notes)
    if fills_gaps(layout, needs, notes):
        made = made & ~gaps_in(run, layout)

    amounts = [
        [read_amounts(run.frame[name], made[:, at], layout) for name in own.priced_by]
        for at, own in enumerate(run.columns.values())
    ]
    kept = _usable(run, scores, amounts, made, layout, notes, partial_hint(layout, needs, notes))
    if len(kept) < len(scores):
        run, scores, made = run.take(kept), scores[kept], made[kept]
        amounts = [[column[kept] for column in own] for own in amounts]

    def each_systems(read: Callable[[str, CallColumns], Floats]) -> Floats:
        return np.where(made, np.array([read(*each) for each in run.columns.items()]).T, np.nan)

    def costs(system: str, _: CallColumns) -> Floats:
        at = list(run.columns).index(system)
        own = SystemCosts(run, system, made[:, at], amounts[at], layout, notes)
        return own.costs(in_dollars=needs.costs != "if named")

    calls = Calls(
        run=run,
        score=np.where(made, scores, np.nan),
        cost=each_systems(costs) if layout.has_costs else None,
        replies={reply: each_systems(partial(_of_reply, run.frame, reply)) for reply in needs.replies(layout)},
        label=each_systems(lambda _, own: _labels(run.frame[own.label], layout)) if layout.label else None,
    )
    for at, own in enumerate(run.columns.values()):
        check_signals_priced(run.frame, own, {reply: values[:, at] for reply, values in calls.replies.items()})
    if not notes.of_part:
        _point_out_totals(calls, notes)
    if not layout.id or len(calls) == 0:
        return calls
    calls = _without_repeats(calls, layout, about, notes)
    return _averaged(calls, layout, about, notes) if layout.repeat and len(calls) else calls


def _with_right_answers(reference: Column, notes: Notes) -> Ints:
    lacking = np.array([not own for own in right_answers(reference)], dtype=bool)
    remedy = "Write an answer, or a list of them."
    return notes.drop_or_refuse(reference, lacking, problem="gives no answer", remedy=remedy, counted_as="no reference")


def _scores(frame: pd.DataFrame, name: str, layout: Layout, notes: Notes) -> Floats:
    """Return the scores (n,) in a column of numbers, grades or answers, with NaN where one is missing."""
    column = frame[name]
    if not layout.reference:
        return graded(column, layout.grades)
    ran = statuses(frame) != SKIPPED
    if (layout.logged or layout.partial) and not layout.score:  # a wide table has no answer where none was asked for
        ran = to_labels(column) != ""
    if ran.all():
        return score_answers(column, frame[layout.reference], layout.metric or "match", notes)
    scores = np.full(len(frame), np.nan)
    scores[ran] = score_answers(column[ran], frame[layout.reference][ran], layout.metric or "match", notes)
    return scores


def graded(column: Column, grades: Mapping[str, float] | None) -> Floats:
    """Return the scores (n,) in a column of numbers or of `grades`, with NaN where one is missing."""
    values, is_text = try_numbers(column)
    if grades is not None:
        by_word = {normalised(word): score for word, score in grades.items()}
        codes, words = pd.factorize(to_labels(column))
        named = np.array([by_word.get(normalised(word), np.nan) for word in words])[codes]
        is_text = is_text & np.isnan(named)
        values = np.where(np.isnan(named), values, named)
        refuse(column, is_text, "is not among the grades", f"Add it to --grades, which has {listing(grades)}.")
    elif is_text.any():
        refuse(column, is_text, "is not a number", f"{SCORES_ARE_NUMBERS} {_remedy_for_words(column, is_text)}")
    refuse(column, np.isfinite(values) & (np.abs(values) > LARGEST_SCORE), "is too large", "Rescale it.")
    return values


def _remedy_for_words(column: Column, is_text: Bools) -> str:
    words = sorted(set(to_labels(column[is_text])))
    if len(words) > MOST_GRADES or is_text.mean() < 0.5:
        return "To score answers, pass --reference COL."
    grades = shlex.quote(",".join(f"{word}=SCORE" for word in words))
    return (
        f"To score grades, pass --grades {grades}, or name the right one with --reference WORD. To score answers, pass "
        "--reference COL."
    )


def _labels(column: Column, layout: Layout) -> Floats:
    labels = graded(column, layout.grades)
    refuse(column, np.isinf(labels), "is infinite", "Write a number, or leave it empty if the row has no label.")
    return labels


def _of_reply(frame: pd.DataFrame, reply: ReplyColumn, _: str, own: CallColumns) -> Floats:
    return reply_values(frame, reply, own.replies.get(reply))


def _made(run: Run, scores: Floats, layout: Layout, notes: Notes) -> Bools:
    """Return (n, k) which calls were made: all of them, or in a log, one a row."""
    if run.ran is not None:
        return np.asarray(run.ran[:, None] == np.arange(scores.shape[1]))
    is_filled = ~np.isnan(scores)
    if layout.logged:
        remedy = "A log has the score of only the system that ran. If all systems ran, leave out --logged."
        refuse(run.frame[run.scores[0]], is_filled.sum(axis=1) > 1, "is in a row with several scores", remedy)
        return np.asarray(is_filled | ~is_filled.any(axis=1, keepdims=True))  # a row with none then lacks a score
    lacks_whole_rows = len(run.scores) > 1 and len(scores) and not is_filled.all(axis=1).any()
    if lacks_whole_rows and not (notes.of_part or layout.partial):
        counts = " and ".join(
            f"{name!r} has {count:,}" for name, count in zip(run.scores, is_filled.sum(axis=0), strict=True)
        )
        raise InputError(
            f"No row has {'both rewards' if len(run.scores) == 2 else 'every score'}: {counts}. A log of only the "
            "system that ran takes --logged. Otherwise run every system on the same examples."
        )
    return np.ones(scores.shape, dtype=bool)


def _usable(
    run: Run, scores: Floats, amounts: Sequence[Sequence[Floats]], made: Bools, layout: Layout, notes: Notes, hint: str
) -> Ints:
    """Return the positions of the rows in which every call that was `made` (n, k) has a finite score and cost.

    `amounts` has, for each system, the columns (n,) that price its calls. The `hint` ends the refusal of a gap.
    """
    usable = np.ones(len(scores), dtype=bool)

    def require_finite(name: str, values: Floats, rows: Bools, kind: str, remedy: str) -> None:
        for faulty, problem, fix, reason in (
            (np.isnan(values), "is missing", remedy, f"an empty {kind}"),
            (np.isinf(values), "is infinite", "Make it finite.", f"an infinite {kind}"),
        ):
            faulty = faulty & rows & usable
            if faulty.any():
                notes.drop_or_refuse(run.frame[name], faulty, problem=problem, remedy=fix, counted_as=reason)
                usable[faulty] = False

    lacks_score = NEEDS_BOTH if len(run.scores) == 2 and not layout.logged else "Give every call its score."
    lacks_score += hint
    may_lack_cost: Bools | bool = False
    if STATUS in run.frame:  # a log of calls may say that a cost is unknown
        may_lack_cost = is_unanswered(run.frame) | (not layout.drop)
    for at, own in enumerate(run.columns.values()):
        rows = made[:, at]
        require_finite(own.score, scores[:, at], rows, "reward", lacks_score)
        for name, values in zip(own.priced_by, amounts[at], strict=True):
            require_finite(
                name, values, rows & ~(np.isnan(values) & may_lack_cost), "cost", "Give every call its cost."
            )
        for reply, name in own.replies.items():
            if reply.option == "also":
                values = reply_values(run.frame, reply, name)
                is_needed = rows & ~(np.isnan(values) & is_unanswered(run.frame))
                require_finite(name, values, is_needed, "second score", "Give every call its score.")
    return np.flatnonzero(usable)


def _point_out_totals(calls: Calls, notes: Notes) -> None:
    scores = calls.score if calls.run.ran is None else np.nansum(calls.score, axis=1, keepdims=True)
    ranges = np.ptp(scores, axis=0) if len(scores) else np.zeros(0)
    for at in range(max(len(calls) - LAST_ROWS, LAST_ROWS), len(calls)):
        row, above = scores[at], scores[:at]
        if is_sum_or_mean(row, above.sum(axis=0), at, ranges) and not (above == row).any(axis=0).all():
            notes.add([totals_row(place_of(calls.frame.index, at), calls.run.scores)])


def is_sum_or_mean(row: Floats, sums: Floats, count: int, ranges: Floats) -> bool:
    """Return whether scores (k,) are the `sums` (k,) of `count` other rows, or their means.

    Where the scores' `ranges` (k,) are narrow beside their size, every row is near the mean, so it has to be nearer.
    """
    means = sums / count
    slack = np.clip(ranges / 1000, 1e-12 * np.abs(means), _TOTALS_TOLERANCE * np.abs(means))
    return bool(np.allclose(row, sums, rtol=_TOTALS_TOLERANCE, atol=0) or (np.abs(row - means) <= slack).all())


def _without_repeats(calls: Calls, layout: Layout, about: Sequence[str], notes: Notes) -> Calls:
    """Return the calls with each id once, or once for each sample that the column `repeat` numbers."""
    frame = calls.frame
    ids = frame[layout.id]
    if not layout.repeat and are_distinct_names(ids):
        return calls
    keys = pd.DataFrame({at: to_names(frame[name]) for at, name in enumerate(given(layout.id, layout.repeat))})
    faulty = keys.duplicated().to_numpy()
    if not faulty.any():
        return calls

    # Of exact copies one is kept. Rows that share their keys and disagree all go, since either may be right.
    read = [*(name for own in calls.run.columns.values() for name in own.names), *about, *given(layout.system)]
    cells = frame.filter(list(dict.fromkeys(read))).reset_index(drop=True).astype(str)
    unusable: Bools = pd.concat([cells, keys], axis="columns").duplicated().to_numpy(copy=True)
    unusable[~unusable] = keys[~unusable].duplicated(keep=False).to_numpy()

    remedy = "Remove it." if layout.repeat else _remedy_for_repeated_ids(frame, layout)
    problem = f"repeats an earlier id with the same {layout.repeat!r}" if layout.repeat else "repeats an earlier id"
    if np.sum(~unusable) < len(keys.drop_duplicates()) / 2:
        refuse(
            ids,
            faulty,
            problem,
            f"Most values of {layout.id!r} name several different rows, so it is not an id. {remedy}",
        )
    faulty = unusable if notes.may_drop else faulty
    return calls.take(notes.drop_or_refuse(ids, faulty, problem=problem, remedy=remedy, counted_as="a repeated id"))


def _remedy_for_repeated_ids(frame: pd.DataFrame, layout: Layout) -> str:
    id_column = str(layout.id)
    if layout.logged:
        return "A log has one row for each request. If the column names a user, pass it as --group."
    if counter := sample_counter(frame, [id_column]):
        return f"If these are samples of one example, pass --repeat {shlex.quote(counter)}."
    remedy = "If these are samples of one example, number them in a column and pass it as --repeat."
    if not layout.score and all(name in frame for name in layout.named_systems):  # no runs are joined on the id
        remedy += f" If they only belong together, pass --group {shlex.quote(id_column)}, and no --id."
    return remedy


def sample_counter(frame: pd.DataFrame, keys: Sequence[str]) -> str | None:
    """Return a column that seems to number the rows which share their `keys`, or None."""
    for name in hinted("repeat", list(map(str, frame))):
        if name not in keys and not frame.duplicated([*keys, name]).any():
            return name
    return None


def _averaged(samples: Calls, layout: Layout, about: Sequence[str], notes: Notes) -> Calls:
    """Return one row for each id, with the mean of its samples' scores, costs and labels."""
    frame = samples.frame
    example_of, _ = pd.factorize(to_labels(frame[layout.id]))
    _, first_sample, sizes = np.unique(example_of, return_index=True, return_counts=True)

    def mean_by_example(values: Floats) -> Floats:
        return np.array([np.bincount(example_of, weights=own) / sizes for own in values.T]).T

    remedy = "What is known before the call is the same for all samples: leave it out, or check --id."
    for name in about:
        if name in frame:
            labels = to_labels(frame[name])
            refuse(
                frame[name],
                labels != labels[first_sample][example_of],
                "differs from the example's first sample",
                remedy,
            )
    if samples.label is not None:
        labelled = mean_by_example(np.where(np.isnan(samples.label), 0.0, 1.0))
        if partly := int(np.sum((labelled > 0) & (labelled < 1))):
            raise InputError(
                f"{partly:,} examples have labels on only some of a system's samples. Label all samples of an example "
                "or none, or keep one sample of each and leave out --repeat."
            )
    notes.remark(f"{len(frame):,} samples were averaged into {len(sizes):,} examples.")
    return samples.changed(samples.run.take(first_sample), mean_by_example)
