"""Whether running every call several times beats spending the same calls on more queries."""

import math

from ...core.wording import count
from .reader_goal import Goal
from .reader_setup import ReaderSetup
from .reader_trials import ReaderTrials
from .result import Design, RepeatsWeighed
from .settings import MOST_QUERIES

#: An attempt that no search uses. All three figures share it, and so their panels.
_ATTEMPT = 9
_ERRORS_TO_DIFFER = 2


def weigh_repeats(design: Design, setup: ReaderSetup, goal: Goal, trials: int) -> RepeatsWeighed | None:
    """Return the design's power beside that of two designs with one run, or None if it has no repeats to weigh."""
    if not setup.one_run or design.n is None or design.effect is None:
        return None
    planned = ReaderTrials(source=setup.sources[design.readers], goal=goal, readers=design.readers, trials=trials)
    once = ReaderTrials(source=setup.one_run[design.readers], goal=goal, readers=design.readers, trials=trials)
    same_queries = once.power(design.n, design.effect, _ATTEMPT)
    return RepeatsWeighed(
        planned=same_queries if planned == once else planned.power(design.n, design.effect, _ATTEMPT),
        same_queries=same_queries,
        same_calls=once.power(_as_many_calls(design.n, setup.repeats), design.effect, _ATTEMPT),
    )


def _as_many_calls(queries: int, repeats: int) -> int:
    return min(queries * repeats, MOST_QUERIES)


def repeats_text(weighed: RepeatsWeighed, design: Design, repeats: int, goal: Goal) -> str:
    """Return the sentences that say whether the repeats are worth their calls."""
    assert design.n is not None
    more = f"One run of {count(_as_many_calls(design.n, repeats))} queries takes no more calls, and has"
    more += f" {weighed.same_calls.percent()} power."
    if goal.decision is None:
        return f"A geometry reads only the first of the {repeats} runs, so repeats add calls and no power. {more}"
    ahead = weighed.planned.value - weighed.same_calls.value
    margin = _ERRORS_TO_DIFFER * math.hypot(weighed.planned.se, weighed.same_calls.se)
    if ahead > margin:
        conclusion = "Here repeats beat more queries."
    elif ahead < -margin:
        conclusion = "Here more queries beat repeats, so repeat only if you have no more queries."
    else:
        conclusion = "Here repeats and more queries do about as well."
    return (
        f"Averaging {repeats} runs takes the power from {weighed.same_queries.percent()} to "
        f"{weighed.planned.percent()}. {more} {conclusion}"
    )
