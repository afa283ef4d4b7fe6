"""From held-out gains to what a RAG researcher should do. docs/stability.md states the rule."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...analyses.readers.decisions import RuleGain
from ...analyses.readers.geometry import GeometryResult
from ...core.records import Record
from ...core.wording import p_text, with_interval

SUPPORTED = "supported"
NOT_SUPPORTED = "not supported"
TOO_THIN = "too thin"
#: "Not supported" needs the gain to be shown below this share of what knowing every utility would gain.
SMALL_GAIN = 0.05
LEAST_QUERIES = 20

_SUBJECTS = {"ranking": "reader-specific ranking", "inclusion": "reader-specific help/harm decisions"}
_PREDICTS_FROM = {
    "profile": "position, evidence type and stratum",
    "peers": "similar readers' scores on the same query",
}
_CLAUSES = {
    SUPPORTED: "the data support {}",
    NOT_SUPPORTED: "a pooled rule does about as well as {}",
    TOO_THIN: "the data are too thin to judge {}",
}


@dataclass(frozen=True, repr=False)
class StabilityVerdict(Record):
    """`ranking` and `inclusion` are each "supported", "not supported" or "too thin".

    `in_doubt` says whether one of the result's cautions could reverse either.
    """

    ranking: str
    inclusion: str
    summary: str
    details: tuple[str, ...]
    in_doubt: bool = False

    def __str__(self) -> str:
        return " ".join([self.summary, *self.details])


class _Judgement(NamedTuple):
    """The answer for one decision, and the sentence that gives its grounds."""

    status: str
    grounds: str


def _judge(decision: str, gains: tuple[RuleGain, ...], queries: int) -> _Judgement:
    title = decision.capitalize()
    if queries < LEAST_QUERIES:
        grounds = f"{title}: {queries} queries are too few to judge a rule. It takes at least {LEAST_QUERIES}."
        return _Judgement(TOO_THIN, grounds)

    winners = [each for each in gains if each.gain.positive]
    if winners:
        found = ", and ".join(f"{with_interval(each.gain)} from {_PREDICTS_FROM[each.basis]}" for each in winners)
        grounds = f"{title}: on held-out queries a reader-specific rule gains {found}."
        if all(each.basis == "peers" for each in winners):
            grounds += " That rule needs other readers to be run on each new query."
        return _Judgement(SUPPORTED, grounds)

    with_headroom = [each for each in gains if each.headroom > 0]
    if not with_headroom:
        grounds = f"{title}: no rule could beat a pooled one on these cells, so they cannot tell rules apart."
        return _Judgement(TOO_THIN, grounds)

    widest = max(with_headroom, key=lambda each: each.allowed / each.headroom)
    share = widest.allowed / widest.headroom
    grounds = (
        f"{title}: no held-out gain over a pooled rule was detected. The data still allow {widest.allowed:.2g} per "
        f"document, which is {min(share, 1):.1%} of what knowing every utility would gain."
    )
    return _Judgement(NOT_SUPPORTED if share <= SMALL_GAIN else TOO_THIN, grounds)


def status(gains: Iterable[RuleGain], queries: int) -> str:
    """Return the answer for one decision. It asks for no further gain once one is shown."""
    seen: list[RuleGain] = []
    for each in gains:
        seen.append(each)
        if each.gain.positive:
            break
    return _judge("", tuple(seen), queries).status


def statuses(gains: Mapping[str, tuple[RuleGain, ...]], queries: int) -> dict[str, str]:
    """Return the answer for each decision."""
    return {decision: status(own, queries) for decision, own in gains.items()}


def _geometry_sentence(geometries: Mapping[str, GeometryResult], alpha: float) -> str:
    """Return the sentence on which geometries are more reliable than chance, by Bonferroni's rule."""
    p_values = {name: each.p_value for name, each in geometries.items() if each.p_value is not None}
    if not p_values:
        return "No geometry has a defined reliability."
    stable = [
        f"{name} {geometries[name].reliability:.2f} ({p_text(p_value)})"
        for name, p_value in p_values.items()
        if p_value <= alpha / len(p_values)
    ]
    if not stable:
        return f"Allowing for {len(p_values)} tests, no geometry was detected to be more reliable than chance."
    return (
        f"Distances between readers carry over to new queries, with reliability: {', '.join(stable)}. Skill or "
        "noisiness alone can cause that, so the verdict does not rest on it."
    )


def stability_verdict(
    gains: Mapping[str, tuple[RuleGain, ...]], geometries: Mapping[str, GeometryResult], queries: int, alpha: float
) -> StabilityVerdict:
    """Return the verdict on each decision's `gains`. The `geometries` are mentioned, and decide nothing."""
    judged = {decision: _judge(decision, own, queries) for decision, own in gains.items()}
    answers = {each.status for each in judged.values()}
    if answers == {TOO_THIN}:
        summary = "the data are too thin to say whether ranking or help/harm decisions should depend on the reader"
    else:
        summary = "; ".join(_CLAUSES[each.status].format(_SUBJECTS[decision]) for decision, each in judged.items())

    details = [each.grounds for each in judged.values()]
    details.append(_geometry_sentence(geometries, alpha))
    if NOT_SUPPORTED in answers:
        bases = ", or from ".join(_PREDICTS_FROM.values())
        details.append(f"Only rules that predict from {bases} were tried. None sees text.")
    if TOO_THIN in answers:
        details.append("Where the data are too thin, keep one pooled rule for all readers, or score more queries.")
    return StabilityVerdict(
        ranking=judged["ranking"].status,
        inclusion=judged["inclusion"].status,
        summary=f"{summary.capitalize()}.",
        details=tuple(details),
    )
