"""What the report of a choice among many systems says."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..analyses.choosing.standings import Standing
from ..core.amounts import dollars, dollars_between, percent_between, requests, score_between
from ..core.records import Estimate
from ..studies.choose.limits import duration, harm_floor
from ..studies.choose.result import Choice, ChoiceResult
from ..studies.choose.settings import DEFAULT_KEEP, SEGMENT_KEEP
from ..studies.choose.verdict import measure
from .choose_figures import frontier_figure, learning_figure, named_systems, quality_slider, segments_figure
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
_MOST_SEGMENTS = 30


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
    return f"Mean {measure(result.goal)}"


def _facts(result: ChoiceResult) -> list[Fact]:
    choice = result.choice
    short = result.short_names
    reference = short[result.goal.reference]
    quality = Fact(_measure(result), score_between(choice.score))
    cost = Fact(f"Cost {requests(result.volume)}", dollars_between(choice.cost.times(result.volume)))
    if list(choice.calls) == [result.goal.reference] or not choice.meets_goal:
        (alone,) = choice.calls
        return [Fact(f"{quality.label} of {short[alone]}", quality.value), cost]
    if result.goal.name == "keep" and choice.kept is not None:
        label = f"Agreement with {reference}" if result.goal.agreement else f"Quality kept, of {reference}'s"
        quality = Fact(label, percent_between(choice.kept))
    if choice.saving is None:
        return [quality, cost]
    today = f"{reference}'s {dollars(result.reference_cost * result.volume)}"
    if choice.saving.estimate < 0:
        return [quality, cost, Fact(f"Extra cost over {today}", percent_between(choice.saving.times(-1)))]
    return [quality, cost, Fact(f"Saving on {today}", percent_between(choice.saving))]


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
    limited = result.provenance.settings.get("segments")
    if is_unsound(result.design):
        return invocation.again(LOG_AGAIN)
    if action == "collect":
        return invocation.again(
            LABEL_MORE if result.verdict.more_labels else "Add the new examples, and run the same command."
        )
    if action == "unreachable" and (binding := next((each for each in result.limits if each.binds), None)):
        dropped: dict[str, Any] = {option: () if option == "exclude" else None for option in binding.options}
        dropped |= {"segment_keep": None} if "segments" in dropped else {}
        return invocation.again(f"See the plan that does not have to {binding.words}.", **dropped)
    if action == "unreachable" and result.goal.name in ("keep", "worth") and result.goal.rivals:
        (meanwhile,) = result.choice.calls
        return invocation.again(f"Compare with {meanwhile} alone.", of=meanwhile)
    if action == "unreachable":
        purpose = f"See what it costs to keep {DEFAULT_KEEP:.0%} of {result.goal.reference}'s quality."
        return invocation.again(purpose, keep=None, quality=None, spend=None, worth=None)
    if harmed := next((each for each in result.choice.segments if each.harmed and each.column != limited), None):
        floor = harm_floor(result.choice)
        protect = {"segments": harmed.column, "segment_keep": floor if floor < SEGMENT_KEEP else None}
        return invocation.again(f"Protect every segment of {harmed.column}, and see what that costs.", **protect)
    return invocation.serving() if result.router is not None and result.router.storable else None


def choice_sections(result: ChoiceResult) -> Iterator[Block]:
    """Yield what stands behind the verdict."""
    yield from design_blocks(result.design)
    yield from _plans(result)
    yield from _limits(result)
    yield from _segments(result)
    yield from _systems(result)
    yield from _learners(result)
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
            ", ".join(
                f"{result.short_names[name]} {share:.0%}" for name, share in plan.calls.items() if share >= 0.005
            ),
            score_between(plan.score),
            "" if plan.kept is None else percent_between(plan.kept),
            dollars_between(plan.cost.times(result.volume)),
            *_p95(result, plan.p95),
        )

    yield Heading("Which plans meet the goal?")
    header = ("Plan", "Calls", "Score", "Kept", f"Cost {requests(result.volume)}", *_p95_header(result))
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


def _p95_header(result: ChoiceResult) -> list[str]:
    return ["p95 latency"] if any(each.p95 is not None for each in result.systems) else []


def _p95(result: ChoiceResult, p95: Estimate | None) -> list[str]:
    """Return the cell of a latency, or no cell if the table has no latencies."""
    return ["" if p95 is None else duration(p95.estimate, result.latency_unit) for _ in _p95_header(result)]


def _limits(result: ChoiceResult) -> Iterator[Block]:
    if not result.limits:
        return
    rows = [
        (
            f"To {each.words}",
            "yes" if each.binds else "no",
            f"{each.score:.3g}" if each.meets_goal else "no plan",
            dollars(each.cost * result.volume) if each.meets_goal else "",
        )
        for each in result.limits
    ]
    header = ("Limit", "Binds", "Score without it", f"Cost without it, {requests(result.volume)}")
    yield Heading("What does each limit cost?")
    yield TextTable(rows, header, name="limits", caption="The plan that is chosen when each limit is left out.")


def _segments(result: ChoiceResult) -> Iterator[Block]:
    segments = result.choice.segments
    if not segments or list(result.choice.calls) == [result.goal.reference]:
        return
    rows = [
        (
            f"{each.column} = {each.name}",
            f"{each.n:,}",
            f"{each.reference_score:.3g}",
            f"{each.score:.3g}",
            ("" if each.kept is None else percent_between(each.kept)) + (", harmed" if each.harmed else ""),
        )
        for each in segments[:_MOST_SEGMENTS]
    ]
    yield Heading("How does each segment fare?")
    if any(each.kept is not None for each in segments):
        yield Picture(
            lambda: segments_figure(result), "The share of the reference's score that the worst segments keep."
        )
    yield TextTable(
        rows,
        ("Segment", "Examples", "The reference's score", "The plan's", "Kept"),
        name="segments",
        caption="The plan on each segment of the requests, from the worst on.",
    )
    others = f" The other {len(segments) - len(rows)} are in result.json." if len(segments) > len(rows) else ""
    yield Note(
        f"Each interval is for one segment. A segment is called harmed only after allowing for them all.{others}"
    )


def _learners(result: ChoiceResult) -> Iterator[Block]:
    if not result.learners:
        return
    rows = [
        (
            f"{each.name} (chosen)" if each.chosen else each.name,
            "yes" if each.learned else "not shown",
            "no plan" if each.score is None else f"{each.score:.3g}",
            "" if each.cost is None else dollars(each.cost * result.volume),
        )
        for each in result.learners
    ]
    yield Heading("Which way of learning does best?")
    yield TextTable(rows, ("Learner", "Learns something", "Score", f"Cost {requests(result.volume)}"))


def _standing(system: Standing, short: Mapping[str, str]) -> str:
    if system.excluded:
        return "excluded"
    if system.on_frontier:
        return "on the frontier"
    if system.dominated_by is None:
        return "a mix does better"
    return f"{'dominated' if system.shown_dominated else 'may be dominated'} by {short[system.dominated_by]}"


def _systems(result: ChoiceResult) -> Iterator[Block]:
    rows = [
        (
            each.name,
            score_between(each.score),
            "" if each.cost is None else dollars(each.cost.estimate * result.volume),
            "reference" if each.difference is None else score_between(each.difference),
            *_p95(result, each.p95),
            _standing(each, result.short_names),
        )
        for each in result.systems
    ]
    groups = f" in {result.groups:,} groups" if result.groups else ""
    level = 100 - 100 * result.provenance.settings["alpha"]
    yield Heading("How do the systems compare?")
    yield TextTable(
        rows,
        ("System", "Score", "Cost", "Less the reference's", *_p95_header(result), "Standing"),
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
