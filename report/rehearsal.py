"""What a rehearsal's report says. The study's own report goes beside it, and every table is marked as simulated."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ..core.records import SIMULATED
from ..core.wording import money, number, p_text
from ..studies.rehearse.result import Rehearsal, RehearsedClaim
from ..studies.reproduce import statuses
from ..studies.reproduce.claims import KEY_CLAIMS
from ..studies.run.settings import NO_EFFECTS
from .document import Block, Callout, Fact, FirstScreen, Heading, Note, TextTable
from .invocation import FROM_PYTHON, Invocation
from .page import render
from .register import Files, Report, report_of
from .usage import usage_blocks
from .verdict import doubts, verdict_report

_STUDY_PAGE = "analyses/study.html"


def _tally(claims: Sequence[RehearsedClaim]) -> str:
    counts = Counter(each.ledger_would_say for each in claims)
    return ", ".join(f"{leaning} {counts[leaning]}" for leaning in statuses.LEANINGS if counts[leaning])


def _facts(result: Rehearsal) -> Iterator[Fact]:
    study = result.study
    yield Fact("Calls", f"{study.calls:,}")
    if study.cost:
        yield Fact("Their price, with no reasoning tokens", money(study.cost))
    for subject, needs_models in (("the models", True), ("the dataset alone", False)):
        if claims := [each for each in result.claims if each.needs_models == needs_models]:
            yield Fact(f"The ledger, on claims about {subject}", _tally(claims))
    for each in result.claims:
        if each.id in KEY_CLAIMS:
            yield Fact(KEY_CLAIMS[each.id][0], each.ledger_would_say)


def _screen(result: Rehearsal) -> FirstScreen:
    world = "none of the paper's effects" if result.effects == NO_EFFECTS else "the paper's published effects"
    summary = (
        f"This is a rehearsal, and evidence for nothing: every reply was simulated, in a world with {world}. The "
        "study ran to its end, and nothing was spent."
    )
    details = [
        "No endpoint was tried, so a model's name, key or price may still be wrong. --dry-run gives the most cost."
    ]
    if result.claims:
        details.insert(0, "These are what the ledger would have said of real replies like these, in this one draw.")
    return FirstScreen(Callout(summary, details, doubts(result.study.cautions), list(_facts(result))))


def _figure(claim: RehearsedClaim) -> str:
    if claim.simulated is None:
        return ""
    text = number(claim.simulated)
    if claim.low != claim.high:
        text += f" [{number(claim.low)}, {number(claim.high)}]"
    return text if claim.p_value is None else f"{text}, {p_text(claim.p_value)}"


def _evidence(result: Rehearsal) -> Iterator[Block]:
    if result.claims:
        yield Heading("What would the ledger have said?")
        rows = [
            (
                f"{each.claim}\n{each.id}",
                str(each.published),
                _figure(each),
                f"{each.ledger_would_say}\n{each.note}".strip(),
            )
            for each in result.claims
        ]
        yield TextTable(rows, ("Claim", "Published", "Simulated", "The ledger would say"))
    yield Heading("What did the calls take?")
    yield from usage_blocks(result.study)
    yield Note(f"{_STUDY_PAGE} is the study's own report, on the simulated replies.")


def _blocks(result: Rehearsal, _: Invocation) -> Iterator[Block]:
    yield from verdict_report(
        _screen(result),
        reasons=(),
        warnings=[*result.warnings, *result.study.warnings],
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _files(result: Rehearsal) -> Files:
    study = result.study
    report = report_of(study)
    page = render(f"Rehearsal: {report.title.format(result=study)}", list(report.blocks(study, FROM_PYTHON)))
    tables = {
        name: content.assign(**{SIMULATED: True}) if isinstance(content, pd.DataFrame) else content
        for name, content in report.files(study).items()
    }
    return {"claims.csv": result.to_frame(), _STUDY_PAGE: page, **tables}


REPORT = Report("Rehearsal on simulated replies", _blocks, files=_files)
