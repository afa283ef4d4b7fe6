"""What the report of a choice among many systems says."""

from collections.abc import Iterator

from ..analyses.choosing.standings import Standing
from ..core.amounts import dollars, dollars_between, percent_between, requests, score_between
from ..core.wording import with_interval
from ..studies.choose.result import Choice, ChoiceResult
from .choose_figures import frontier_figure
from .designs import design_blocks
from .document import Block, Heading, Note, Picture, Table
from .provenance import provenance_blocks
from .verdict import verdict_blocks


def choice_blocks(result: ChoiceResult) -> Iterator[Block]:
    """Yield the whole report."""
    yield from verdict_blocks(result.verdict.summary, result.verdict.details, result.warnings, result.cautions)
    yield from choice_sections(result)
    yield from provenance_blocks(result.provenance)


def choice_sections(result: ChoiceResult) -> Iterator[Block]:
    """Yield what stands behind the verdict."""
    yield Picture(
        lambda: frontier_figure(result),
        "Left: what each spend buys, with pointwise bands. Routers and cascades are judged on held-out examples. "
        "Right, if any was tried: what they add to the best fixed mix of equal spend.",
    )
    yield from design_blocks(result.design)
    yield from _plans(result)
    yield from _systems(result)
    yield from _gap_recovered(result)
    yield from _more_data(result)


def _plans(result: ChoiceResult) -> Iterator[Block]:
    if not result.choice.meets_goal:
        return

    def row(plan: Choice) -> tuple[str, ...]:
        return (
            f"{plan.kind} (chosen)" if plan is result.choice else plan.kind,
            ", ".join(f"{name} {share:.0%}" for name, share in plan.calls.items() if share >= 0.005),
            score_between(plan.score),
            "" if plan.kept is None else percent_between(plan.kept),
            dollars_between(plan.cost.times(result.volume)),
        )

    yield Heading("Which plans meet the goal?")
    header = ("Plan", "Calls", "Score", "Kept", f"Cost {requests(result.volume)}")
    yield Table([row(plan) for plan in result.alternatives], header)
    yield Note("These intervals are widened where several systems could have been picked.")


def _standing(system: Standing) -> str:
    if system.on_frontier:
        return "on the frontier"
    if system.dominated_by is None:
        return "a mix does better"
    return f"{'dominated' if system.shown_dominated else 'may be dominated'} by {system.dominated_by}"


def _systems(result: ChoiceResult) -> Iterator[Block]:
    rows = [
        (
            each.name,
            score_between(each.score),
            "" if each.cost is None else dollars(each.cost.estimate * result.volume),
            "reference" if each.difference is None else score_between(each.difference),
            _standing(each),
        )
        for each in result.systems
    ]
    groups = f" in {result.groups:,} groups" if result.groups else ""
    level = 100 - 100 * result.provenance.settings["alpha"]
    yield Heading("How do the systems compare?")
    yield Table(rows, ("System", "Score", "Cost", "Less the reference's", "Standing"))
    yield Note(
        f"From {result.n:,} examples{groups}, with costs {requests(result.volume)}. Brackets are {level:g}% intervals, "
        "and the differences' hold for all systems at once. A system is dominated if another is better and no dearer."
    )


def _gap_recovered(result: ChoiceResult) -> Iterator[Block]:
    if not result.gap_recovered:
        return
    rows = [
        (each.kind, with_interval(each.apgr).replace("+", ""), f"{each.cpt_50:.0%}", f"{each.cpt_80:.0%}")
        for each in result.gap_recovered
    ]
    yield Heading("How well are the examples ranked?")
    yield Table(rows, ("Plan", "APGR", "CPT(50%)", "CPT(80%)"))
    yield Note(
        "APGR is the share of the gap between the two systems that is recovered, averaged over all shares of calls. "
        "Random calls get 0.5. CPT(x) is the share of calls to the stronger system that recovers x of the gap."
    )


def _more_data(result: ChoiceResult) -> Iterator[Block]:
    rows = [
        (
            f"{each.more_rows:,}",
            each.kind if each.meets_goal else "none",
            f"{each.score:.3g}",
            "" if each.saving is None else f"{each.saving:.0%}",
        )
        for each in result.more_data
    ]
    yield Heading("What would more examples justify?", page_only=True)
    yield Table(rows, ("More examples", "Plan", "Score", "Saving"), page_only=True)
    yield Note("This narrows the intervals and keeps every estimate, so it is a guide and no promise.", page_only=True)
