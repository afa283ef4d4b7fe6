"""What the report on a served plan's log says and draws."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..core.amounts import dollars, dollars_between, percent_between
from ..core.served import REASONS
from ..studies.evaluate.refit import refitting_on_log
from ..studies.evaluate.settings import EvaluateSettings
from ..studies.evaluate.watch.changes import SYSTEM, shift_in_words
from ..studies.evaluate.watch.result import Watch
from ..studies.evaluate.watch.verdict import when
from .document import Block, Callout, Command, Fact, FirstScreen, Heading, Note, Picture, TextTable
from .evaluate import call_sketch, check_facts
from .figures import BLUE, FIRST_SIZE, GREEN, RED, canvas, literal, tidy
from .invocation import FROM_PYTHON, Invocation
from .register import Report
from .verdict import doubts, level, verdict_report

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: What the quality is judged by, for each kind of `evidence`.
EVIDENCE = {
    "scores": "scored requests",
    "judge": "trusted labels, which correct a judge's scores",
    "explored": "explored requests, each beside the plan's answers just before it",
    "agreement": "shadowed requests' agreement with {reference}",
}


def watch_blocks(result: Watch, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report. The `invocation` has the logs as its files, and the path of the router."""
    verdict = result.verdict
    sample = f"{result.n:,} requests up to {when(result.end)}"
    if result.evidence in EVIDENCE:
        sample += f", and {result.comparisons:,} {EVIDENCE[result.evidence].format(reference=result.reference)}"
    line = f"Brackets are {level(result.provenance)} intervals that hold at every look, from {sample}."
    callout = Callout(verdict.summary, [*verdict.caveats, line], doubts(result.cautions), _facts(result))
    return verdict_report(
        FirstScreen(callout, _picture(result), _next_command(result, invocation)),
        reasons=verdict.details,
        warnings=result.warnings,
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _facts(result: Watch) -> list[Fact]:
    facts = check_facts(result.checks)[:3]
    if result.agreement is not None and not any("agree with" in each.label for each in facts):
        facts.append(Fact(f"Agreement with {result.reference}", percent_between(result.agreement)))
    if result.dollars_saved is not None:
        facts.append(Fact("Saved so far, net of shadow calls", dollars_between(result.dollars_saved)))
    return facts


def _picture(result: Watch) -> Picture | None:
    if not result.quality_name and result.dollars_saved is None:
        return None
    caption = (
        "Each point is an equal number of requests, and each bar its own plain interval. Dashed lines are the limits "
        f"that are watched. Savings are against {result.reference} alone."
    )
    if result.changed is not None:
        caption += " The shading starts where the last change seems to have begun."
    return Picture(lambda: over_time_figure(result), caption, call_sketch(result.calls), name="over-time")


def over_time_figure(result: Watch) -> Figure:
    """Return the plan's quality, its saving and the dollars saved so far, one above the other."""
    from matplotlib import dates

    has_money = result.dollars_saved is not None
    rows = max(bool(result.quality_name) + 2 * has_money, 1)
    figure = canvas(FIRST_SIZE[0], 0.5 + 1.5 * rows)
    panels = list(figure.subplots(rows, sharex=True, squeeze=False)[:, 0])
    if result.quality_name:
        scored = [(_time(each.middle), each.quality) for each in result.periods if each.quality is not None]
        panels[0].vlines(
            [at for at, _ in scored], *([own.ci[end] for _, own in scored] for end in (0, 1)), BLUE, alpha=0.4
        )
        points = [(at, own.estimate) for at, own in scored]
        _draw(panels[0], result.quality_name, points, result.quality_line, is_share=result.quality_is_share)
    if has_money:
        savings = [(_time(each.middle), each.saving) for each in result.periods if each.saving is not None]
        _draw(panels[-2], "Saving on the plan's own calls", savings, result.saving_line, is_share=True)
        times = [_time(result.start), *(_time(each.end) for each in result.periods)]
        panels[-1].plot(times, [0, *(each.dollars_saved for each in result.periods)], color=GREEN)
        panels[-1].yaxis.set_major_formatter(lambda amount, _: literal(dollars(round(amount, 9))))
        tidy(panels[-1], "Saved so far, net of shadow calls")
    for axes in panels if result.changed is not None else ():
        axes.axvspan(
            _time(str(result.changed)), _time(result.end), color=BLUE if result.holds else RED, alpha=0.1, lw=0
        )
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    panels[-1].xaxis.set_major_locator(locator)
    panels[-1].xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    panels[-1].xaxis.get_offset_text().set_fontsize(8)
    panels[-1].set_xlabel("Time (UTC)", fontsize=9)
    return figure


def _time(text: str) -> Any:
    return datetime.fromisoformat(text)


def _draw(axes: Axes, title: str, points: list[tuple[Any, float]], line: float | None, *, is_share: bool) -> None:
    axes.plot([at for at, _ in points], [value for _, value in points], "o-", color=BLUE, ms=3, lw=1)
    if line is not None:
        axes.axhline(line, color="black", lw=1, ls="--")
    if is_share:
        axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}%")
    axes.margins(y=0.15)
    tidy(axes, literal(title, 60))


