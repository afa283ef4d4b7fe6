"""Measuring one claim on the best evidence that there is, and judging it."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.cautions import Caution
from ...core.errors import listing
from ...core.wording import number
from . import statuses
from .claims import Claim, Requirements
from .evidence import RunCatalogue
from .measured import NULL_BAND, Measured
from .result import ClaimRow
from .rules import Outcome
from .runs import FinishedRun
from .settings import ReproductionSettings
from .settling import Settling, settling

PAPERS = {"a": "arXiv 2608.10441", "b": "arXiv 2608.17781"}


@dataclass(frozen=True)
class _Finding:
    """Our figure for a claim: its kind of evidence, the runs behind it, and any figure to show beside it."""

    evidence: str
    measured: Measured | None = None
    runs: Sequence[FinishedRun] = ()
    beside: str = ""


@dataclass(frozen=True)
class _ClaimOutcome:
    """`caution_code` is set where the note tells of a fault in the data, which keeps the claim open."""

    outcome: Outcome
    note: str = ""
    caution_code: str | None = None


def check_claim(claim: Claim, exhibit: int, evidence: RunCatalogue, settings: ReproductionSettings) -> ClaimRow:
    """Measure and judge a claim, and return its row. `exhibit` is the number of its table and figure."""
    finding = _find(claim, evidence, settings)
    judgement = _judge(claim, finding)
    status = statuses.status(finding.evidence, claim.rule, judgement.outcome)
    if judgement.outcome is Outcome.OPEN and _excludes_published(claim, finding):
        status = statuses.excluded(finding.evidence)
        why = statuses.WHY_NO_REFUTATION[finding.evidence]
        note = f"This may not refute the claim: {why}, and the published value has an error of its own."
        judgement = replace(judgement, note=f"{judgement.note} {note}".strip())
    measured = finding.measured or Measured(math.nan)
    interval = measured.interval
    to_settle = Settling() if status.leaning in (statuses.AGREES, statuses.DISAGREES) else settling(claim)
    return ClaimRow(
        id=claim.id,
        paper=PAPERS[claim.id[0]],
        where=claim.where,
        claim=claim.statement,
        published=claim.published_value,
        measured=None if math.isnan(measured.value) else float(measured.value),
        low=None if interval is None else float(interval[0]),
        high=None if interval is None else float(interval[1]),
        uncertainty=measured.uncertainty,
        p_value=measured.p_value,
        holds_if=claim.rule.text,
        evidence=finding.evidence,
        status=status.text,
        note=judgement.note,
        source=_source(claim, finding),
        beside=finding.beside,
        command=_command(claim, finding.runs, settings),
        table=f"Table {exhibit}",
        figure=f"Figure {exhibit}",
        **to_settle._asdict(),
        printed=_for_print(claim.published),
        leaning=status.leaning,
        caution_code=judgement.caution_code,
    )


def cautions_of(rows: Sequence[ClaimRow]) -> tuple[Caution, ...]:
    """Return a caution for each reason that one of the user's own runs leaves claims open."""
    left_open: dict[tuple[str, str, str], list[str]] = {}
    for row in rows:
        if row.evidence == statuses.YOURS and row.caution_code is not None:
            left_open.setdefault((row.caution_code, row.source, row.note), []).append(row.id)
    return tuple(
        Caution(code, f"{source} does not decide {listing(ids)}. {note}")
        for (code, source, note), ids in left_open.items()
    )


def _find(claim: Claim, evidence: RunCatalogue, settings: ReproductionSettings) -> _Finding:
    """Measure a claim, on the first runs that can answer it if it is about real data."""
    if claim.needs is Requirements.ARITHMETIC:
        return _Finding(statuses.ARITHMETIC, claim.measure())
    if claim.needs is Requirements.SIMULATION:
        return _Finding(statuses.SIMULATION, claim.measure(settings))
    for runs in evidence.candidates(claim.datasets, claim.needs):
        measured = claim.measure(*runs)
        if measured is not None:
            return _finding_on_runs(claim, measured, runs, evidence)
    return _Finding(statuses.NONE)


