"""What `snrfloor collect` shows and writes."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from ..core.amounts import dollars
from ..core.storage import to_json
from ..core.wording import number
from ..studies.collect.result import Collected, SystemRun
from .audit import audit_screen, audit_sections
from .bars import bars_picture
from .choose import choice_screen, choice_sections
from .document import Block, Callout, Command, FirstScreen, Heading, Note, Picture, Table
from .next_steps import Typed
from .usage import dry_run_callout, failure_notes, usage_blocks
from .verdict import doubts, verdict_report

TITLE = "Which model should answer your questions?"


def collected_blocks(result: Collected, typed: Typed | None = None) -> Iterator[Block]:
    """Yield the whole report. With the command that was `typed`, it says which one to run next."""
    if result.dry_run:
        yield dry_run_callout(result)
        yield from (Note(warning, warning=True) for warning in result.warnings)
        yield from usage_blocks(result)
        if typed is not None:
            yield typed.again("Make the calls.", dry_run=False)
        return
    yield from verdict_report(
        _first_screen(result, None if typed is None else _next_command(result, typed)),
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
    return replace(screen, callout=replace(screen.callout, doubts=doubts(result.cautions)))


def _scores_picture(result: Collected) -> Picture | None:
    scores = {each.name: each.score for each in result.systems if each.score is not None}
    return bars_picture(scores, "mean score", "Each system's mean over its scored answers.") if scores else None


def _next_command(result: Collected, typed: Typed) -> Command:
    assert typed.router is not None
    action = result.verdict.action
    if action == "unreachable":
        purpose = "Ask for the default goal. Answers are stored, so this makes no call."
        return typed.again(purpose, keep=None, quality=None, spend=None)
    if action in ("collect", "stop", "none"):
        return typed.again(
            "Add questions or models, and run this again. Answers are stored, so only new ones are paid."
        )
    if _router(result) is None:
        return typed.again("There is no router to deploy. If a model or your questions change, run this again.")
    words = ["snrfloor", "route", str(typed.router), str(typed.router.with_name("scores.csv"))]
    return Command("Apply the plan. Try it on these questions, then give it new ones.", shlex.join(words))


def _evidence(result: Collected) -> Iterator[Block]:
    yield Heading("What was asked?")
    judged = "" if result.judge_cost is None else f" Judging them cost {dollars(result.judge_cost)} more."
    cost = "" if result.cost is None else f" The answers cost {dollars(result.cost)}.{judged}"
    yield Note(f"{result.asked:,} of {result.questions:,} questions, and {result.calls:,} new calls.{cost}")
    yield Table([_row(system) for system in result.systems], ("System", "Score", "Cost a call", "Seconds", "Replies"))
    yield from usage_blocks(result, with_failures=False)
    if result.choice is not None:
        yield from choice_sections(result.choice)
    if result.audit is not None:
        yield from audit_sections(result.audit)


def _row(system: SystemRun) -> tuple[str, ...]:
    statuses = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in system.statuses.items())
    cost = "no price" if system.cost is None else dollars(system.cost)
    return system.name, number(system.score), cost, number(system.seconds), statuses


def _router(result: Collected) -> dict[str, Any] | None:
    """Return the router as it is stored, if the verdict has one."""
    analysis = result.choice or result.audit
    return None if analysis is None or analysis.router is None else analysis.router.to_dict()


def collected_files(result: Collected) -> dict[str, pd.DataFrame | str | None]:
    """Return the scores, and the router if the verdict has one. None removes that of an earlier run."""
    router = _router(result)
    return {"scores.csv": result.scores, "router.json": None if router is None else to_json(router, indent=None)}
