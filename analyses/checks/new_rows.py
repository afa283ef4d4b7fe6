"""Signs that a router's new rows are unlike the audited ones, so that the audit's verdict may not hold on them.

A share counts as moved only if the change is both too large for chance, given the sizes of both samples, and large
enough to matter. So rows from the audited population seldom get a caution, however few or many they are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.scores import COSTLY
from ...serving.columns import Column, NumberColumn, RangedNumberColumn
from ...serving.profile import TrainingProfile
from ...serving.router import Router
from ...serving.rows import Rows
from ...serving.rules import Mix, Threshold

#: Twice the log likelihood ratio that two shares must show. Chance passes it about 3 times in 1,000.
_EVIDENCE = 9.0
#: A share of calls must change by this part of itself, or of the share without a call if that is smaller.
_CALLS_CHANGE = 0.15
#: Among many systems, one's share of calls must move by this much.
_SHARE_CHANGE = 0.05
#: The share of rows above a score must change by this much.
_SCORES_CHANGE = 0.1
#: The share of rows that are out of range, or unfamiliar in a way that some audited rows were, must rise by this much.
_ODD_ROWS_RISE = 0.05
#: What no audited row had is let pass in one new row for every this many times the audit's size.
_AUDITS_PER_ODD_ROW = 10
#: A mean must move by this many of the audited standard deviations, and by this many standard errors.
_MEAN_CHANGE = 0.5
_MEAN_ERRORS = 4
_AUDIT_AGAIN = "Score a sample of these rows with each system, and audit again."


@dataclass(frozen=True)
class TwoSamples:
    """The audited rows beside `new_rows` others, which are taken to be grouped as the audited ones were."""

    profile: TrainingProfile
    new_rows: int

    @property
    def independent_new_rows(self) -> float:
        """How many independent rows the new ones are worth."""
        return max(self.new_rows * self.profile.independent_rows / self.profile.rows, 1.0)

    def differ(self, audited_share: float, new_share: float) -> bool:
        """Return whether chance does not explain the gap between the shares, by the G test of two proportions."""
        sizes = (self.profile.independent_rows, self.independent_new_rows)
        shares = (audited_share, new_share)
        pooled = float(np.average(shares, weights=sizes))
        deviance = 2 * sum(size * _divergence(share, pooled) for size, share in zip(sizes, shares, strict=True))
        return deviance > _EVIDENCE

    def rose(self, audited_share: float, new_share: float) -> bool:
        """Return whether a share of odd rows has grown by enough to matter, and by more than chance."""
        return new_share - audited_share > _ODD_ROWS_RISE and self.differ(audited_share, new_share)

    def too_many_unseen(self, count: int) -> bool:
        """Return whether `count` rows of a kind that the audit never met are more than its size would explain."""
        return count > self.new_rows / (_AUDITS_PER_ODD_ROW * self.profile.independent_rows)


def _divergence(share: float, expected: float) -> float:
    """Return the Kullback-Leibler divergence between two coins."""
    sides = ((share, expected), (1 - share, 1 - expected))
    return sum(seen * math.log(seen / chance) for seen, chance in sides if seen > 0 and chance > 0)


def request_drift(router: Router, rows: Rows, calls: Sequence[float]) -> list[Caution]:
    """Return a `drift` caution for each way in which the rows differ from those that the router was fitted on.

    `calls` (k,) has the share of the rows on which its plan calls each system.
    """
    if len(rows) == 0:
        return []
    samples = TwoSamples(router.profile, len(rows))
    moved = []
    if isinstance(router.rule, Threshold):
        # Where the share of calls has moved, it goes without saying that the scores have.
        moved = list(_moved_calls(samples, calls[COSTLY])) or list(_moved_scores(samples, router.score(rows)))
    elif not isinstance(router.rule, Mix):
        moved = list(_moved_shares(samples, router, calls))
    return [*moved, *_column_drift(samples, router.columns, rows, router.unfamiliar_cells(rows))]


def _nearest(share: float, expected: float, others: Floats, at: int) -> float:
    """Return the point nearest to `share` between the `expected` share and `others[at]`, if there are others."""
    ends = [expected, *others[at : at + 1]]
    return float(np.clip(share, min(ends), max(ends)))


def _moved_shares(samples: TwoSamples, router: Router, calls: Sequence[float]) -> Iterator[Caution]:
    moves = []
    for at, (name, share, promised) in enumerate(zip(router.systems, calls, router.expected_calls, strict=True)):
        if promised is not None:
            expected = _nearest(share, promised, samples.profile.other_calls, at)
            if abs(share - expected) > _SHARE_CHANGE and samples.differ(expected, share):
                moves.append((abs(share - expected), name, share, expected))
    if moves:
        _, name, share, promised = max(moves)
        yield Caution(
            "drift",
            f"The plan calls {name!r} on {share:.1%} of these requests, against {promised:.1%} of those that it was "
            "chosen on. So its quality and its cost may have moved too. Choose again on requests like these.",
        )


def _moved_calls(samples: TwoSamples, share: float) -> Iterator[Caution]:
    budget = samples.profile.budget
    expected = samples.profile.call_share
    if expected is None:  # all that is known is that it kept within the budget
        expected = min(share, budget)
    expected = _nearest(share, expected, samples.profile.other_calls, COSTLY)
    matters = abs(share - expected) > _CALLS_CHANGE * min(expected, 1 - expected)
    if not matters or not samples.differ(expected, share):
        return
    against = f"against {expected:.1%} of rows like the audited ones"
    if share > budget:
        against = f"which is over its budget of {100 * budget:.3g}%"
    elif budget < 1:
        against += f", on a budget of {100 * budget:.3g}%"
    yield Caution(
        "drift",
        f"The router calls on {share:.1%} of these rows, {against}. They are unlike the audited rows, so its gain may "
        f"not hold either. {_AUDIT_AGAIN}",
    )


def _moved_scores(samples: TwoSamples, scores: Floats) -> Iterator[Caution]:
    audited = samples.profile
    moves = []
    for at, cut in enumerate(audited.score_cuts):
        share = float(np.mean(scores > cut))
        expected = _nearest(share, audited.shares_above[at], audited.fitted_shares_above, at)
        if abs(share - expected) > _SCORES_CHANGE and samples.differ(expected, share):
            moves.append((abs(share - expected), cut, expected, share))
    if moves:
        _, cut, expected, share = max(moves)
        yield Caution(
            "drift",
            f"The router's scores have moved: {share:.0%} of these rows score above {cut:.3g}, against {expected:.0%} "
            f"of rows like the audited ones. So its gain may not hold. {_AUDIT_AGAIN}",
        )


def _column_drift(
    samples: TwoSamples, columns: Sequence[Column], rows: Rows, unfamiliar: Mapping[str, Bools]
) -> Iterator[Caution]:
    """Yield cautions on the columns that a router reads. `unfamiliar` has each one's unfamiliar cells (n,)."""
    strange = []
    for column, expected in zip(columns, samples.profile.unfamiliar_shares, strict=True):
        cells = unfamiliar[column.name]
        if isinstance(column, NumberColumn):
            numbers = column.numbers(rows)
            cells = cells & np.isnan(numbers)
            yield from _moved_numbers(samples, column, numbers[~np.isnan(numbers)])
        if samples.rose(expected, cells.mean()) or (expected == 0 and samples.too_many_unseen(cells.sum())):
            strange.append(column.name)
    if strange:
        count = np.any([unfamiliar[name] for name in strange], axis=0).sum()
        yield Caution(
            "drift",
            f"In {listing(strange)}, {count:,} of {len(rows):,} rows hold a category, gap, text or vector unlike any "
            "audited row's, so their decisions are guesses. The column 'unfamiliar' marks them.",
            tuple(strange),
        )


