"""What the report of `snrfloor reproduce` says: the ledger by topic, the runs behind it, and the scorecard."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial

from ..core.wording import number, p_text, with_interval
from ..studies.reproduction import statuses
from ..studies.reproduction.result import ReaderFigures, RecommenderFigures, Reproduction, Row, Section
from . import recommend_figures
from .controls import reward_control_blocks
from .document import Block, Callout, Heading, Note, Picture, Table
from .provenance import provenance_blocks
from .reproduction_figures import claims_figure, floor_figure
from .scorecard import scorecard_tables
from .stability import reliability_picture
from .stability_figures import regret_figure, variance_figure

_EXPERIMENTS = {
    "ladder": "SHE's lift over each base, by slice.",
    "schemes": "One summary (A), three hypotheses (B), and their controls.",
    "order": "Ordered against unordered, by slice.",
    "b2": "Check B2: SHE's lift over backbones with less and less order.",
    "b5": "Check B5: the same 2 x 2 with SASRec.",
}


def _ours(row: Row) -> str:
    """To two digits of the interval's width, or four of the value if that is fewer."""
    if row.measured is None:
        return ""
    ends = [] if row.low is None or row.high is None or row.low == row.high else [row.low, row.high]
    scale = max(ends[1] - ends[0] if ends else 0, abs(row.measured) / 100) or 1
    places = max(1 - math.floor(math.log10(scale)), 0) if math.isfinite(scale) else 2
    text = f"{row.measured:,.4g}"
    if ends:
        text = f"{row.measured:,.{places}f} [{ends[0]:,.{places}f},\N{NO-BREAK SPACE}{ends[1]:,.{places}f}]"
    null = " (null band)" * ("null" in row.uncertainty)
    return text + null + (f", {p_text(row.p_value)}" if row.p_value is not None else "")


def _brief(rows: list[Row]) -> Table:
    cells = [(f"{row.claim}\n{row.id}", row.printed, _ours(row), f"{row.status}\n{row.note}".strip()) for row in rows]
    return Table(cells, ("Claim", "Published", "Ours", "Status"))


def _summary(result: Reproduction) -> Iterator[Block]:
    rows = list(result.claims)
    tally = Counter((row.evidence, statuses.leaning(row.status)) for row in rows)
    kinds = [kind for kind in statuses.KINDS if any(row.evidence == kind for row in rows)]
    against = [row for row in rows if statuses.leaning(row.status) == statuses.DISAGREES]
    real = sum(tally[kind, statuses.OPEN] for kind in (statuses.SMALL_MODELS, statuses.NONE))
    yield Callout(
        f"Claims checked: {len(rows)}." + f" Open for want of larger models or more data: {real}." * bool(real),
        [
            "The kinds of evidence are not equal, so they are counted apart. Small models neither confirm nor refute a "
            "result about large ones, and a simulation shows what a procedure can tell apart, not what the paper's "
            "data hold.",
            "Each row is judged alone at 95%, so among many, a few are wrong by chance.",
            *["This is a quick run: its simulations are short, and it leaves out some side figures."] * result.quick,
        ],
    )
    counts = [(kind.capitalize(), *(str(tally[kind, each]) for each in statuses.LEANINGS)) for kind in kinds]
    yield Table(counts, ("Evidence", *(each.capitalize() for each in statuses.LEANINGS)))
    if yours := [row for row in rows if row.evidence == statuses.YOURS]:
        yield Heading("What your runs say")
        yield _brief(yours)
    elif result.provenance.settings["only"]:
        yield _brief(rows)
    elif against:
        yield Heading("Where we disagree")
        yield _brief(against)


def _rule(row: Row) -> str:
    return "" if row.evidence in (statuses.ARITHMETIC, statuses.NONE) else f"Holds if {row.holds_if}."


def _section(section: Section) -> Iterator[Block]:
    yield Heading(f"Table {section.number}. {section.rows[0].paper}: {section.title}", page_only=True)
    cells = [
        (
            f"{row.claim}\n{row.id}; {row.where}",
            row.printed,
            "\n".join(filter(None, [_ours(row), row.beside])),
            "\n".join(filter(None, [row.status, _rule(row), row.note])),
        )
        for row in section.rows
    ]
    yield Table(cells, ("Claim", "Published", "Ours", "Status"), page_only=True)
    sources = dict.fromkeys(part for row in section.rows for part in filter(None, row.source.split("; ")))
    kinds = dict.fromkeys(row.uncertainty for row in section.rows if row.uncertainty not in ("", "exact"))
    caption = f"Figure {section.number}. " + (f"From {'; '.join(sources)}." if sources else "Published values only.")
    yield Picture(
        partial(claims_figure, section), caption + f" Bars and brackets: {', or '.join(kinds)}." * bool(kinds)
    )


def _recommender(run: RecommenderFigures) -> Iterator[Block]:
    yield Picture(partial(recommend_figures.quality_figure, run.quality, None), "The quality of the hypotheses.")
    for name, caption in _EXPERIMENTS.items():
        if name in run.experiments:
            yield Picture(partial(recommend_figures.lifts_figure, run.experiments[name], "reward"), caption)
    yield Picture(partial(recommend_figures.degradation_figure, run.experiments["degradation"]), "Degrading the base.")
    if run.audit and run.audit.routing.policies:
        caption = f"Acquisition at every granularity. The mean lift is {with_interval(run.audit.mean_effect)}. "
        caption += f"The audit's verdict: {run.audit.verdict.summary}"
        yield Picture(partial(recommend_figures.granularity_figure, run.audit, run.paper_audit), caption)
        for block in reward_control_blocks(run.audit.routing.controls, run.audit.provenance.settings["power"]):
            yield from [block] * isinstance(block, Picture)


def _readers(run: ReaderFigures) -> Iterator[Block]:
    found = run.stability
    rows = [(each.reader, f"{each.nonzero_rate:.1%}", number(each.gain)) for each in found.heterogeneity.per_reader]
    yield Table(rows, ("Reader", "Nonzero utility", "Gain over closed book"), page_only=True)
    yield reliability_picture(found)
    yield Picture(partial(variance_figure, found), "The three-way split of the variance.")
    if found.transfer is not None:
        yield Picture(partial(regret_figure, found), "Each point is a pair of readers.")


def reproduction_blocks(result: Reproduction) -> Iterator[Block]:
    yield from _summary(result)
    for section in result.sections:
        yield from _section(section)
    if audited := [run for run in result.runs if isinstance(run, RecommenderFigures) and run.audit]:
        yield Heading("Our runs against the mean floor", page_only=True)
        yield Picture(partial(floor_figure, audited), "The floor says nothing about routing.")
    for run in result.runs:
        yield Heading(run.title, page_only=True)
        yield from [Note(run.label, warning=True, page_only=True)] * bool(run.label)
        yield from _recommender(run) if isinstance(run, RecommenderFigures) else _readers(run)
    if result.scorecard is not None:
        yield Heading("The scorecard", page_only=True)
        yield Note(
            "Simulated, with Monte Carlo standard errors. It is read from results/scorecard, since it takes EconML and "
            "a long run. To make it again: snrfloor run scorecard",
            page_only=True,
        )
        yield from scorecard_tables(result.scorecard)
    yield from provenance_blocks(result.provenance)