def _finding_on_runs(claim: Claim, measured: Measured, runs: Sequence[FinishedRun], evidence: RunCatalogue) -> _Finding:
    origin = runs[0].origin
    if claim.doubt is not None:
        measured = replace(measured, doubt=claim.doubt(runs[0]) or measured.doubt)
    if claim.needs is Requirements.DATA:
        return _Finding(statuses.YOURS if origin.yours else statuses.NO_MODEL, measured, runs)
    if claim.needs is Requirements.LARGE_MODELS and not origin.hosted:
        label = "your local models" if origin.yours else "small models"
        return _Finding(statuses.NONE, beside=_labelled(label, measured))

    beside = ""
    comparison = evidence.comparison(runs)
    if comparison is not None:
        again = claim.measure(*comparison.runs)
        if again != measured:
            beside = _labelled(comparison.label, again)
    return _Finding(statuses.YOURS if origin.yours else statuses.SMALL_MODELS, measured, runs, beside)


def _labelled(label: str, measured: Measured | None) -> str:
    """Return a figure as text for the column `beside`, or "" if there is none."""
    if measured is None or math.isnan(measured.value):
        return ""
    text = f"{label}: {number(measured.value)}"
    if measured.interval is not None:
        text += f" [{number(measured.interval[0])}, {number(measured.interval[1])}]"
    if measured.p_value is not None:
        text += f", p = {number(measured.p_value)}"
    return text


def _judge(claim: Claim, finding: _Finding) -> _ClaimOutcome:
    measured = finding.measured
    if measured is None:
        return _ClaimOutcome(Outcome.OPEN, "No run here can answer it.")
    if measured.doubt:
        return _ClaimOutcome(Outcome.OPEN, measured.doubt, caution_code="undecided")
    full_size = not measured.undersized and all(run.full_size for run in finding.runs)
    outcome = claim.rule.judge(measured, full_size=full_size)
    if outcome is not claim.rule.judge(measured, full_size=True):
        note = "It agrees, but that says little in a run this much smaller than the paper's."
        return _ClaimOutcome(outcome, note, caution_code="small_sample")
    if outcome is Outcome.HOLDS and measured.against:
        return _ClaimOutcome(Outcome.OPEN, measured.against)
    if outcome is Outcome.OPEN:
        return _ClaimOutcome(outcome, claim.rule.note_if_open(measured))
    return _ClaimOutcome(outcome)


def _excludes_published(claim: Claim, finding: _Finding) -> bool:
    """Return whether a run's own interval for the published figure leaves it out."""
    measured = finding.measured
    published = claim.published_value
    if not finding.runs or measured is None or measured.interval is None or isinstance(published, str):
        return False
    if measured.doubt or measured.uncertainty in (NULL_BAND, "exact"):
        return False
    return not measured.interval[0] <= published <= measured.interval[1]


def _source(claim: Claim, finding: _Finding) -> str:
    if finding.runs:
        return "; ".join(run.title for run in finding.runs)
    return "" if finding.evidence == statuses.NONE else claim.needs.value


def _command(claim: Claim, runs: Sequence[FinishedRun], settings: ReproductionSettings) -> str:
    """Return the command that makes this claim's row again."""
    words = ["snrfloor", "reproduce", "--only", claim.id]
    for run in runs:
        if run.origin.yours:
            words += ["--results", str(run.origin.folder.path)]
    if settings.quick:
        words.append("--quick")
    if settings.seed != 0:
        words += ["--seed", str(settings.seed)]
    return shlex.join(words)


def _for_print(published: str) -> str:
    """Return a published figure as the report prints it: 4.0e4, whose form gives its precision, is "about 40,000"."""
    if re.fullmatch(r"[\d.]+e\d+", published):
        return f"about {float(published):,.0f}"
    return published
