"""What the watch says to do, and what would settle an open question."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....analyses.watching.shifts import Shift
from ....core.amounts import dollars, roughly
from ....core.served import REASONS
from ....core.verdict import Verdict
from ....core.wording import joined, rounded
from ..result import Check
from ..verdict import size_to_settle
from .changes import SYSTEM, shift_in_words
from .checks import Judged
from .result import Part
from .served import Served

_DAYS_A_YEAR = 365.25
_DAYS_TO_SETTLE = 7
_MOST_NAMED = 3
#: A share of fallbacks above this is named as a cause.
_MANY_FALLBACKS = 0.1


def when(time: str) -> str:
    """Return an ISO time to the minute, such as "2026-03-01 14:05 UTC"."""
    return f"{time[:16].replace('T', ' ')} UTC"


class Settling(NamedTuple):
    """The `sentence` that says how to settle what is open, with any `shadow` share and `more` comparisons it takes."""

    sentence: str
    shadow: float | None = None
    more: int | None = None


def settling(served: Served, part: Judged, design: str) -> Settling:
    """Return what would likely settle an open `part`, if its estimate stays as it is."""
    tracked, traffic, reference = part.tracked, served.traffic, served.router.reference
    if part.standing is None:
        if tracked.name in ("Saving", "Cost"):
            return Settling("Give wrap its prices, or give them here as --price, --prices or --list-prices.")
        if not traffic.is_shadowed.any():
            return Settling(f"Serve with shadow=0.05, so that some answers can be set beside {reference}'s.")
        return Settling(
            "To judge that, score both replies to some of the shadowed requests, and pass the file as --scores."
        )
    rows = part.runs[1]
    have, requests = len(tracked.margins) - part.standing.since, len(traffic.years[rows])
    more = size_to_settle([part.check], have) - have
    shadowed = int(np.sum((traffic.is_shadowed & traffic.is_planned)[rows]))
    if design == "explored" or have > shadowed:
        how = "scored answers of explored requests" if design == "explored" else "requests like these"
        return Settling(f"About {rounded(more):,} more {how} would likely settle that.", more=more)

    days = _DAYS_A_YEAR * float(np.ptp(traffic.years))
    coming = len(traffic) * (_DAYS_TO_SETTLE / days if days >= 1 else 1)
    within = "a week" if days >= 1 else f"another {len(traffic):,} requests"
    needed = rounded(more * shadowed / have)
    scored = "" if served.agrees_with and not served.later else ", scored as these were,"
    sentence = f"About {needed:,} more shadowed requests{scored} would likely settle that."
    if needed > coming:
        return Settling(f"{sentence} Even at shadow=1, that takes more than {within}.", 1.0, more)
    share = math.ceil(100 * needed / coming) / 100 if needed > coming / 100 else rounded(1e4 * needed / coming) / 1e4
    enough = " Your present share is enough." if share <= shadowed / requests else ""
    cost = ""
    if served.reference_costs is not None:
        calls = needed * float(np.mean(traffic.answered != served.reference))
        cost = f", for about {dollars(calls * float(np.nanmean(served.reference_costs)))}"
    cap = f", with a shadow_cap of {rounded(share * len(traffic) / days):,} or more" if days >= 1 else ""
    return Settling(f"{sentence} shadow={share:g} gets them within {within}{cap}{cost}.{enough}", share, more)


def watch_verdict(
    served: Served,
    checks: Sequence[Check],
    alarms: Sequence[Judged],
    shifts: Sequence[Shift],
    parts: Sequence[Part],
    advice: Settling | None,
) -> Verdict:
    """Return "broken" if any check is, "kept" if all are, and otherwise "open". The first of the `alarms` leads."""
    details = tuple(f"Its promise to {each.promise} is {each.status} (found: {each.found})." for each in checks)
    sample = f"{len(served.traffic):,} requests"
    changes = _changes(served, shifts, is_alarm=bool(alarms))
    caveats = (*changes, *([] if advice is None else [advice.sentence]))
    more = None if advice is None else advice.more

    def those(status: str) -> list[str]:
        return [each.promise for each in checks if each.status == status]

    if alarms:
        first = alarms[0]
        caveats = (*_move(served, first), *caveats, *(() if shifts else _weakest(served, first, parts)))
        since = (
            f"on these {sample}" if first.before is None else f"since about {when(served.time(first.runs[1].start))}"
        )
        summary = f"Look into the plan: it has fallen, and {since} it seems no longer to {first.tracked.promise}."
        if broken := those("broken"):
            summary = f"Mend the plan or fit it again: {since} it fails to {joined(broken, 'or')}."
        return Verdict("broken" if broken else "open", summary, (*details, *caveats), caveats=caveats, more_rows=more)
    if not those("open"):
        summary = f"Keep serving the plan: on its {sample} it is shown to {joined(those('kept'))}."
        return Verdict("kept", summary, (*details, *caveats), caveats=caveats)
    summary = f"No alarm: these {sample} show no broken promise, but leave open whether it can {joined(those('open'))}."
    return Verdict("open", summary, (*details, *caveats), caveats=caveats, more_rows=more)


def _move(served: Served, part: Judged) -> list[str]:
    if part.before is None or part.figure is None:
        return []
    then, now = (roughly(each, part.tracked.words) for each in (part.before, part.figure))
    name = part.tracked.name if part.tracked.segment is None else f"The share kept for {part.tracked.segment!r}"
    return [f"{name} went from {then} to {now}."]


def _changes(served: Served, shifts: Sequence[Shift], *, is_alarm: bool) -> list[str]:
    reference = served.router.reference
    named = [*(each for each in shifts if each.what == "model"), *(each for each in shifts if each.what != "model")]
    named = named[:_MOST_NAMED]
    if not named:
        return []
    sentences = [f"What changed: {joined([shift_in_words(each, reference) for each in named])}."]
    if not is_alarm:
        sentences = [f"Since {when(each.since)}, {shift_in_words(each, reference)}." for each in named]
    if any(each.what == "agreement" and each.of == SYSTEM for each in named):
        sentences.append(f"A change in {reference} itself would also move agreement.")
    return sentences


def _weakest(served: Served, alarm: Judged, parts: Sequence[Part]) -> list[str]:
    """Return where the trouble lies, when nothing is shown to have changed within the log."""
    reasons = served.log.requests["fallback"].iloc[alarm.runs[1]].value_counts(normalize=True, dropna=False)
    found = [
        f"{share:.0%} of those requests fell back, because {REASONS[str(reason)]}."
        for reason, share in reasons.items()
        if reason in REASONS and share > _MANY_FALLBACKS
    ]
    sign = -1 if served.lower_is_better and not served.agrees_with else 1
    for of in dict.fromkeys(each.of for each in parts) if alarm.tracked.is_goal else ():
        own = [each for each in parts if each.of == of and each.scored >= 30]
        if len(own) > 1:
            worst = min(own, key=lambda each: sign * (each.score or 0))
            whose = f"from {worst.name}" if of == SYSTEM else f"for {of} {worst.name!r}"
            found.append(f"The answers {whose} do worst, at {worst.score:.3g} on {worst.scored:,} of them.")
    return found
