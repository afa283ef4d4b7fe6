"""`snrfloor reproduce`: chooses the claims, checks each, and gathers the result."""

from collections import Counter
from collections.abc import Sequence

from ...adapters.runs import packaged
from ...analyses.effects.floors import floor
from ...core.cautions import messages
from ...core.errors import unknown
from ...core.progress import track
from ...core.records import Provenance, version
from ...core.settings import takes_settings
from . import paper_a, paper_b, statuses
from .evidence import RunCatalogue
from .ledger import cautions_of, check_claim
from .result import ClaimRow, FloorLine, LedgerSection, ReaderFigures, RecommenderFigures, Reproduction
from .settings import ReproductionSettings
from .settling import configs_to_run

EXHIBITS = (*paper_a.EXHIBITS, *paper_b.EXHIBITS)
#: The report draws the floor over at least this range of sizes.
_FLOOR_FROM = 50
_FLOOR_TO = 5000


@takes_settings(ReproductionSettings)
def reproduce(settings: ReproductionSettings) -> Reproduction:
    """Check the figures of both papers, offline. The result's `to_frame` is the ledger, with a row for each claim.

    >>> ledger = reproduce(only="a-floor-constant").to_frame()
    >>> len(ledger), round(float(ledger["measured"][0]), 2)
    (1, 2.8)
    """
    return run_reproduction(settings)


def run_reproduction(settings: ReproductionSettings) -> Reproduction:
    """Check the papers' claims, and return the ledger with what its report draws."""
    wanted = _chosen_ids(settings.only)
    evidence = RunCatalogue(settings)
    sections = _check_claims(wanted, evidence, settings)
    rows = tuple(row for section in sections for row in section.rows)
    cautions = cautions_of(rows)

    figures: list[RecommenderFigures | ReaderFigures] = []
    folders = [run.origin.folder for run in evidence.opened]
    scorecard_cells = None
    if not settings.only:
        for run in track(evidence.shown(), "Analysing runs"):
            figures += run.figures()
        scorecard = packaged("scorecard")
        scorecard_cells = scorecard.table("cells")
        folders.append(scorecard)

    inputs = tuple(source for folder in folders for source in folder.sources.values())
    return Reproduction(
        quick=settings.quick,
        statuses=_count_statuses(rows),
        claims=rows,
        to_run=configs_to_run(rows),
        warnings=messages(cautions),
        cautions=cautions,
        provenance=Provenance(version=version(), seed=settings.seed, settings=settings.recorded(), inputs=inputs),
        sections=sections,
        runs=tuple(figures),
        floor_line=_floor_line(figures),
        scorecard=scorecard_cells,
    )


def _chosen_ids(only: Sequence[str]) -> set[str]:
    """Return the ids that `only` picks, or all if it is empty. A whole id picks one, and anything else is a prefix."""
    ids = [claim.id for exhibit in EXHIBITS for claim in exhibit.claims]
    if not only:
        return set(ids)
    chosen = set()
    for given in only:
        matched = [given] if given in ids else [each for each in ids if each.startswith(given)]
        if not matched:
            raise unknown("claim", given, ids)
        chosen.update(matched)
    return chosen


def _check_claims(
    wanted: set[str], evidence: RunCatalogue, settings: ReproductionSettings
) -> tuple[LedgerSection, ...]:
    """Return a section for each exhibit that has a wanted claim. It keeps the number that it has among all."""
    exhibits = dict(enumerate(EXHIBITS, start=1))
    claims = [(number, claim) for number, exhibit in exhibits.items() for claim in exhibit.claims if claim.id in wanted]
    rows: dict[int, list[ClaimRow]] = {}
    for number, claim in track(claims, "Checking claims"):
        rows.setdefault(number, []).append(check_claim(claim, number, evidence, settings))
    return tuple(
        LedgerSection(number=number, title=exhibits[number].title, unit=exhibits[number].unit, rows=tuple(rows[number]))
        for number in rows
    )


def _count_statuses(rows: Sequence[ClaimRow]) -> dict[str, int]:
    """Return how many rows have each status, in the order of the kinds of evidence."""
    ordered = sorted(rows, key=lambda row: (statuses.KINDS.index(row.evidence), row.status))
    return dict(Counter(row.status for row in ordered))


def _floor_line(figures: Sequence[RecommenderFigures | ReaderFigures]) -> FloorLine | None:
    """Return the mean floor over a range that holds every audited run, or None if no run was audited."""
    audits = {run.title: run.audit for run in figures if isinstance(run, RecommenderFigures) and run.audit}
    if not audits:
        return None
    largest = max(audit.n for audit in audits.values())
    sizes = (_FLOOR_FROM, max(_FLOOR_TO, 2 * largest))
    return FloorLine(sizes=sizes, floors=(floor(sizes[0]), floor(sizes[1])), audits=audits)
