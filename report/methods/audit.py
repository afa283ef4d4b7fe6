"""The methods of an audit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ...core.wording import joined
from . import data
from .paragraph import SEQUENTIAL_FOLDS, YUAN, Methods, methods_of

if TYPE_CHECKING:
    from ...analyses.routing.summary import Routing
    from ...studies.audit.result import AuditResult

_POLICIES = {
    "ridge": "ridge regression",
    "splines": "a sparse spline model with interactions",
    "additive": "an additive spline model",
    "regimes": "shrunken means within named regimes",
    "tree": "an honest regression tree",
    "gate": "a rule named in advance",
}
_PATTERNS = {"linear": "linear", "clusters": "clustered", "regimes": "regime-wise", "rotated": "rotated-cell"}
_NULLS = {"permutation": "permutations of the effects", "sign-flip": "random sign flips of whole groups"}


def methods(result: AuditResult) -> Methods:
    """Return the paragraph."""
    provenance = result.provenance
    return methods_of(
        [*sentences(result), *data.doubts(result.cautions)], provenance, brackets=data.brackets(provenance)
    )


def sentences(result: AuditResult) -> Iterator[str]:
    """Yield the sentences on the data and the analysis."""
    provenance, terms = result.provenance, result.terms
    settings = provenance.settings
    sample = data.sample(result.n, result.groups, provenance, result.design)
    yield (
        f"We compared {terms.costly} with {terms.base} on {sample}, taking the difference between their scores on an "
        "example as the effect of the call."
    )
    yield from data.scoring(provenance)
    yield from data.left_out(result.dropped)
    yield from data.estimation(result.design, provenance)
    robust = ", with a variance that is robust to dependence within groups" if result.groups else ""
    if result.protocol == "paper":
        yield (
            f"Intervals for the mean effect and for gains followed the bootstrap protocol of {YUAN.named}, at "
            f"{data.level(provenance)}, while tests and conclusions used the calibrated procedures of the software."
        )
    else:
        kind = "confidence" if settings["up_to"] else "t"
        yield f"The mean effect was estimated with a two-sided {data.level(provenance)} {kind} interval{robust}."
    yield from data.looks(provenance)
    if result.cost is not None:
        yield f"The value of each option is net of the cost of a call, which averaged {result.cost:.3g} units of score."
    yield from _routing(result)
    if result.gate is not None:
        yield (
            f"We also evaluated the rule of calling where {result.gate.expression}, which was supplied to the analysis."
        )
    yield (
        f"Following {YUAN.named}, we report the smallest effect that a sample of this size detects with "
        f"{data.percent(settings['power'])} power."
    )
    if controls := result.routing.controls:
        patterns = joined([_PATTERNS.get(each.pattern, each.pattern) for each in controls])
        yield (
            f"As a positive control, we added {patterns} signals of known strength to the observed features and noise, "
            f"{controls[0].steps[0].recovered.trials} times at each strength, and repeated the test."
        )


def policies_in_words(names: Sequence[str]) -> str:
    """Return the policies as a list in a sentence."""
    clusterings = [name.removeprefix("kmeans-") for name in names if name.startswith("kmeans-")]
    words = []
    for name in names:
        if name.startswith("kmeans-"):
            words.append(f"shrunken means within {joined(clusterings, 'or')} k-means clusters")
        elif name.startswith(("highest ", "lowest ")):
            words.append(f"calling on the {name.replace(' ', ' values of ', 1)}")
        else:
            words.append(_POLICIES.get(name, f"the learner {name}"))
    return joined(list(dict.fromkeys(words)))


def _routing(result: AuditResult) -> Iterator[str]:
    routing, provenance = result.routing, result.provenance
    if not routing.policies:
        yield "We did not test whether the effect can be predicted for each example."
        return
    policies = data.counted(len(routing.policies), "policy", "policies")
    read = data.features(provenance)
    if provenance.settings.get("confidence"):
        read += f", and from the confidence of {result.terms.base}"
    yield (
        f"To test whether the effect can be predicted from {read}, we used {policies}: "
        f"{policies_in_words([each.name for each in routing.policies])}."
    )
    yield from _tests(routing)
    alpha = data.percent(provenance.settings["alpha"])
    if len(routing.policies) > 1:
        yield f"The family-wise error rate over the policies was controlled at {alpha}."
    else:
        yield f"The test's level was {alpha}."
    gain = f"A policy's gain is over calling at random on the same share of examples, {data.percent(routing.budget)}"
    yield f"{gain}." if result.protocol == "paper" else f"{gain}, and was estimated on sequential folds."
    if result.groups:
        yield "No group was split between folds."


def _tests(routing: Routing) -> Iterator[str]:
    refitted = [each for each in routing.policies if each.method in _NULLS]
    is_mixed = 0 < len(refitted) < len(routing.policies)
    if refitted:
        subject = f"For {policies_in_words([each.name for each in refitted])}, we" if is_mixed else "We"
        yield (
            f"{subject} compared the studentised covariance between the effects and their cross-fitted predictions "
            f"with its distribution under {routing.null_draws or 0:,} {_NULLS[refitted[0].method]}, refitting "
            "each time."
        )
    if len(refitted) < len(routing.policies):
        yield (
            f"{'Each other policy' if is_mixed else 'Each policy'} was tested on sequential folds, each judged by a "
            f"fit to the folds before it ({SEQUENTIAL_FOLDS})."
        )
