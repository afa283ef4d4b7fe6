"""What the checks of a promise add up to, and what to do when they leave it open or cannot be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ...analyses.features.fitted_rows import ScoredRows, fitted_share
from ...analyses.inference.intervals import final_size
from ...core.cautions import Caution, in_doubt
from ...core.errors import InputError
from ...core.records import Source
from ...core.verdict import Verdict
from ...core.wording import joined, rounded
from ...serving.ranker import Ranker
from ...serving.router import Router
from .result import Check, Judgement

AnyJudgement = TypeVar("AnyJudgement", bound=Judgement)

_NOT_NEW = "No verdict: a router cannot be judged on rows that it was fitted on. Give it only new ones."
_NOT_TRUSTED = "No verdict: these scores or costs may not be what they seem. Mend what the cautions name."
_FAILURES_BREAK_IT = (
    "No verdict: the promise is broken if the calls that failed, or the examples that were dropped, get the lowest "
    "score. Run them again, or write in the score that each deserves."
)
_FAILURES_OPEN_IT = (
    "The promise is judged with the lowest score for the calls that failed and the examples that were dropped. "
    "Without them it would be kept."
)
#: With a caution of one of these codes, the scores or the costs may not be what they seem.
_UNTRUSTED = frozenset({"scale", "pairing", "scoring", "cost", "overlap", "sampling"})
#: No more than this share of fitted rows among the new ones cannot flatter a router by much.
_FEW_FITTED = 0.01
#: An estimate that is this many half-intervals from its line is told from it with a power of 80%.
_FOR_POWER = 1.43
#: The advice is for a sample between this many times the size.
_LEAST_GROWTH = 2
_MOST_GROWTH = 20


@dataclass(frozen=True)
class Sample:
    """What was judged: `n` of some `unit`, such as examples, out of the `up_to` that may have been named in advance."""

    n: int
    unit: str
    up_to: int | None

    def __str__(self) -> str:
        return f"{self.n:,} {self.unit}"

    @property
    def share_seen(self) -> float | None:
        return None if self.up_to is None else self.n / self.up_to

    def check_within_limit(self) -> None:
        if self.up_to is not None and self.n > self.up_to:
            raise InputError(
                f"There are {self}, and the error rates hold only up to the {self.up_to:,} of --up-to. Give it the "
                f"first {self.up_to:,}, and judge the rest as a new sample."
            )


def promise_verdict(checks: Sequence[Check], sample: Sample, more_details: Sequence[str] = ()) -> Verdict:
    """Return "broken" if any check is, "kept" if all are, and otherwise "open"."""

    def those(status: str) -> list[str]:
        return [check.promise for check in checks if check.status == status]

    details = (*(f"Its promise to {each.promise} is {each.status} (found: {each.found})." for each in checks),)
    details += tuple(more_details)
    if broken := those("broken"):
        return Verdict(
            "broken", f"Fit the router again: on these {sample} it fails to {joined(broken, 'or')}.", details
        )
    if not those("open"):
        summary = f"Keep using the router: on these {sample} it is shown to {joined(those('kept'))}."
        return Verdict("kept", summary, details)

    found = f"these {sample} show no broken promise, but leave open whether it can {joined(those('open'))}."
    if sample.n == sample.up_to:
        advice = (
            f"That is all of --up-to {sample.up_to}, and looking on would raise the risk of a false verdict. If the "
            "intervals allow more than you can accept, fit the router again for a stricter goal."
        )
        return Verdict("open", f"Stop scoring: {found}", (*details, advice), caveats=(advice,))
    up_to = sample.up_to or size_to_settle(checks, sample.n)
    advice = f"Add rows at the end, and run the same command as often as you like. Keep --up-to at {up_to}."
    if sample.up_to is None:
        advice = (
            "Plain looks at a growing file raise the risk of a false verdict. Add rows at the end and pass --up-to "
            f"{up_to}, and you may look as often as you like."
        )
    summary = f"Score more rows before you rely on the router: {found}"
    return Verdict("open", summary, (*details, advice), more_rows=up_to - sample.n, up_to=up_to)


def size_to_settle(checks: Sequence[Check], n: int) -> int:
    """Return the size to name in advance, at which the open checks are likely to be settled if their estimates stay."""
    growth = float(_LEAST_GROWTH)
    for check in (each for each in checks if each.status == "open"):
        low, high = check.measured.ci
        distance = abs(check.measured.estimate - check.line)
        reach = _FOR_POWER * (high - low) / 2
        growth = max(growth, (reach / distance) ** 2 if reach < math.sqrt(_MOST_GROWTH) * distance else _MOST_GROWTH)
    return rounded(final_size(n * growth))


def without_verdict(result: AnyJudgement, summary: str, details: Sequence[str] = ()) -> AnyJudgement:
    """Return the result of rows that cannot be judged. Its promise is open, and does not count as holding."""
    checks = tuple(replace(check, status="open") for check in result.checks)
    found = (f"Its promise to {check.promise} is not judged (found: {check.found})." for check in checks)
    return replace(
        result, verdict=Verdict("open", summary, (*found, *details), in_doubt=True), checks=checks, holds=False
    )


def despite_failures(result: AnyJudgement, at_worst: AnyJudgement) -> AnyJudgement:
    """Return the result, with no better a verdict than it has `at_worst`, where what was left out scores lowest."""
    if not at_worst.holds:
        return without_verdict(result, _FAILURES_BREAK_IT)
    if (result.verdict.action, at_worst.verdict.action) != ("kept", "open"):
        return result
    worst = at_worst.verdict
    details, caveats = ((_FAILURES_OPEN_IT, *each) for each in (worst.details, worst.caveats))
    verdict = replace(worst, details=details, caveats=caveats, in_doubt=result.verdict.in_doubt)
    return replace(result, verdict=verdict, checks=at_worst.checks)


def unless_trusted(result: AnyJudgement, fitted: Sequence[Caution], cautions: Sequence[Caution]) -> AnyJudgement:
    """Return the result, with no pass if there is a caution for `fitted` rows, or if other `cautions` forbid one."""
    if result.verdict.action == "broken":  # rows that flatter a router cannot be why it fails
        weighed = tuple(replace(each, minor=True) if each in fitted else each for each in result.cautions)
        return replace(result, cautions=weighed, verdict=replace(result.verdict, in_doubt=in_doubt(weighed)))
    if result.holds and in_doubt(fitted):
        return without_verdict(result, _NOT_NEW)
    if result.holds and in_doubt(caution for caution in cautions if caution.code in _UNTRUSTED):
        return without_verdict(result, _NOT_TRUSTED)
    return result


def on_fitted_rows(router: Router | Ranker, rows: ScoredRows | None, sources: Sequence[Source]) -> list[Caution]:
    """Return a caution if some of the `rows`, or the files of their `sources`, are those that it was fitted on."""
    try:
        old_files = {source["sha256"] for source in router.about["provenance"]["inputs"]}
    except (KeyError, TypeError):  # users may edit what a router says about itself
        old_files = set()
    files = {source.sha256 for source in sources}
    share = 0.0 if router.fitted_rows is None or rows is None else fitted_share(router.fitted_rows, rows)
    if share > 0:
        which = "These are rows" if share > 0.95 else f"About {100 * share:.2g}% of these rows are ones"
    elif old_files and (files <= old_files or old_files <= files):
        which = "These are rows" if files <= old_files else "Some of these files are ones"
    else:
        return []
    message = f"{which} that the router was fitted on, so they flatter it. Judge it on new ones."
    return [Caution("leak", message, minor=0 < share <= _FEW_FITTED)]
