"""What the report of a choice among many systems says."""

from collections.abc import Iterator

from ..analyses.choosing.standings import Standing
from ..core.amounts import dollars, dollars_between, percent_between, requests, score_between
from ..core.records import Estimate
from ..studies.choose.result import Choice, ChoiceResult
from ..studies.choose.settings import DEFAULT_KEEP
from .choose_figures import frontier_figure, learning_figure, named_systems, quality_slider
from .document import Bar, Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, Sketch, TextTable
from .invocation import FROM_PYTHON, Invocation
from .register import Report, router_file
from .verdict import (
    LABEL_MORE,
    LOG_AGAIN,
    coverage_picture,
    design_blocks,
    direction_screen,
    doubts,
    is_unsound,
    sample_sentence,
    verdict_report,
)

#: The most systems in a terminal's sketch.
_MOST_SKETCHED = 5


def choice_blocks(result: ChoiceResult, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    if screen := direction_screen(result.verdict, result.cautions, invocation):
        return iter([screen])
    return verdict_report(
        choice_screen(result, _next_command(result, invocation)),
        reasons=result.verdict.details,
        warnings=result.warnings,
        evidence=choice_sections(result),
        provenance=result.provenance,
    )


def choice_screen(result: ChoiceResult, command: Command | None) -> FirstScreen:
    """Return the first screen."""
    verdict = result.verdict
    if is_unsound(result.design):
        callout = Callout(verdict.summary, doubts=doubts(result.cautions))
        return FirstScreen(callout, coverage_picture(result.design), command)
    lines = [*verdict.caveats, sample_sentence(result.n, result.groups, result.provenance, result.design)]
    picture = Picture(
        lambda: frontier_figure(result),
        "Quality against cost. Each dot is one system alone, and is hollow if others give as much for less. Each line "
        "is the best plan of one kind, with a band for its uncertainty.",
        _sketch(result),
        name="frontier",
    )
    callout = Callout(verdict.summary, lines, doubts(result.cautions), _facts(result))
    return FirstScreen(callout, picture, command, quality_slider(result))


def _measure(result: ChoiceResult) -> str:
    return "Mean loss" if result.goal.lower_is_better else "Mean score"


def _facts(result: ChoiceResult) -> list[Fact]:
    choice = result.choice
    reference = result.goal.reference
    quality = Fact(_measure(result), score_between(choice.score))
    cost = Fact(f"Cost {requests(result.volume)}", dollars_between(choice.cost.times(result.volume)))
    if list(choice.calls) == [reference] or not choice.meets_goal:
        (alone,) = choice.calls
        return [Fact(f"{quality.label} of {alone}", quality.value), cost]
    if result.goal.name == "keep" and choice.kept is not None:
        quality = Fact(f"Quality kept, of {reference}'s", percent_between(choice.kept))
    if choice.saving is None:
        return [quality, cost]
    if choice.saving.estimate < 0:
        return [quality, cost, Fact(f"Extra cost over {reference} alone", percent_between(choice.saving.times(-1)))]
    return [quality, cost, Fact(f"Saving against {reference} alone", percent_between(choice.saving))]


def _sketch(result: ChoiceResult) -> Sketch:
    def bar(name: str, score: Estimate, cost: Estimate, *, is_chosen: bool) -> Bar:
        bill = cost.estimate * result.volume
        return Bar((name, f"{score.estimate:#.3g}".rstrip(".")), bill, dollars(bill), is_chosen)

    choice = result.choice
    alone = list(choice.calls) if choice.meets_goal and len(choice.calls) == 1 else []
    bars = [
        bar(each.name, each.score, each.cost, is_chosen=each.name in alone)
        for each in named_systems(result, _MOST_SKETCHED)
        if each.cost is not None
    ]
    if choice.meets_goal and not alone:
        bars.append(bar("this plan", choice.score, choice.cost, is_chosen=True))
    shown = f"{_MOST_SKETCHED} of {len(result.systems)} systems" if len(result.systems) > _MOST_SKETCHED else ""
    header = (shown, _measure(result), f"Cost {requests(result.volume)}")
    return Sketch(header, sorted(bars, key=lambda each: each.length))


def _next_command(result: ChoiceResult, invocation: Invocation) -> Command | None:
    action = result.verdict.action
    if is_unsound(result.design):
        return invocation.again(LOG_AGAIN)
    if action == "collect":
        return invocation.again(
            LABEL_MORE if result.verdict.more_labels else "Add the new examples, and run the same command."
        )
    if action == "unreachable" and result.goal.name in ("keep", "worth"):
        (meanwhile,) = result.choice.calls
        return invocation.again(f"Compare with {meanwhile} alone.", of=meanwhile)
    if action == "unreachable":
        purpose = f"See what it costs to keep {DEFAULT_KEEP:.0%} of {result.goal.reference}'s quality."
        return invocation.again(purpose, keep=None, quality=None, spend=None, worth=None)
    return invocation.serving()


def choice_sections(result: ChoiceResult) -> Iterator[Block]:
    """Yield what stands behind the verdict."""
    yield from design_blocks(result.design)
    yield from _plans(result)
    yield from _systems(result)
    if any(point.gain is not None for point in result.frontier):
        yield Heading("What does learning add at equal spend?", page_only=True)
        yield Picture(lambda: learning_figure(result), "Learned plans are judged on examples they were not fitted to.")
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
    yield TextTable(
        [row(plan) for plan in result.alternatives],
        header,
        name="plans",
        caption="The best plan of each kind that is shown to meet the goal.",
    )
    yield Note(
        "These intervals are widened where several systems could have been picked. They have two sides and the promise "
        "has one, so an interval may reach a little past the goal."
    )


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
    yield TextTable(
        rows,
        ("System", "Score", "Cost", "Less the reference's", "Standing"),
        name="systems",
        caption=f"Each system alone, with its cost {requests(result.volume)}. The intervals of the differences "
        "hold for all systems at once.",
    )
    yield Note(
        f"From {result.n:,} examples{groups}, with costs {requests(result.volume)}. Brackets are {level:g}% intervals, "
        "and the differences' hold for all systems at once. A system is dominated if another is better and no dearer."
    )


def _gap_recovered(result: ChoiceResult) -> Iterator[Block]:
    if not result.gap_recovered:
        return
    rows = [
        (each.kind, score_between(each.apgr), f"{each.cpt_50:.0%}", f"{each.cpt_80:.0%}")
        for each in result.gap_recovered
    ]
    yield Heading("How well are the examples ranked?")
    yield TextTable(
        rows,
        ("Plan", "APGR", "CPT(50%)", "CPT(80%)"),
        name="gap-recovered",
        caption="The mean share of the gap between the two systems that is recovered (APGR), and the share of "
        "calls to the stronger one that recovers half or four fifths of it (CPT).",
    )
    yield Note(
        "APGR is the share of the gap between the two systems that is recovered, averaged over all shares of calls. "
        "Random calls get 0.5. CPT(x) is the share of calls to the stronger system that recovers x of the gap."
    )


def _more_data(result: ChoiceResult) -> Iterator[Block]:
    if not result.more_data:
        return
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
    yield TextTable(rows, ("More examples", "Plan", "Score", "Saving"), page_only=True)
    yield Note("This narrows the intervals and keeps every estimate, so it is a guide and no promise.", page_only=True)


REPORT = Report(
    "Which models should you use?", choice_blocks, frontier_figure, lambda result: router_file(result.router)
)
