"""Measuring and judging every claim."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters.runs import packaged
from ...core.errors import unknown
from ...core.progress import track
from ...core.records import Provenance, version
from ...core.seeds import check_seed
from ...core.wording import number
from . import paper_a, paper_b
from . import statuses as kinds
from .claims import Claim, Effort, Needs
from .evidence import TO_RUN, Evidence, Run
from .measured import Measured
from .reader_runs import ReaderRun
from .recommender_runs import RecommenderRun
from .result import ReaderFigures, RecommenderFigures, Reproduction, Row, Section
from .rules import Between, Outcome

PAPERS = {"a": "arXiv 2608.10441", "b": "arXiv 2608.17781"}
EXHIBITS = (*paper_a.EXHIBITS, *paper_b.EXHIBITS)
_ARMS = {"open": "open answers", "choice": "forced choice", "verdict": "true or false"}


@dataclass(frozen=True)
class _Finding:
    evidence: str
    measured: Measured | None = None
    runs: Sequence[Run] = ()
    beside: str = ""


def _shown(label: str, found: Measured | None) -> str:
    if found is None or math.isnan(found.value):
        return ""
    ends = f" [{number(found.interval[0])}, {number(found.interval[1])}]" if found.interval else ""
    return f"{label}: {number(found.value)}{ends}" + f", p = {number(found.p_value)}" * (found.p_value is not None)


def _find(claim: Claim, evidence: Evidence, effort: Effort) -> _Finding:
    if claim.needs is Needs.ARITHMETIC:
        return _Finding(kinds.ARITHMETIC, claim.measure())
    if claim.needs is Needs.SIMULATION:
        return _Finding(kinds.SIMULATION, claim.measure(effort))
    for runs in evidence.candidates(claim.settings, claim.needs):
        if (found := claim.measure(*runs)) is None:
            continue
        if claim.doubt is not None:
            found = replace(found, doubt=claim.doubt(runs[0]) or found.doubt)
        if claim.needs is Needs.DATA:
            return _Finding(kinds.YOURS if runs[0].origin.yours else kinds.NO_MODEL, found, runs)
        if claim.needs is Needs.LARGE_MODELS and not runs[0].origin.hosted:
            label = "your local models" if runs[0].origin.yours else "small models"
            return _Finding(kinds.NONE, beside=_shown(label, found))
        label, others = evidence.beside(runs)
        again = claim.measure(*others) if others else None
        beside = "" if again == found else _shown(label, again)
        return _Finding(kinds.YOURS if runs[0].origin.yours else kinds.SMALL_MODELS, found, runs, beside)
    return _Finding(kinds.NONE)


def _source(run: Run) -> str:
    origin = run.origin
    name = str(origin.folder.path) if origin.yours else f"results/{origin.folder.path.name}"
    return f"{name} ({run.size})"


def _remedy(claim: Claim) -> str:
    commands = [TO_RUN[setting] for setting in claim.settings if setting in TO_RUN]
    if not commands:
        return "What it takes is unpublished."
    repeated = " with repeats = 2" * claim.id.startswith("b-retest")
    return f"To fill it: {'; '.join(commands)}{repeated}, then --results."


def _published(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _row(claim: Claim, finding: _Finding, exhibit: int, effort: Effort) -> Row:
    found, outcome, runs = finding.measured or Measured(math.nan), Outcome.OPEN, finding.runs
    note = _remedy(claim) if finding.evidence == kinds.NONE else found.doubt
    if finding.measured and not note:
        outcome = claim.rule.judge(found, full_size=not found.thin and all(run.full_size for run in runs))
        if outcome != claim.rule.judge(found, full_size=True):
            note = "It agrees, but that says little in a run this much smaller than the paper's."
        elif outcome is Outcome.OPEN and isinstance(claim.rule, Between):
            side = "agrees" if claim.rule.low < found.value < claim.rule.high else "does not agree"
            note = f"Our estimate {side}, and an estimate alone decides nothing."
    options = [part for run in runs if run.origin.yours for part in ("--results", str(run.origin.folder.path))]
    options += ["--quick"] * effort.quick + ["--seed", str(effort.seed)] * bool(effort.seed)
    return Row(
        id=claim.id,
        paper=PAPERS[claim.id[0]],
        where=claim.where,
        claim=claim.statement,
        published=_published(claim.published),
        printed=re.sub(r"^[\d.]+e\d+$", lambda whole: f"about {float(whole[0]):,.0f}", claim.published),
        measured=None if math.isnan(found.value) else float(found.value),
        low=found.interval and float(found.interval[0]),
        high=found.interval and float(found.interval[1]),
        uncertainty=found.uncertainty,
        p_value=found.p_value,
        holds_if=claim.rule.text,
        evidence=finding.evidence,
        status=kinds.status(finding.evidence, claim.rule, outcome),
        note=note,
        source="; ".join(map(_source, runs)) or ("" if finding.evidence == kinds.NONE else claim.needs.value),
        beside=finding.beside,
        command=shlex.join(["snrfloor", "reproduce", "--only", claim.id, *options]),
        table=f"Table {exhibit}",
        figure=f"Figure {exhibit}",
    )


def _figures(run: Run) -> Iterator[RecommenderFigures | ReaderFigures]:
    about = run.origin.about
    names = ", ".join(each.name for each in about.models)
    label = f"{about.label} Models: {names}.".strip() if names else about.label
    if isinstance(run, RecommenderRun):
        yield RecommenderFigures(_source(run), label, run.experiments, run.quality(), run.audit, run.paper_audit())
    elif isinstance(run, ReaderRun):
        for name, arm in run.arms.items():
            yield ReaderFigures(f"{_source(run)}, {_ARMS[name]}", f"{label} {arm.doubt}".strip(), arm.result)


def _chosen(only: Sequence[str]) -> list[tuple[int, Claim]]:
    """A whole id picks that claim, and anything else picks the ids that start with it."""
    claims = [(at, claim) for at, exhibit in enumerate(EXHIBITS, 1) for claim in exhibit.claims]
    ids, wanted = [claim.id for _, claim in claims], set[str]()
    for given in only:
        if not (matched := [given] if given in ids else [each for each in ids if each.startswith(given)]):
            raise unknown("claim", given, ids)
        wanted.update(matched)
    return [(at, claim) for at, claim in claims if claim.id in wanted or not only]


def reproduce(
    results: Sequence[Path] = (), *, only: Sequence[str] = (), quick: bool = False, seed: int = 0
) -> Reproduction:
    """`results` are folders of the user's own runs, which take the place of the packaged ones."""
    check_seed(seed)
    claims, effort = _chosen(only), Effort(quick, seed)
    evidence, rows = Evidence(results, effort), dict[int, list[Row]]()
    for at, claim in track(claims, "Checking claims"):
        rows.setdefault(at, []).append(_row(claim, _find(claim, evidence, effort), at, effort))
    every = [row for own in rows.values() for row in own]
    counts = Counter(row.status for row in sorted(every, key=lambda row: (kinds.KINDS.index(row.evidence), row.status)))
    runs = () if only else tuple(part for run in track(evidence.shown(), "Analysing runs") for part in _figures(run))
    scorecard = packaged("scorecard")
    cells = None if only else scorecard.table("cells")
    sources = [
        each
        for folder in (*(run.origin.folder for run in evidence.opened), scorecard)
        for each in folder.sources.values()
    ]
    settings = {"quick": quick, "trials": effort.trials, "null draws": effort.draws, "only": list(only)}
    return Reproduction(
        quick=quick,
        statuses=dict(counts),
        claims=tuple(every),
        provenance=Provenance(version(), seed, settings | {"results": list(map(str, results))}, tuple(sources)),
        sections=tuple(
            Section(at, EXHIBITS[at - 1].title, EXHIBITS[at - 1].unit, tuple(own)) for at, own in rows.items()
        ),
        runs=runs,
        scorecard=cells,
    )
