"""Holds a served plan to its promise, from its own log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....adapters.scores.served import read_served
from ....core.cautions import Caution, in_doubt
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.records import Estimate, Provenance, version
from ....core.served import REASONS, SHADOW
from ....core.wording import joined, rounded
from ....serving.router import Router
from ..result import CallShare, Check
from ..settings import EvaluateSettings
from ..verdict import without_verdict
from .changes import parts, shifts
from .checks import Judged, Parts, alarm_rates, judged
from .result import Watch
from .served import Served, own_calls
from .timeline import dollars_saved, periods
from .verdict import settling, watch_verdict, when

_DAY = 1 / 365.25
#: A promise is not called kept if its latest evidence is this many days older than the log's latest request.
_STALE_DAYS = 7
#: Nor if the cap denied this share of the requests any chance of a shadow call.
_MANY_CAPPED = 0.05
#: Requests that got no answer are a caution above this share.
_MANY_UNANSWERED = 0.01
#: Replies that agree less often than this are taken to be free text.
_SELDOM = 0.1
#: A new plan is suggested from this many explored requests on.
_ENOUGH_TO_REFIT = 100
_PRESSING = ("broken", "open", "kept")
_NOT_TRUSTED = "No verdict: this log cannot show the plan's quality. Mend what the cautions name."


def watch_logs(router: Router, name: str, paths: Sequence[str], settings: EvaluateSettings) -> Watch:
    """Return how the router has done in the logs that it wrote. `name` is its file's, for messages."""
    if settings.against is not None or settings.against_col:
        raise InputError(
            "A served log has only the calls of its own plan, so no rival can be judged on it. Compare them on a table."
        )
    if router.promise is not None and (settings.cost is not None or settings.worth is not None):
        raise InputError("--cost and --worth are for a router from audit. A plan from choose is priced in dollars.")
    notes = Notes()
    if settings.up_to is not None:
        notes.remark("--up-to is passed over, since a served log may be looked at without limit.")
    log = own_calls(read_served(paths, settings, settings.since, notes), router, name, notes)
    return watched(Served(router, log, settings, notes))


def watched(served: Served) -> Watch:
    """Return the result, which holds only if nothing raises an alarm and the scores can be believed."""
    alpha, notes, traffic = served.settings.alpha, served.notes, served.traffic
    promised = Parts(served)
    rates = alarm_rates(promised.tracked, alpha)
    found = [judged(each, alpha, rate) for each, rate in zip(promised.tracked, rates, strict=True)]
    known = [each for each in found if each.standing is not None]
    quality = next((each for each in known if each.tracked.is_goal or each.tracked.name == "Mean score"), None)
    design = "none" if quality is None else next(c.design for c in promised.comparisons if len(c.margins))
    evidence = "agreement" if design == "scores" and served.agrees_with else design

    doubts = [*_untrusted(served, promised, quality), *_gaps(served, quality)]
    notes.add([*doubts, *_of_requests(served)])
    notes.sum_up_dropped()
    alarms = [each for each in known if each.is_alarm and each.tracked.promise]
    alarms.sort(key=lambda each: _PRESSING.index(each.check.status))
    reported = [each for each in found if each in alarms or not each.tracked.is_guard]
    checks = _checks(reported, may_be_kept=not in_doubt(doubts))
    changed = next((each for each in alarms or filter(None, [quality]) if each.before is not None), None)
    found_shifts = shifts(served, changed, alpha)
    lately = slice(None) if changed is None else changed.runs[1]
    found_parts = parts(served, lately)
    is_open = [each for each in reported if each.check.status == "open"]
    advice = settling(served, is_open[0], design) if is_open and all(c.status != "broken" for c in checks) else None
    verdict = watch_verdict(served, checks, alarms, found_shifts, found_parts, advice)

    def figure(name: str) -> Estimate | None:
        return next((each.figure for each in known if each.tracked.name == name), None)

    over_time = periods(served, None if quality is None else quality.tracked, alpha)
    costs, log = served.call_costs, served.log
    planned = served.is_on_path[lately][traffic.is_planned[lately]]
    shares = (planned.sum(axis=0) / max(len(planned), 1)).tolist()
    calls = zip(served.router.systems, shares, served.router.expected_calls, strict=True)
    can_refit = np.sum(traffic.is_explored[lately]) >= _ENOUGH_TO_REFIT
    result = Watch(
        n=len(traffic),
        holds=not alarms,
        verdict=replace(verdict, in_doubt=notes.in_doubt),
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        checks=tuple(checks),
        provenance=Provenance(version(), 0, served.settings.recorded(), tuple(notes.sources)),
        start=served.time(0),
        end=served.time(-1),
        reference=served.router.reference,
        evidence=evidence,
        comparisons=0 if quality is None else len(quality.tracked.margins),
        score=figure("Mean score"),
        kept=figure("Quality kept") or (figure("Agreement") if served.is_as_promised else None),
        agreement=figure("Agreement"),
        saving=figure("Saving"),
        changed=None if changed is None else served.time(changed.runs[1].start),
        dollars_spent=None if costs is None else float(costs.sum()),
        dollars_shadowing=None if costs is None else float(costs[log.calls["role"] == SHADOW].sum()),
        dollars_saved=dollars_saved(served, over_time, alpha),
        calls=tuple(CallShare(*each) for each in calls if any(each[1:])),
        fallbacks={str(reason): int(count) for reason, count in log.requests["fallback"].value_counts().items()},
        shifts=tuple(found_shifts),
        parts=tuple(found_parts),
        shadow=float(traffic.is_shadowed[lately].mean()),
        shadow_to_settle=None if advice is None else advice.shadow,
        quality_name="" if quality is None else quality.tracked.name,
        quality_line=None if quality is None else quality.tracked.line,
        periods=tuple(over_time),
        dropped=notes.left_out,
        quality_is_share=quality is not None and quality.tracked.is_share,
        saving_line=next((each.tracked.line for each in reported if each.tracked.name == "Saving"), None),
        refit_columns=tuple(map(str, log.features)) if can_refit else None,
    )
    is_untrusted = any(each.code in ("scale", "scoring") and each.could_reverse for each in doubts)
    return without_verdict(result, _NOT_TRUSTED) if is_untrusted and result.holds else result


