"""A production log, in which each request went to one system."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.cautions import Caution, in_doubt
from ...core.designs import LoggedDesign, LoggedSystem
from ...core.errors import listing
from ...core.notes import Notes
from ...core.scores import PartialScores, ScoreTable
from ..checks.columns import CheckedColumn
from ..inference.intervals import effective_groups, mean_interval
from .randomness import Excess, follows, follows_order, largest_excess, likeliest_cause
from .reduction import CrossFitPredictor, alpha_with, filled_in
from .suspected_causes import in_bands, named_causes, units_of_the_draw, unnamed_causes

#: The least effective rows of a system, and the least of them that are expected to have other than the usual score.
_LEAST_EFFECTIVE_ROWS = 30
_LEAST_EVENTS = 10
#: A mean weight is wrong if its distance from 1 is shown at the second of these. Rounding may explain the first.
_WEIGHT_SLACK = 0.02
_WEIGHT_LEVEL = 0.001
#: Another reading of the propensities is taken only if it fits the shares with a p-value above this.
_FITS = 0.01
#: A request had no chance of another system above this propensity. So small a share of them is let pass.
_CERTAIN = 0.999
_FEW_CERTAIN = 0.01
_UNLESS_AN_OUTCOME = " If that column comes from the call itself, remove it from the table."


def reduce_log(log: PartialScores, alpha: float, notes: Notes) -> ScoreTable:
    """Return every system's estimated score and cost on every request. Its `design` says how sound they are."""
    units = units_of_the_draw(log.table)
    log = _with_chances_of_what_ran(log, units, notes)
    predictor = CrossFitPredictor(log)
    chance = log.is_seen.mean(axis=0) if log.propensity is None else log.propensity[:, None]
    weights = log.is_seen / chance
    table = log.table
    table = replace(
        table,
        scores=filled_in(log.seen, chance, predictor.from_features(log.seen)),
        costs=None if table.costs is None else _costs(table.costs, chance, predictor),
    )
    groups = table.group_codes()
    systems = tuple(
        LoggedSystem(name, int(np.count_nonzero(own)), _effective_rows(own), float(own.mean()))
        for name, own in zip(table.systems, weights.T, strict=True)
    )
    faults = list(_too_thin(log, systems))
    if log.propensity is None:
        faults += _not_randomised(log, predictor, units, notes)
    else:
        faults += _without_overlap(log, weights, units)
        if not in_doubt(faults):
            faults += _against_stated_chances(log, weights, units)
    notes.add(faults)

    independent = [each.effective_rows for each in systems]
    if groups is not None:
        independent += [effective_groups(groups[own > 0]) for own in weights.T]
    effective_rows = _effective_rows(weights.sum(axis=1))
    design = LoggedDesign(
        kind="logged",
        is_sound=not in_doubt(faults),
        alpha=alpha_with(max(min(independent), _LEAST_EFFECTIVE_ROWS) - 1, alpha),
        systems=systems,
        effective_rows=effective_rows,
        uniform=mean_interval(table.scores.mean(axis=1), groups, alpha_with(effective_rows - 1, alpha)),
    )
    return replace(table, design=design, observed=log)


def _with_chances_of_what_ran(log: PartialScores, units: Ints | None, notes: Notes) -> PartialScores:
    """Mend propensities that the shares show to be one system's on every row, as causal tools write them."""
    stated = log.propensity
    if stated is None or not _has_two_systems(log) or (stated == 1).any():
        return log
    if _excess_by_chance(log, stated, units).p_value >= _WEIGHT_LEVEL:
        return log
    readings = [np.where(own, stated, 1 - stated) for own in log.is_seen.T]
    fitting = [at for at, each in enumerate(readings) if _excess_by_chance(log, each, units).p_value > _FITS]
    if len(fitting) != 1:
        return log
    message = (
        f"The systems' shares show that the propensity is the chance of {log.table.systems[fitting[0]]!r} on every "
        "row, and not of the system that ran. It is read that way. Check that this is what you logged."
    )
    notes.add([Caution("overlap", message, minor=True)])
    return replace(log, propensity=readings[fitting[0]])


def _has_two_systems(log: PartialScores) -> bool:
    """Return whether every request went to one of two systems, so that a propensity gives both chances."""
    return len(log.table.systems) == 2 and bool(log.has_any_seen.all())


def _excess_by_chance(log: PartialScores, propensity: Floats, units: Ints | None) -> Excess:
    """Compare two systems' shares with their chances, among requests that had about the same chances."""
    of_second = np.where(log.is_seen[:, 1], propensity, 1 - propensity).round(9)
    bands = in_bands(CheckedColumn("chance", pd.Series(of_second)))
    return largest_excess(log.is_seen / propensity[:, None], bands, units)


def _costs(costs: Floats, chance: Floats, predictor: CrossFitPredictor) -> Floats:
    """Return the filled costs (n, k). A system whose calls all cost the same simply has that price."""
    price = np.nanmax(costs, axis=0)
    is_fixed = price == np.nanmin(costs, axis=0)
    if is_fixed.all():
        return np.tile(price, (len(costs), 1))
    return np.where(is_fixed, price, filled_in(costs, chance, predictor.from_features(costs)))


