"""What `snrfloor collect` shows and writes."""

from collections.abc import Iterator

import pandas as pd

from ..core.amounts import dollars
from ..core.storage import to_json
from ..core.wording import number
from ..studies.questions.result import Collected, SystemRun
from .audit import audit_sections
from .choose import choice_sections
from .document import Block, Heading, Note, Table
from .provenance import provenance_blocks
from .usage import dry_run_callout, usage_blocks
from .verdict import verdict_blocks

TITLE = "Your questions, put to each system"


def collected_blocks(result: Collected) -> Iterator[Block]:
    """Yield the report: the verdict, the analysis behind it, and what was asked."""
    if result.dry_run:
        yield dry_run_callout(result)
        yield from (Note(warning, warning=True) for warning in result.warnings)
        yield from usage_blocks(result)
        return
    yield from verdict_blocks(result.verdict.summary, result.verdict.details, result.warnings, result.cautions)
    if result.choice is not None:
        yield from choice_sections(result.choice)
    if result.audit is not None:
        yield from audit_sections(result.audit)
    yield Heading("What was asked?")
    judged = "" if result.judge_cost is None else f" Judging them cost {dollars(result.judge_cost)} more."
    cost = "" if result.cost is None else f" The answers cost {dollars(result.cost)}.{judged}"
    yield Note(f"{result.asked:,} of {result.questions:,} questions, and {result.calls:,} new calls.{cost}")
    yield Table([_row(system) for system in result.systems], ("System", "Score", "Cost a call", "Seconds", "Replies"))
    yield from usage_blocks(result)
    yield from provenance_blocks(result.provenance)


def _row(system: SystemRun) -> tuple[str, ...]:
    statuses = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in system.statuses.items())
    cost = "no price" if system.cost is None else dollars(system.cost)
    return system.name, number(system.score), cost, number(system.seconds), statuses


def collected_files(result: Collected) -> dict[str, pd.DataFrame | str | None]:
    """Return the scores, and the router if the verdict has one. None removes that of an earlier run."""
    router = None
    if result.choice is not None and result.choice.router is not None:
        router = to_json(result.choice.router.to_dict(), indent=None)
    elif result.audit is not None and result.audit.router is not None:
        router = to_json(result.audit.router.to_dict(), indent=None)
    return {"scores.csv": result.scores, "router.json": router}