def _checks(reported: Sequence[Judged], *, may_be_kept: bool) -> list[Check]:
    """Return one check for each promise. Of a floor for every segment, that is the check of the most pressing one."""
    by_promise: dict[str, list[Check]] = {}
    for each in reported:
        check = each.check
        if check.status == "kept" and each.tracked.is_goal and not may_be_kept:
            check = replace(check, status="open")
        by_promise.setdefault(check.promise, []).append(check)
    return [
        min(own, key=lambda each: (_PRESSING.index(each.status), np.nan_to_num(each.measured.ci[0])))
        for own in by_promise.values()
    ]


def _untrusted(served: Served, promised: Parts, quality: Judged | None) -> Iterator[Caution]:
    """Yield the signs that the scores do not measure what they seem to."""
    router, scores = served.router, served.scores
    if scores is None:
        return
    seen = scores.trusted[~np.isnan(scores.trusted)]
    best = router.profile.best_scores
    if served.later and served.is_as_promised and best.size and 0 < best.max() <= 1 and np.mean(seen > 1) > 0.1:
        message = f"These scores run up to {seen.max():.3g}, and the plan was fitted on none above 1."
        yield Caution("scale", f"{message} Score the replies as the fitted ones were.")
    others = scores.served[served.traffic.is_planned & (served.traffic.answered != served.reference)]
    others = others[~np.isnan(others)]
    if not served.later and len(others) >= 30 and others.mean() < _SELDOM and (quality is None or not quality.before):
        yield Caution(
            "scoring",
            f"The other systems seldom give the very answer that {router.reference} does, so agreement cannot show a "
            "fall. Give wrap signals={'answer': function} to pick out the short answer, or pass --scores.",
        )
    if short := sorted({at for each in promised.comparisons[:1] for at in each.underscored}):
        message = (
            f"Requests that {joined([router.systems[at] for at in short])} answered can be compared less often than "
            "the others, so those were thinned to match. Score requests whichever system answered, with every reply."
        )
        yield Caution("sampling", message, minor=len(promised.comparisons[0].margins) > 0)


def _gaps(served: Served, quality: Judged | None) -> Iterator[Caution]:
    """Yield the signs that the evidence on quality does not cover the requests."""
    if quality is None:
        return
    years, last = served.traffic.years, int(quality.tracked.margins.requests[-1])
    if years[-1] - years[last] > _STALE_DAYS * _DAY:
        yield Caution(
            "sampling",
            f"The quality of no request since {when(served.time(last))} is known, so a fall would not be seen. Check "
            "that requests are still shadowed and scored.",
        )
    lately = quality.runs[1]
    capped, shadowed = served.log.flag("capped")[lately], served.traffic.is_shadowed[lately]
    if capped.mean() > _MANY_CAPPED and len(quality.tracked.margins) <= served.traffic.is_shadowed.sum():
        yield Caution(
            "sampling",
            f"{capped.mean():.0%} of the requests came after the day's shadow_cap was reached, and so are not watched. "
            f"Lower shadow to {0.8 * shadowed.mean():.2g}, or raise shadow_cap "
            f"{rounded(1.25 / max(1 - capped.mean(), 0.001)):,}-fold.",
        )


def _of_requests(served: Served) -> Iterator[Caution]:
    """Note the requests that fell back, and yield a caution if many got no answer."""
    requests = served.log.requests
    counts = requests["fallback"].value_counts()
    if reasons := [f"{count:,} because {REASONS.get(str(name), name)}" for name, count in counts.items()]:
        served.notes.remark(f"Of {len(requests):,} requests, some fell back: {joined(reasons)}.")
    if unanswered := int(np.sum(served.traffic.answered < 0)):
        message = f"{unanswered:,} requests got no answer from any system, and take no part in the plan's quality."
        if unanswered > _MANY_UNANSWERED * len(requests):
            yield Caution("missing", message)
        else:
            served.notes.remark(message)
