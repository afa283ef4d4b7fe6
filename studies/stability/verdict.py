"""From held-out gains to what a RAG researcher should do. docs/methods/readers.md states the rule."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from ...analyses.readers.decisions import JUDGED_SHARE, RuleGain
from ...analyses.readers.geometry import GeometryResult
from ...core.amounts import change_between
from ...core.readers import UtilityTensor
from ...core.records import Record
from ...core.seeds import stream
from ...core.verdict import Verdict
from ...core.wording import joined, p_text, rounded

SUPPORTED = "supported"
NOT_SUPPORTED = "not supported"
TOO_THIN = "too thin"
NOT_APPLICABLE = "not applicable"
#: "Not supported" needs the gain to be shown below this share of what knowing every utility would gain.
SMALL_GAIN = 0.05
LEAST_QUERIES = 20
READERS_FOR_A_RULE = 2

DECISION_NAMES = {"ranking": "ranking documents", "inclusion": "leaving documents out"}
_FROM_PEERS = "similar readers' scores on the same query"
#: The verdict's action is that of the first of these answers that either decision has.
_ACTIONS = {SUPPORTED: "specific", TOO_THIN: "collect", NOT_SUPPORTED: "pooled"}
_CLAUSES = {
    SUPPORTED: "give each reader its own rule for {}",
    NOT_SUPPORTED: "use one rule for all readers for {}, since a rule for each could add little",
    TOO_THIN: "keep one rule for all readers for {}, until more queries show whether a rule for each pays",
}
#: The chance of an answer that the advice aims for.
_CHANCE = 0.8
_FUTURES = 2000
#: The multiples of the present study that are considered.
_GROWTH = np.geomspace(1.25, 10_000, 120)[:, None]


@dataclass(frozen=True, repr=False)
class MoreData(Record):
    """About how many more `queries` would settle a decision, and the `calls` that they take."""

    queries: int
    calls: int


@dataclass(frozen=True, repr=False, kw_only=True)
class StabilityVerdict(Verdict):
    """Whether readers need their own rules.

    Attributes:
        action: "specific" if either decision supports a rule for each reader, else "collect" if either is too thin,
            and else "pooled".
        ranking, inclusion: "supported", "not supported" or "too thin". With one document, ranking is "not applicable".
        to_settle: what each decision that is too thin would take, if any number of queries would do.
        more_queries: enough to settle all of those.
    """

    ranking: str
    inclusion: str
    more_queries: int | None = None
    to_settle: Mapping[str, MoreData] = field(default_factory=dict)


class _Answer(NamedTuple):
    """The answer for one decision, and the sentence that gives its grounds."""

    status: str
    grounds: str


def _judge(decision: str, gains: tuple[RuleGain, ...], queries: int, profile: str = "") -> _Answer:
    """`profile` says, in words, what that basis predicts from."""
    predicts_from = {"profile": profile, "peers": _FROM_PEERS}
    title = decision.capitalize()
    if queries < LEAST_QUERIES:
        grounds = f"{title}: {queries} queries are too few to judge a rule. It takes at least {LEAST_QUERIES}."
        return _Answer(TOO_THIN, grounds)

    winners = [each for each in gains if each.gain.positive]
    if winners:
        found = ", and ".join(f"{change_between(each.gain)} from {predicts_from[each.basis]}" for each in winners)
        grounds = f"{title}: on held-out queries a reader-specific rule gains {found}."
        if all(each.basis == "peers" for each in winners):
            grounds += " That rule needs other readers to be run on each new query."
        return _Answer(SUPPORTED, grounds)

    with_headroom = [each for each in gains if each.headroom > 0]
    if not with_headroom:
        grounds = f"{title}: no rule could beat a pooled one on these cells, so they cannot tell rules apart."
        return _Answer(TOO_THIN, grounds)

    widest = max(with_headroom, key=lambda each: each.allowed / each.headroom)
    share = widest.allowed / widest.headroom
    grounds = (
        f"{title}: no held-out gain over a pooled rule was detected. The data still allow {widest.allowed:.2g} per "
        f"document, which is {min(share, 1):.1%} of what knowing every utility would gain."
    )
    return _Answer(NOT_SUPPORTED if share <= SMALL_GAIN else TOO_THIN, grounds)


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


def _profile_words(tensor: UtilityTensor) -> str:
    """Return what the profile basis predicts from in these data."""
    parts = ["position"] if len(tensor.documents) > 1 else []
    if tensor.evidence_types is not None:
        parts.append("evidence type")
    if tensor.strata is not None:
        parts.append("stratum")
    if tensor.features is not None:
        parts.append("your features")
    return joined(parts) if parts else "each reader's mean"


def _to_settle(gains: tuple[RuleGain, ...], tensor: UtilityTensor, alpha: float) -> MoreData | None:
    """Return what more is needed. In every run, a query takes each reader's baseline and a call for each document."""
    runs, readers, queries, documents = tensor.runs.shape
    needed = queries_to_settle(gains, queries, SMALL_GAIN, alpha)
    if needed is None or not any(each.headroom for each in gains):
        return None
    more = rounded(max(needed, LEAST_QUERIES) - queries)
    return MoreData(queries=more, calls=more * runs * readers * (documents + 1))


