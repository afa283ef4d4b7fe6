"""What the report of `snrfloor reproduce` says: the ledger by topic, the runs behind it, and the scorecard."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.wording import count, number, p_text, with_interval
from ..studies.reproduce import statuses
from ..studies.reproduce.claims import KEY_CLAIMS
from ..studies.reproduce.ledger import PAPERS
from ..studies.reproduce.measured import NULL_BAND
from ..studies.reproduce.result import (
    ClaimRow,
    FloorLine,
    LedgerSection,
    ReaderFigures,
    RecommenderFigures,
    Reproduction,
)
from ..studies.reproduce.statuses import AGREES, DISAGREES, EXCLUDES, OPEN
from . import recommender_figures
from .controls import reward_control_blocks
from .document import Block, Callout, Exhibit, FoldedSection, Heading, Note, Picture, TextTable
from .figures import BLUE, GREY, ORANGE, PALETTE, RED, canvas, literal, tidy
from .invocation import Invocation
from .register import Report
from .scorecard import scorecard_tables
from .stability import reliability_picture
from .stability_figures import regret_figure, variance_figure
from .verdict import provenance_blocks

_COLOURS = {AGREES: BLUE, DISAGREES: RED, EXCLUDES: ORANGE, OPEN: GREY}
#: The foot of the floor figure's logarithmic axis. A smaller SNR is drawn just above it.
_LOWEST_SNR = 1e-3
_HEADER = ("Claim", "Published", "Ours", "Status")
_EVIDENCE = {
    statuses.SIMULATION: "simulation",
    statuses.NO_MODEL: "no model",
    statuses.SMALL_MODELS: "small models",
    statuses.YOURS: "your run",
    statuses.NONE: "no run",
}
_KEY_LEGEND = (
    f"A is {PAPERS['a']} and B is {PAPERS['b']}. An open claim has the config that would settle it, and the chance "
    "that a study of the paper's size does."
)
_TO_RUN = (
    "Costs run from the prompts alone to every reply at its full length. Chances take each published value as true."
)
_EXPERIMENTS = {
    "ladder": "SHE's lift over each base, by slice.",
    "schemes": "One summary (A), three hypotheses (B), and their controls.",
    "order": "Ordered against unordered, by slice.",
    "b2": "Check B2: SHE's lift over backbones with less and less order.",
    "b5": "Check B5: the same 2 x 2 with SASRec.",
}


def claims_figure(section: LedgerSection) -> Figure:
    """Draw a line for each claim, with the published value and ours. With no common unit, both are ratios."""
    figure = canvas(9, 1.05 + 0.24 * len(section.rows))
    axes = figure.subplots()
    for line, row in enumerate(section.rows):
        _draw_claim(axes, row, line, scale=1.0 if section.unit else float(row.published))
    axes.axvline(0 if section.unit else 1, color="black", lw=0.6)
    axes.set_yticks(range(len(section.rows)), [row.id for row in section.rows])
    axes.set_ylim(len(section.rows) - 0.5, -0.5)
    tidy(axes, "", section.unit or "as a multiple of the published value")

    handles, labels = axes.get_legend_handles_labels()
    by_label = dict(zip(labels, handles, strict=True))  # one entry for each kind of mark
    if by_label:
        labels = sorted(by_label)
        handles = [by_label[label] for label in labels]
        figure.legend(handles, labels, fontsize=8, frameon=False, loc="outside upper right", ncols=5)
    return figure


def _draw_claim(axes: Axes, row: ClaimRow, line: int, scale: float) -> None:
    if not isinstance(row.published, str):
        axes.plot(row.published / scale, line, "D", ms=6, mfc="none", color="black", label="published")
    if row.measured is None:
        return
    colour = _COLOURS[row.leaning]
    if row.low is not None and row.high is not None:
        axes.plot([row.low / scale, row.high / scale], [line, line], color=colour, lw=1.4)
    axes.plot(row.measured / scale, line, "o", ms=4, color=colour, label=f"ours: {row.leaning}")


def tally_figure(result: Reproduction) -> Figure:
    """Draw a bar for each kind of evidence, divided by what was found."""
    tally = Counter((row.evidence, row.leaning) for row in result.claims)
    kinds = [kind for kind in statuses.KINDS if any(tally[kind, leaning] for leaning in statuses.LEANINGS)]
    figure = canvas(6.5, 1.3 + 0.35 * len(kinds))
    axes = figure.subplots()
    left = np.zeros(len(kinds))
    for leaning, colour in _COLOURS.items():
        counts = np.array([tally[kind, leaning] for kind in kinds])
        axes.barh([kind.capitalize() for kind in kinds], counts, left=left, color=colour, label=leaning)
        left += counts
    axes.invert_yaxis()
    axes.locator_params(axis="x", integer=True)
    tidy(axes, "", "claims", "evidence")
    figure.legend(fontsize=8, frameon=False, loc="outside lower center", ncols=len(_COLOURS))
    return figure


def floor_figure(floor: FloorLine) -> Figure:
    """Draw each audited run's size and SNR against the mean floor."""
    figure = canvas(9, 3.6)
    axes = figure.subplots()
    axes.loglog(floor.sizes, floor.floors, color="black", lw=1, label="floor, for independent rows")
    axes.fill_between(floor.sizes, _LOWEST_SNR, floor.floors, color=GREY, alpha=0.15, lw=0, label="likely to be missed")
    for (title, audit), colour in zip(floor.audits.items(), cycle(PALETTE)):
        snr = max(abs(audit.mean_effect.snr), 1.2 * _LOWEST_SNR)
        # The space keeps a title that starts with an underscore in the legend.
        axes.plot(audit.n, snr, "o", color=colour, label=" " + literal(title, 44))
    axes.set(xlim=floor.sizes, ylim=(_LOWEST_SNR, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    tidy(axes, "", "windows", "|mean / sd| of the effect")
    figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure


def _ours(row: ClaimRow) -> str:
    """Return our figure with its interval and its p-value, or "" if there is none."""
    if row.measured is None:
        return ""
    if row.low is None or row.high is None or row.low == row.high:
        text = f"{row.measured:,.4g}"
    else:
        places = _decimal_places(row.measured, width=row.high - row.low)
        text = f"{row.measured:,.{places}f} [{row.low:,.{places}f},\N{NO-BREAK SPACE}{row.high:,.{places}f}]"
    if row.uncertainty == NULL_BAND:
        text += " (null band)"
    if row.p_value is not None:
        text += f", {p_text(row.p_value)}"
    return text


def _decimal_places(value: float, width: float) -> int:
    """Return the places that show two digits of the interval's width, or four of the value if that is fewer."""
    scale = max(width, abs(value) / 100)
    if not math.isfinite(scale):
        return 2
    return max(1 - math.floor(math.log10(scale)), 0)


def _lines(*parts: str) -> str:
    """Return a cell with a line for each part that is not empty."""
    return "\n".join(part for part in parts if part)


def _percent(chance: float) -> str:
    """Return a chance in percent. It is an approximation, so it is never given as certain."""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"


def _to_settle(row: ClaimRow) -> str:
    """Say what would settle a claim, or why nothing can. For a decided one, return ""."""
    if row.chance is None:
        return row.settling_note
    price = f"{row.calls:,} calls, at most ${row.cost:,.2f}" if row.calls else "no calls"
    return f"To settle it, run {row.config} ({price}). Chance of deciding: {_percent(row.chance)}. {row.settling_note}"


def _brief_table(rows: Sequence[ClaimRow]) -> TextTable:
    cells = [
        (_lines(row.claim, row.id), row.printed, _ours(row), _lines(row.status, row.note, _to_settle(row)))
        for row in rows
    ]
    return TextTable(cells, _HEADER)


def _headline(result: Reproduction) -> Callout:
    """Count the claims that take evidence. Arithmetic only checks a paper against itself, so it stands apart."""
    tally = Counter(row.leaning for row in result.claims if row.evidence != statuses.ARITHMETIC)
    summary = (
        f"Of {tally.total()} claims that take evidence, we agree with {tally[statuses.AGREES]} and disagree with "
        f"{tally[statuses.DISAGREES]}. For {tally[statuses.EXCLUDES]} our interval excludes the published value, and "
        f"{tally[statuses.OPEN]} are open."
    )
    sums = Counter(row.leaning for row in result.claims if row.evidence == statuses.ARITHMETIC)
    details = [
        "Small models neither confirm nor refute a result about large ones, and a simulation shows what a procedure "
        "can tell apart, not what the paper's data hold. Each row is judged alone at 95%."
    ]
    if sums:
        details.append(f"Apart from those, {sums[statuses.AGREES]} of {sums.total()} pieces of arithmetic recompute.")
    if result.quick:
        details.append("This is a quick run: its simulations are short, and it leaves out some side figures.")
    return Callout(summary, details)


def _tally_table(rows: Sequence[ClaimRow]) -> TextTable:
    """Count the rows that agree, disagree and are open, for each kind of evidence that there is."""
    cells = []
    for kind in statuses.KINDS:
        tally = Counter(row.leaning for row in rows if row.evidence == kind)
        if tally and kind != statuses.ARITHMETIC:
            cells.append((kind.capitalize(), *(str(tally[leaning]) for leaning in statuses.LEANINGS)))
    totals = Counter(row.leaning for row in rows if row.evidence != statuses.ARITHMETIC)
    cells.append(("All", *(str(totals[leaning]) for leaning in statuses.LEANINGS)))
    header = ("Evidence", *(leaning.capitalize() for leaning in statuses.LEANINGS))
    return TextTable(cells, header, name="tally", caption="The claims that take evidence, by its kind and our finding.")


def _key_finding(row: ClaimRow) -> str:
    """Return which way a claim leans and on what evidence, and for an open one what would settle it."""
    finding = f"{row.leaning.capitalize()}: {_EVIDENCE[row.evidence]}"
    return finding if row.chance is None else _lines(finding, f"{row.config}: {_percent(row.chance)}")


def _key_table(rows: Sequence[ClaimRow]) -> TextTable:
    by_id = {row.id: row for row in rows}
    cells = [
        (f"{name[0].upper()}: {words} ({figure})", by_id[name].printed, _ours(by_id[name]), _key_finding(by_id[name]))
        for name, (words, figure) in KEY_CLAIMS.items()
    ]
    caption = f"The claims that the papers rest on. {_KEY_LEGEND}"
    return TextTable(cells, ("Claim", "Published", "Ours", "Finding"), name="key-claims", caption=caption)


def _configs_to_run(result: Reproduction) -> Iterator[Block]:
    if not result.to_run:
        return
    cells = [
        (
            each.config,
            count(each.calls),
            f"${each.prompt_cost:,.2f} to ${each.cost:,.2f}" if each.calls else "free",
            str(each.claims),
            f"{each.expected_decided:.1f}",
        )
        for each in result.to_run
    ]
    header = ("Config", "Calls", "Cost at list prices", "Open claims", "Expected to decide")
    yield Heading("What would settle the open claims")
    yield TextTable(cells, header, name="to-run", caption=f"The studies that would settle the open claims. {_TO_RUN}")
    without = sum(bool(row.settling_note) and not row.config for row in result.claims)
    yield Note(f"{_TO_RUN} No config can decide {without} more, and their rows say why." if without else _TO_RUN)


def _summary(result: Reproduction) -> Iterator[Block]:
    """Yield what the terminal shows: the main claims or those asked for, and what would settle the open ones."""
    yield _headline(result)
    yours = [row for row in result.claims if row.evidence == statuses.YOURS]
    disagreeing = [row for row in result.claims if row.leaning == statuses.DISAGREES]
    if result.provenance.settings["only"]:
        yield _brief_table(result.claims)
    else:
        yield _key_table(result.claims)
        yield Note(_KEY_LEGEND)
        if yours:
            yield Heading("What your runs say")
            yield _brief_table(yours)
    yield from _configs_to_run(result)
    yield FoldedSection(Heading("All claims, by the kind of evidence"), [_tally_table(result.claims)])
    if disagreeing and not result.provenance.settings["only"]:
        yield FoldedSection(Heading("Where we disagree"), [_brief_table(disagreeing)])


def _rule(row: ClaimRow) -> str:
    return "" if row.evidence in (statuses.ARITHMETIC, statuses.NONE) else f"Holds if {row.holds_if}."


def _section(section: LedgerSection) -> Iterator[Block]:
    yield Heading(f"Table {section.number}. {section.rows[0].paper}: {section.title}", page_only=True)
    cells = [
        (
            _lines(row.claim, f"{row.id}; {row.where}"),
            row.printed,
            _lines(_ours(row), row.beside),
            _lines(row.status, _rule(row), row.note, _to_settle(row)),
        )
        for row in section.rows
    ]
    yield TextTable(cells, _HEADER, page_only=True)
    yield Picture(partial(claims_figure, section), f"Figure {section.number}. {_sources(section)}")


def _exhibits(result: Reproduction) -> Iterator[Exhibit]:
    """Yield each section's table without the page's notes, and the figure of all the findings."""
    yield Picture(partial(tally_figure, result), "The claims, by the kind of evidence and our finding.", name="tally")
    for section in result.sections:
        cells = [(row.claim, row.printed, _ours(row), row.status) for row in section.rows]
        caption = f"{section.rows[0].paper}: {section.title}. {_sources(section)}"
        yield TextTable(cells, _HEADER, name=f"claims-{section.number}", caption=caption)


def _sources(section: LedgerSection) -> str:
    """Say where the figures of a section come from, and what their intervals are."""
    sources = dict.fromkeys(source for row in section.rows if row.source for source in row.source.split("; "))
    intervals = dict.fromkeys(row.uncertainty for row in section.rows if row.uncertainty not in ("", "exact"))
    sentences = [f"From {'; '.join(sources)}." if sources else "Published values only."]
    if intervals:
        sentences.append(f"Bars and brackets: {', or '.join(intervals)}.")
    return " ".join(sentences)


def _recommender(run: RecommenderFigures) -> Iterator[Block]:
    yield Picture(partial(recommender_figures.quality_figure, run.quality, None), "The quality of the hypotheses.")
    for name, caption in _EXPERIMENTS.items():
        if name in run.experiments:
            yield Picture(partial(recommender_figures.lifts_figure, run.experiments[name], "reward"), caption)
    yield Picture(
        partial(recommender_figures.degradation_figure, run.experiments["degradation"]), "Degrading the base."
    )
    if run.audit and run.audit.routing.policies:
        caption = f"Acquisition at every granularity. The mean lift is {with_interval(run.audit.mean_effect)}. "
        caption += f"The audit's verdict: {run.audit.verdict.summary}"
        yield Picture(partial(recommender_figures.granularity_figure, run.audit, run.paper_audit), caption)
        controls = reward_control_blocks(run.audit.routing.controls, run.audit.provenance.settings["power"])
        yield from (replace(block, name=None) for block in controls if isinstance(block, Picture))


def _readers(run: ReaderFigures) -> Iterator[Block]:
    found = run.stability
    rows = [(each.reader, f"{each.nonzero_rate:.1%}", number(each.gain)) for each in found.heterogeneity.per_reader]
    yield TextTable(rows, ("Reader", "Nonzero utility", "Gain over closed book"), page_only=True)
    yield replace(reliability_picture(found), name=None)
    yield Picture(partial(variance_figure, found), "The three-way split of the variance.")
    if found.transfer is not None:
        yield Picture(partial(regret_figure, found), "Each point is a pair of readers.")


def _blocks(result: Reproduction, _: Invocation) -> Iterator[Block]:
    """Yield the report: the summary, a table and a figure for each section, each run's figures, and the scorecard."""
    yield from _summary(result)
    for section in result.sections:
        yield from _section(section)
    if result.floor_line is not None:
        yield Heading("Our runs against the mean floor", page_only=True)
        yield Picture(partial(floor_figure, result.floor_line), "The floor says nothing about routing.", name="floor")
    for run in result.runs:
        yield Heading(run.title, page_only=True)
        if run.label:
            yield Note(run.label, warning=True, page_only=True)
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


REPORT = Report(
    "The claims of two papers, checked",
    _blocks,
    files=lambda result: {"ledger.csv": result.to_frame()},
    exhibits=_exhibits,
)