def _next_command(result: Watch, invocation: Invocation) -> Command | None:
    settings = invocation.settings
    if invocation.router is None or not isinstance(settings, EvaluateSettings):
        return None
    if result.verdict.action == "broken" and result.refit_columns is not None:
        since = settings.since if result.changed is None else result.changed[:19]
        refit = refitting_on_log(invocation.router, settings, result.refit_columns, since)
        if refit is not None:
            purpose = "If the change is here to stay, fit a new plan on the requests since then."
            return Invocation("choose", invocation.files, refit).saving(purpose)
    again = Invocation("evaluate", [str(invocation.router), *invocation.files], settings, flags=invocation.flags)
    return again.again("Run this as often as you like. Looking again does not raise the rate of false alarms.")


def _evidence(result: Watch) -> Iterator[Block]:
    yield Heading("What changed?")
    if result.shifts:
        rows = [(when(each.since), shift_in_words(each, result.reference)) for each in result.shifts]
        yield TextTable(rows, ("Since", "Change"), name="changes", caption="What is shown to have changed.")
    else:
        yield Note("No system or segment is shown to have changed. A small change takes many requests to show.")

    since = "" if result.changed is None else f" since {when(result.changed)}"
    yield Heading("How has each part done?")
    answers = [
        (
            each.name if each.of == SYSTEM else f"{each.of}: {each.name}",
            f"{each.share:.1%}",
            f"{each.scored:,}",
            "" if each.score is None else f"{each.score:.3g}",
        )
        for each in result.parts
    ]
    measure = "Agreement" if result.evidence == "agreement" else "Mean score"
    caption = f"The plan's answers{since}, by the system that gave them and by segment."
    yield TextTable(answers, ("Answers of", "Share", "Scored", measure), name="parts", caption=caption)
    yield Note(caption)

    yield Heading("Where did the money go?")
    money = {"Spent on all calls": result.dollars_spent, "Of that, on shadow calls": result.dollars_shadowing}
    totals = [(label, dollars(amount)) for label, amount in money.items() if amount is not None]
    if result.dollars_saved is not None:
        totals.append((f"Saved against {result.reference} alone", dollars_between(result.dollars_saved)))
    if result.saving is not None:
        totals.append(("Saving on the plan's own calls, lately", percent_between(result.saving)))
    totals.append((f"Requests shadowed{since}", f"{result.shadow:.1%}"))
    totals += [
        (f"Fell back because {REASONS.get(name, name)}", f"{count:,}") for name, count in result.fallbacks.items()
    ]
    yield TextTable(totals, name="money", caption="What the served plan spent and saved.")


REPORT = Report("Does the served plan keep its promise?", watch_blocks, over_time_figure)