def _summary(judged: Mapping[str, _Answer]) -> str:
    subjects: dict[str, list[str]] = {}
    for decision, each in judged.items():
        subjects.setdefault(each.status, []).append(DECISION_NAMES[decision])
    clauses = (_CLAUSES[answer].format(" and for ".join(names)) for answer, names in subjects.items())
    return f"{'; '.join(clauses).capitalize()}."


def _caveats(
    gains: Mapping[str, tuple[RuleGain, ...]], judged: Mapping[str, _Answer], to_settle: Mapping[str, MoreData]
) -> list[str]:
    """Return what a rule takes that is easily overlooked, and what would settle a decision that is still open."""
    caveats = [
        f"The rule for {DECISION_NAMES[decision]} needs other readers to be run on each new query."
        for decision, each in judged.items()
        if each.status == SUPPORTED and all(own.basis == "peers" for own in gains[decision] if own.gain.positive)
    ]
    if to_settle:
        most = max(to_settle.values(), key=lambda more: more.queries)
        caveats.append(f"About {most.queries:,} more queries ({most.calls:,} calls) would settle what is still open.")
    return caveats


def stability_verdict(
    gains: Mapping[str, tuple[RuleGain, ...]],
    geometries: Mapping[str, GeometryResult],
    tensor: UtilityTensor,
    alpha: float,
) -> StabilityVerdict:
    """Return the verdict on each decision's `gains` in the `tensor`. The `geometries` decide nothing."""
    profile = _profile_words(tensor)
    decisions = [decision for decision in gains if decision != "ranking" or len(tensor.documents) > 1]
    judged = {decision: _judge(decision, gains[decision], len(tensor.queries), profile) for decision in decisions}
    details = []
    to_settle = {}
    for decision, each in judged.items():
        more = _to_settle(gains[decision], tensor, alpha) if each.status == TOO_THIN else None
        if more is None:
            details.append(each.grounds)
        else:
            to_settle[decision] = more
            details.append(
                f"{each.grounds} About {more.queries:,} more queries ({more.calls:,} calls) would settle it."
            )

    caveats = _caveats(gains, judged, to_settle)
    if len(tensor.queries) < LEAST_QUERIES:
        caveats.append(f"It takes at least {LEAST_QUERIES} queries to judge a rule.")
    if geometries:
        details.append(_geometry_sentence(geometries, alpha))
    if any(each.status == NOT_SUPPORTED for each in judged.values()):
        unseen = " To try their content, pass --features or --text." if tensor.features is None else ""
        tried = f"Only rules that predict from {profile}, or from {_FROM_PEERS}, were tried.{unseen}"
        details.append(tried)
        caveats.append(tried)
    found = {each.status for each in judged.values()}
    return StabilityVerdict(
        action=next(action for answer, action in _ACTIONS.items() if answer in found),
        ranking=judged["ranking"].status if "ranking" in judged else NOT_APPLICABLE,
        inclusion=judged["inclusion"].status,
        summary=_summary(judged),
        details=tuple(details),
        more_queries=max((each.queries for each in to_settle.values()), default=None),
        to_settle=to_settle,
        caveats=tuple(caveats),
    )


def queries_to_settle(gains: Sequence[RuleGain], queries: int, small_gain: float, alpha: float) -> int | None:
    """Return the size in all at which a study like this one would most likely show a gain, or show it to be small.

    Each basis's true gain is drawn from what the data allow, and its errors shrink with the root of the size. A gain
    is small below the share `small_gain` of the headroom. It is None if no size that is considered would do.
    """
    rng = stream(0, "settling")
    critical = -special.ndtri(alpha / len(gains) / 2)
    any_shown = np.zeros((len(_GROWTH), _FUTURES), dtype=bool)
    all_small = np.ones((len(_GROWTH), _FUTURES), dtype=bool)
    for each in gains:
        se = max(each.gain.se, each.in_sample_se / JUDGED_SHARE**0.5)
        if each.headroom == 0 or se == 0:
            continue
        estimate = each.gain.estimate
        in_tail = np.log1p(-rng.random(_FUTURES)) + special.log_ndtr(estimate / se)
        true = estimate - se * special.ndtri_exp(in_tail)  # normal about the estimate, and cut off at zero
        true[: _FUTURES // 2] = 0  # readers are often simply alike, whatever the estimate
        later_se = se / np.sqrt(_GROWTH)
        found = true + later_se * rng.standard_normal(_FUTURES)
        any_shown |= found > critical * later_se
        all_small &= found + each.allowed / np.sqrt(_GROWTH) <= small_gain * each.headroom
    settled = (any_shown | all_small).mean(axis=1) >= _CHANCE
    return int(queries * _GROWTH[settled.argmax(), 0]) if settled.any() else None
