"""From held-out gains to what a RAG researcher should do. docs/stability.md states the rule."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...analyses.readers.decisions import RuleGain
from ...analyses.readers.geometry import GeometryResult
from ...core.records import Record
from ...core.wording import p_text, with_interval

SUPPORTED, NOT_SUPPORTED, TOO_THIN = "supported", "not supported", "too thin"
#: "Not supported" needs the gain to be shown below this share of what knowing every utility would gain.
SMALL_GAIN = 0.05
LEAST_QUERIES = 20

_SUBJECTS = {"ranking": "reader-specific ranking", "inclusion": "reader-specific help/harm decisions"}
_FROM = {"profile": "position, evidence type and stratum", "peers": "similar readers' scores on the same query"}


@dataclass(frozen=True, repr=False)
class StabilityVerdict(Record):
    """`ranking` and `inclusion` are each "supported", "not supported" or "too thin"."""

    ranking: str
    inclusion: str
    summary: str
    details: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([self.summary, *self.details])


def _judge(decision: str, gains: tuple[RuleGain, ...], queries: int) -> tuple[str, str]:
    title = decision.capitalize()
    if queries < LEAST_QUERIES:
        return TOO_THIN, f"{title}: {queries} queries are too few to judge a rule. It takes at least {LEAST_QUERIES}."
    if winners := [each for each in gains if each.gain.positive]:
        found = ", and ".join(f"{with_interval(each.gain)} from {_FROM[each.basis]}" for each in winners)
        costly = all(each.basis == "peers" for each in winners)
        caveat = " That rule needs other readers to be run on each new query." * costly
        return SUPPORTED, f"{title}: on held-out queries a reader-specific rule gains {found}.{caveat}"
    if not (open_to_gain := [each for each in gains if each.headroom > 0]):
        return TOO_THIN, f"{title}: no rule could beat a pooled one on these cells, so they cannot tell rules apart."
    widest = max(open_to_gain, key=lambda each: each.allowed / each.headroom)
    share = widest.allowed / widest.headroom
    text = (
        f"{title}: no held-out gain over a pooled rule was detected. The data still allow {widest.allowed:.2g} per "
        f"document, which is {min(share, 1):.1%} of what knowing every utility would gain."
    )
    return NOT_SUPPORTED if share <= SMALL_GAIN else TOO_THIN, text


def _geometry_lines(geometries: Mapping[str, GeometryResult], alpha: float) -> list[str]:
    tested = {name: each for name, each in geometries.items() if each.p_value is not None}
    stable = [
        f"{name} {each.reliability:.2f} ({p_text(each.p_value)})"
        for name, each in tested.items()
        if each.p_value is not None and each.p_value <= alpha / len(tested)
    ]
    if stable:
        return [
            f"Distances between readers carry over to new queries, with reliability: {', '.join(stable)}. Skill or "
            "noisiness alone can cause that, so the verdict does not rest on it."
        ]
    if tested:
        return [f"Allowing for {len(tested)} tests, no geometry was detected to be more reliable than chance."]
    return ["No geometry has a defined reliability."]


def stability_verdict(
    gains: Mapping[str, tuple[RuleGain, ...]], geometries: Mapping[str, GeometryResult], queries: int, alpha: float
) -> StabilityVerdict:
    judged = {decision: _judge(decision, own, queries) for decision, own in gains.items()}
    phrases = {
        SUPPORTED: "the data support {}",
        NOT_SUPPORTED: "a pooled rule does about as well as {}",
        TOO_THIN: "the data are too thin to judge {}",
    }
    summary = "; ".join(phrases[status].format(_SUBJECTS[decision]) for decision, (status, _) in judged.items())
    if all(status == TOO_THIN for status, _ in judged.values()):
        summary = "the data are too thin to say whether ranking or help/harm decisions should depend on the reader"
    details = [text for _, text in judged.values()] + _geometry_lines(geometries, alpha)
    if any(status == NOT_SUPPORTED for status, _ in judged.values()):
        details.append(f"Only rules that predict from {', or from '.join(_FROM.values())} were tried. None sees text.")
    if any(status == TOO_THIN for status, _ in judged.values()):
        details.append("Where the data are too thin, keep one pooled rule for all readers, or score more queries.")
    return StabilityVerdict(judged["ranking"][0], judged["inclusion"][0], f"{summary.capitalize()}.", tuple(details))
