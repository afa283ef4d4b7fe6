"""Which system or segment changed, and how each has done."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ....analyses.watching.shifts import Measure, Shift, shifts_at
from ....analyses.watching.standing import cuts_in
from ....core.amounts import dollars
from ....core.arrays import Floats
from ....core.rewards import LEAST_ROWS
from ....core.served import REASONS
from .checks import Judged
from .result import Part
from .served import Served

SYSTEM = "system"
#: A share or a score that moves by less than this part of its range has not changed, nor an amount by this part of it.
_SLIGHT_SHARE = 0.02
_SLIGHT_AMOUNT = 0.1
#: Each such series is searched for a change of its own, at this share of alpha between them all.
_FOR_PARTS = 0.2


def _answer_scores(served: Served) -> Floats | None:
    """Return (n,) the score of each of the plan's answers, in the user's sign."""
    if served.scores is None:
        return None
    sign = -1 if served.lower_is_better and served.agrees_with is None else 1
    return np.where(served.traffic.is_planned, sign * served.scores.served, np.nan)


def _of_quality(served: Served) -> Iterator[Measure]:
    """Yield each system's own score and each segment's. The reference's is that of a random sample of requests."""
    scores, traffic = _answer_scores(served), served.traffic
    if scores is None or served.scores is None:
        return
    what = "agreement" if served.agrees_with else "loss" if served.lower_is_better else "score"
    slight = _SLIGHT_SHARE * float(np.ptp(served.scores.scale))
    for at, name in enumerate(served.router.systems):
        own = np.where(traffic.answered == at, scores, np.nan)
        if at == served.reference:
            sampled = np.where(traffic.is_shadowed, served.scores.trusted[:, at], np.nan) * (
                -1 if what == "loss" else 1
            )
            own = (
                sampled
                if np.isnan(own[traffic.is_shadowed]).sum() > np.isnan(sampled[traffic.is_shadowed]).sum()
                else own
            )
        if not np.isnan(own).all():
            yield Measure(SYSTEM, name, what, own, slight)
    for column, labels in served.segments.items():
        for name in sorted(set(labels)):
            own, rest = (np.where((labels == name) == each, scores, np.nan) for each in (True, False))
            yield Measure(column, name, what, own, slight, rest)


def _of_calls(served: Served) -> Iterator[Measure]:
    """Yield what needs no score: how often each system is called and fails, and what its replies are like."""
    log, is_planned = served.log, served.traffic.is_planned
    amounts = {"length": served.by_system(log.calls["tokens_out"]), "cost": served.costs}
    signals = {name: pd.to_numeric(log.calls[column], errors="coerce") for name, column in log.signals.items()}
    amounts |= {name: served.by_system(values) for name, values in signals.items() if name != "tokens_out"}
    for at, name in enumerate(served.router.systems):
        yield Measure(SYSTEM, name, "calls", np.where(is_planned, served.is_on_path[:, at], np.nan), _SLIGHT_SHARE)
        yield Measure(SYSTEM, name, "failures", served.has_failed[:, at], _SLIGHT_SHARE)
        for what, values in amounts.items():
            own = np.empty(0) if values is None else np.where(served.has_failed[:, at] == 0, values[:, at], np.nan)
            if np.isfinite(own).any():
                own[np.isinf(own)] = np.nan
                yield Measure(SYSTEM, name, what, own, _SLIGHT_AMOUNT * abs(float(np.nanmean(own))))
    for reason in REASONS:
        fell_back = np.asarray(log.requests["fallback"] == reason, dtype=np.float64)
        yield Measure("plan", reason, "fallbacks", fell_back, _SLIGHT_SHARE)
    for column, labels in served.segments.items():
        for name in sorted(set(labels)):
            yield Measure(column, name, "requests", (labels == name).astype(float), _SLIGHT_SHARE)


def _other_models(served: Served, before: slice, after: slice, since: str) -> Iterator[Shift]:
    """Yield each system whose replies mostly name another model than they did."""
    codes, names = pd.factorize(served.log.calls["model"])
    by_system = served.by_system(np.where(served.log.calls["model"] == "", np.nan, codes))
    for system, own in zip(served.router.systems, by_system.T, strict=True):
        runs = [each[~np.isnan(each)].astype(int) for each in (own[before], own[after])]
        if min(map(len, runs)) >= LEAST_ROWS:
            then, now = (int(np.bincount(each).argmax()) for each in runs)
            if np.mean(runs[0] == now) < 0.25 and np.mean(runs[1] == now) > 0.75:
                yield Shift(SYSTEM, system, "model", since, str(names[then]), str(names[now]))


def shifts(served: Served, changed: Judged | None, alpha: float) -> list[Shift]:
    """Return what moved when a part of the promise `changed`. If none did, return any score that moved by itself."""
    of_quality = list(_of_quality(served))
    if changed is not None:
        before, after = changed.runs
        since = served.time(after.start)
        first, *second = [of_quality, list(_of_calls(served))][:: 1 if changed.tracked.is_goal else -1]
        found = [shift for each in (first, *second) for shift in shifts_at(each, before, after, since, alpha / 2)]
        return [*found, *_other_models(served, before, after, since)]
    found = []
    for measure in of_quality:
        rows = np.flatnonzero(~np.isnan(measure.values))
        series = served.traffic.series(rows, measure.values[rows], (0.0, 0.0))
        if len(rows) > LEAST_ROWS and (cuts := cuts_in(series, _FOR_PARTS * alpha / len(of_quality))):
            start, cut = ([0, *(int(series.requests[each.start]) for each in cuts)])[-2:]
            found += shifts_at([measure], slice(start, cut), slice(cut, None), served.time(cut), alpha)
    return found


def shift_in_words(shift: Shift, reference: str) -> str:
    """Return a clause such as "small's score fell from 0.81 to 0.62"."""
    if isinstance(shift.before, str) or isinstance(shift.after, str):
        return f"{shift.name}'s replies come from {shift.after!r}, and no longer from {shift.before!r}"
    is_share = shift.what in ("agreement", "calls", "failures", "fallbacks", "requests")
    then, now = (
        f"{each:.0%}" if is_share else dollars(each) if shift.what == "cost" else f"{each:.3g}"
        for each in (shift.before, shift.after)
    )
    what = {
        "agreement": f"agreement with {reference}",
        "calls": "share of requests",
        "requests": "share of requests",
        "failures": "share of failed calls",
        "cost": "cost a call",
        "length": "length in tokens",
    }.get(shift.what, shift.what)
    subject = f"{shift.name}'s {what}" if shift.of == SYSTEM else f"the {what} for {shift.of} {shift.name!r}"
    if shift.what == "fallbacks":
        subject = f"the share that fell back because {REASONS[shift.name]}"
    return f"{subject} {'rose' if shift.after > shift.before else 'fell'} from {then} to {now}"


def parts(served: Served, rows: slice) -> Sequence[Part]:
    """Return how each system's answers and each segment have done on these `rows`."""
    traffic, scores = served.traffic, _answer_scores(served)
    members = {(SYSTEM, name): traffic.answered == at for at, name in enumerate(served.router.systems)}
    members |= {(column, name): own == name for column, own in served.segments.items() for name in sorted(set(own))}
    found = []
    for (of, name), is_member in members.items():
        own = (is_member & traffic.is_planned)[rows]
        if own.any():
            known = np.empty(0) if scores is None else scores[rows][own & ~np.isnan(scores[rows])]
            share = float(own.sum() / traffic.is_planned[rows].sum())
            found.append(Part(of, name, share, len(known), float(known.mean()) if len(known) else None))
    return found
