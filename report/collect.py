"""What `snrfloor collect` shows and writes."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ..core.amounts import dollars
from ..core.statuses import SKIPPED
from ..core.wording import number
from ..studies.collect.result import SCORES, Collected, SystemRun
from .audit import audit_screen, audit_sections
from .choose import choice_screen, choice_sections
from .document import Block, Callout, Command, FirstScreen, Heading, Note, Picture, TextTable
from .figures import bars_picture
from .invocation import FROM_PYTHON, Invocation
from .register import ROUTER, Files, Report, router_file
from .usage import dry_run_callout, failure_notes, usage_blocks
from .verdict import doubts, verdict_report


def collected_blocks(result: Collected, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    if result.dry_run:
        yield dry_run_callout(result)
        yield from (Note(warning, warning=True) for warning in result.warnings)
        yield from usage_blocks(result)
        if command := invocation.again("Make the calls.", dry_run=False):
            yield command
        return
    yield from verdict_report(
        _first_screen(result, _next_command(result, invocation)),
        reasons=result.verdict.details,
        warnings=[*result.warnings, *(note.text for note in failure_notes(result))],
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _first_screen(result: Collected, command: Command | None) -> FirstScreen:
    """Return the first screen of the analysis, with the doubts that asking and scoring raised too."""
    if result.choice is not None:
        screen = choice_screen(result.choice, command)
    elif result.audit is not None:
        screen = audit_screen(result.audit, command)
    else:
        screen = FirstScreen(Callout(result.verdict.summary), _scores_picture(result), command)
    lines = [*screen.callout.details, *_economies(result)]
    return replace(screen, callout=replace(screen.callout, details=lines, doubts=doubts(result.cautions)))


def _economies(result: Collected) -> Iterator[str]:
    """Yield why it asked less than it could have, and what that saved."""
    sentences = []
    if result.stopped is not None:
        reason = "at the spending cap" if result.stopped == "cap" else "since more were unlikely to pay"
        sentences.append(f"It stopped after {result.asked:,} questions, {reason}.")
    if dropped := sum(each.statuses.get(SKIPPED, 0) > 1 for each in result.systems):
        sentences.append(f"{dropped} of {len(result.systems)} systems were asked only some of the questions.")
    if result.full_cost and result.cost:
        sentences.append(
            f"The answers cost {dollars(result.cost)}, and all would cost about {dollars(result.full_cost)}."
        )
    if sentences:
        yield " ".join(sentences)


def _scores_picture(result: Collected) -> Picture | None:
    scores = {each.name: each.score for each in result.systems if each.score is not None}
    caption = "Each system's mean over its scored answers."
    return replace(bars_picture(scores, "mean score", caption), name="scores") if scores else None


def _next_command(result: Collected, invocation: Invocation) -> Command | None:
    action = result.verdict.action
    if action == "unreachable":
        purpose = "Ask for the default goal. Answers are stored, so only new ones are paid."
        return invocation.again(purpose, keep=None, quality=None, spend=None)
    if (
        result.stopped == "cap"
        and result.max_spend
        and (action in ("collect", "stop", "none") or result.router is None)
    ):
        return invocation.again(
            "Raise the cap. Answers are stored, so only new ones are paid.", max_spend=2 * result.max_spend
        )
    if action in ("collect", "stop", "none"):
        return invocation.again(
            "Add questions or models, and run this again. Answers are stored, so only new ones are paid."
        )
    if result.router is None or invocation.router is None:
        return invocation.again("There is no router to deploy. If a model or your questions change, run this again.")
    router = str(invocation.router)
    words = ["snrfloor", "route", router, router.removesuffix(ROUTER) + SCORES]
    return Command("Apply the plan. Try it on these questions, then give it new ones.", shlex.join(words))


def _evidence(result: Collected) -> Iterator[Block]:
    yield Heading("What was asked?")
    judged = "" if result.judge_cost is None else f" Judging them cost {dollars(result.judge_cost)} more."
    cost = "" if result.cost is None else f" The answers cost {dollars(result.cost)}.{judged}"
    yield Note(f"{result.asked:,} of {result.questions:,} questions, and {result.calls:,} new calls.{cost}")
    yield TextTable(
        [_row(system) for system in result.systems],
        ("System", "Score", "Cost a call", "Seconds", "Replies"),
        name="replies",
        caption="Each system's mean score, cost and time, and how its calls ended.",
    )
    yield from usage_blocks(result, with_failures=False)
    if result.choice is not None:
        yield from choice_sections(result.choice)
    if result.audit is not None:
        yield from audit_sections(result.audit)


def _row(system: SystemRun) -> tuple[str, ...]:
    statuses = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in system.statuses.items())
    cost = "unknown" if system.cost is None else dollars(system.cost)
    return system.name, number(system.score), cost, number(system.seconds), statuses


def _files(result: Collected) -> Files:
    return {} if result.dry_run else {SCORES: result.scores, **router_file(result.router)}


REPORT = Report("Which model should answer your questions?", collected_blocks, files=_files)