def _moved_numbers(samples: TwoSamples, column: NumberColumn, numbers: Floats) -> Iterator[Caution]:
    if len(numbers) == 0:
        return
    if isinstance(column, RangedNumberColumn):
        change = _left_range(samples, column, numbers)
    else:
        change = _left_mean(samples, column, numbers)
    if change:
        yield Caution(
            "drift",
            f"In {column.name!r}, {change}. The router's decisions there are guesses. Check the column's units and "
            "any codes for missing values, or audit again on rows like these.",
            (column.name,),
        )


def _left_range(samples: TwoSamples, column: RangedNumberColumn, numbers: Floats) -> str | None:
    """Return how the numbers (n,) have left the audited range, if a few are far outside it or many are outside."""
    outside = (numbers < column.low) | (numbers > column.high)
    far = (numbers < column.far_below) | (numbers > column.far_above)
    if not samples.too_many_unseen(far.sum()) and not samples.rose(0, outside.sum() / samples.new_rows):
        return None
    furthest = numbers[np.argmax(np.maximum(column.low - numbers, numbers - column.high))]
    return (
        f"{outside.sum():,} of {samples.new_rows:,} rows lie outside the audited range of {column.low:.4g} to "
        f"{column.high:.4g}, as far as {furthest:.4g}"
    )


def _left_mean(samples: TwoSamples, column: NumberColumn, numbers: Floats) -> str | None:
    """Return how the numbers (n,) have moved, where only the audited mean and standard deviation are known.

    None of m values can be more than sqrt(m) standard deviations from their mean, which bounds the audited range.
    """
    audited = samples.profile
    standard = (numbers - column.centre) / column.scale
    was = f"the audited mean of {column.centre:.4g} (standard deviation {column.scale:.3g})"
    bound = math.sqrt(audited.rows)
    if samples.too_many_unseen(int(np.sum(np.abs(standard) > 3 * bound))):
        return f"numbers such as {numbers[np.argmax(np.abs(standard))]:.4g} lie far from {was}"
    standard = standard.clip(-3 * bound, 3 * bound)
    present_rows = samples.independent_new_rows * len(numbers) / samples.new_rows
    error = math.sqrt(1 / audited.independent_rows + max(standard.var(), 1) / present_rows)
    if abs(standard.mean()) > max(_MEAN_CHANGE, _MEAN_ERRORS * error):
        return f"the mean is {numbers.mean():.4g}, far from {was}"
    return None