def _effective_rows(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _remedy(log: PartialScores) -> str:
    """Say how much exploration gives every system enough rows, which it does whatever the rest of the policy is."""
    systems = len(log.table.systems)
    random_requests = math.ceil(systems * _rows_needed(log))
    if random_requests > len(log):
        return f"Send about {random_requests:,} requests to a system picked at random, and log that chance."
    share = math.ceil(100 * random_requests / len(log))
    return f"Picking the system at random for at least {share}% of {len(log):,} new requests would mend it."


def _rows_needed(log: PartialScores) -> float:
    """Return the effective rows that one system takes. Where nearly all scores are alike, as clicks are, it is more."""
    _, counts = np.unique(log.seen[log.is_seen], return_counts=True)
    unusual_share = max(counts.sum() - counts.max(), 1) / counts.sum()
    return float(max(_LEAST_EFFECTIVE_ROWS, _LEAST_EVENTS / unusual_share))


def _too_thin(log: PartialScores, systems: Sequence[LoggedSystem]) -> Iterator[Caution]:
    needed = _rows_needed(log)
    thin = sorted((each for each in systems if each.effective_rows < needed), key=lambda each: each.effective_rows)
    if thin:
        yield Caution(
            "overlap",
            f"The log cannot judge {listing([each.name for each in thin], 5)}. The rows of {thin[0].name!r} are worth "
            f"only {thin[0].effective_rows:.3g} evenly drawn ones, and it takes {needed:,.0f}. {_remedy(log)}",
        )


def _without_overlap(log: PartialScores, weights: Floats, units: Ints | None) -> Iterator[Caution]:
    """Yield the signs that some requests had no chance of some system, or that the propensities are wrong."""
    assert log.propensity is not None
    certain = np.flatnonzero(log.propensity > _CERTAIN)
    if len(certain):
        names = certain + 1 if log.table.ids is None else log.table.ids[certain]
        yield Caution(
            "overlap",
            f"{len(certain):,} of {len(log):,} requests, such as {listing(names[:3].tolist())}, could have gone to "
            f"only one system, so the log says nothing of the others there. {_remedy(log)}",
            minor=len(certain) <= _FEW_CERTAIN * len(log),
        )
    level = _WEIGHT_LEVEL / weights.shape[1]
    errors = [mean_interval(own - 1, units, level) for own in weights.T]
    wrong = {
        name: 1 + error.estimate for name, error in zip(log.table.systems, errors, strict=True) if error.p_value < level
    }
    if wrong:
        name, mean = max(wrong.items(), key=lambda each: abs(each[1] - 1))
        cause = "The propensity may not be the chance of the system that ran."
        if mean < 1:
            cause = f"About {1 - mean:.0%} of requests may never get it, unless the propensities are wrong."
        seen = f"The weights of {listing(wrong, 5)} should average 1, and those of {name!r} average {mean:.2f}."
        yield Caution("overlap", f"{seen} {cause} {_remedy(log)}", minor=abs(mean - 1) <= _WEIGHT_SLACK)


def _against_stated_chances(log: PartialScores, weights: Floats, units: Ints | None) -> Iterator[Caution]:
    """Yield a caution if, on some kind of request, a system ran more often than its propensities say."""
    assert log.propensity is not None
    causes = [*named_causes(log.table), *(each for each in unnamed_causes(log) if each.is_of_request)]
    found: dict[str | None, Excess] = {each.name: largest_excess(weights, each.bands, units) for each in causes}
    if _has_two_systems(log):
        found[None] = _excess_by_chance(log, log.propensity, units)
    name = min(found, key=lambda each: found[each].p_value, default=None)
    if not found or found[name].p_value >= _WEIGHT_LEVEL / len(found):
        return
    excess = found[name]
    alike = "their stated chances" if name is None else repr(name)
    yield Caution(
        "overlap",
        f"On {excess.rows.sum():,} requests that are alike in {alike}, {log.table.systems[excess.system]!r} ran "
        f"{excess.ratio:.2f} times as often as the propensities say. Log the chance that each request had of the "
        "system that ran, after any rule or fallback that overrides the pick."
        + (_UNLESS_AN_OUTCOME if name in log.table.unnamed else ""),
        () if name is None else (name,),
        minor=excess.ratio - 1 <= _WEIGHT_SLACK,
    )


def _not_randomised(
    log: PartialScores, predictor: CrossFitPredictor, units: Ints | None, notes: Notes
) -> Iterator[Caution]:
    """Yield the signs that the systems were not picked at random in fixed shares."""
    remedy = f"Pass the chance of each pick as --propensity, if there was one. {_remedy(log)}"
    causes = list(unnamed_causes(log))
    has_no_times = not any(each.is_time for each in causes)
    if follows(log.is_seen, predictor.features, units):
        yield Caution("overlap", f"The log is not randomised: the features predict which system ran. {remedy}")
    elif cause := likeliest_cause(log.is_seen, causes, units):
        seen = f"The log is not randomised in fixed shares: {cause.name!r} predicts which system ran."
        unless = "" if cause.is_time else _UNLESS_AN_OUTCOME
        yield Caution("overlap", f"{seen} {remedy}{unless}", (cause.name,))
    elif has_no_times and _is_in_blocks(log):
        notes.caution(
            "drift",
            "Each system's rows stand together. If the file is only sorted, that is harmless. If the systems ran at "
            "different times, the log is not randomised, and time may explain any difference.",
        )
    elif has_no_times and follows_order(log.is_seen, units):
        yield Caution("overlap", f"The log is not randomised in fixed shares: they change down the rows. {remedy}")
    elif predictor.features.shape[1] == 0 and not causes:
        notes.remark("Systems are taken to have been picked at random in fixed shares. Name --features to test that.")


def _is_in_blocks(log: PartialScores) -> bool:
    spans = (np.flatnonzero(own) for own in log.is_seen.T)
    return all(rows[-1] - rows[0] + 1 == len(rows) for rows in spans)
