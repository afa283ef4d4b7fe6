"""The methods of a choice among priced systems."""

from collections.abc import Iterator

from ...core.amounts import dollars
from ...core.records import Provenance
from ...core.wording import joined
from ...studies.choose.result import ChoiceResult, GoalAsked
from . import data
from .paragraph import CASCADE_ROUTING, LEARN_THEN_TEST, ROUTERBENCH, Methods, methods_of


def methods(result: ChoiceResult) -> Methods:
    """Return the paragraph."""
    provenance = result.provenance
    return methods_of(
        [*sentences(result), *data.doubts(result.cautions)], provenance, brackets=data.brackets(provenance)
    )


def sentences(result: ChoiceResult) -> Iterator[str]:
    """Yield the sentences on the data and the analysis."""
    provenance = result.provenance
    systems = data.named([each.name for each in result.systems], "system")
    yield f"We compared {systems} on {data.sample(result.n, result.groups, provenance, result.design)}."
    yield from data.scoring(provenance)
    yield from data.left_out(result.dropped)
    yield from data.estimation(result.design, provenance)
    yield f"{_costs(provenance)}, and are reported for {result.volume:,.0f} requests."
    yield f"We sought the plan {_aim(result.goal)}."
    if limits := [each.words for each in result.limits if len(each.options) == 1]:
        yield f"At the same time it had to {joined(limits)}."
    if result.goal.name in ("keep", "worth") and result.goal.rivals:
        yield (
            f"Because the best system is not known, a plan had to meet this goal against {result.goal.reference}, "
            f"which led in the sample, and against {data.counted(len(result.goal.rivals), 'other system')} that might "
            "be better (an intersection-union test)."
        )
    yield from _candidates(result)
    yield (
        f"A plan was accepted only if a one-sided {data.level(provenance)} confidence limit showed that it met the "
        "goal, allowing for the choice among systems."
    )
    if any(point.kind != "mix" for point in result.frontier):
        yield (
            f"Learned plans were fitted backwards from their last step ({CASCADE_ROUTING}), and judged on separate "
            "folds. They were tested in a fixed order from the safest "
            f"onwards, stopping at the first failure ({LEARN_THEN_TEST})."
        )
    if result.groups:
        yield "Groups, and not single examples, were treated as the independent units."
    if not result.choice.meets_goal:
        yield "No plan was shown to meet the goal."


def _costs(provenance: Provenance) -> str:
    settings = provenance.settings
    if settings.get("list_prices"):
        return "Costs were computed from token counts, at list prices wherever no other price was given"
    if settings.get("prices") is not None:
        return "Costs were computed from token counts and a price list"
    if settings.get("price") is not None:
        return "Costs were a fixed price for each call"
    return "Costs were those recorded for each call"


def _aim(goal: GoalAsked) -> str:
    """Return what the plan is to do, as words that follow "the plan"."""
    reference = "the best system" if goal.rivals else goal.reference
    measure, side = ("loss", "at most") if goal.lower_is_better else ("score", "at least")
    if goal.name == "keep":
        share = f"{1 / goal.target:.3g} times" if goal.lower_is_better else f"{data.percent(goal.target)} of"
        return f"of lowest cost whose mean {measure} is {side} {share} that of {reference}"
    if goal.name == "quality":
        return f"of lowest cost whose mean {measure} is {side} {goal.target:g}"
    if goal.name == "spend":
        return f"with the best mean {measure} whose mean cost is at most {dollars(goal.target)} a request"
    return (
        f"of highest net value at {dollars(goal.target)} for a unit of score, with the goal of earning no less than "
        f"{reference}"
    )


def _candidates(result: ChoiceResult) -> Iterator[str]:
    kinds = {point.kind for point in result.frontier}
    candidates = ["each system alone", f"fixed random mixes of systems ({ROUTERBENCH})"]
    has_features = any(result.provenance.settings.get(name) for name in ("features", "categorical", "text"))
    if "router" in kinds or ("cascade" in kinds and has_features):
        candidates.append(f"routers that predict each system's score and cost from {data.features(result.provenance)}")
    if "cascade" in kinds:
        candidates.append("cascades that decide from a reply whether to pay for another")
    yield f"The candidates were {joined(candidates)}."
