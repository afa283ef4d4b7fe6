"""What the report on a saved router's new rows says."""

from collections.abc import Iterator

from ..core.amounts import dollars, dollars_between, percent_between, score_between
from ..core.wording import with_interval
from ..studies.evaluate.ranked import RankerEvaluation
from ..studies.evaluate.result import Evaluation
from .designs import design_blocks
from .document import Block, Heading, Note, Table
from .provenance import provenance_blocks
from .verdict import verdict_blocks

_MILLION = 1e6


def evaluation_blocks(result: Evaluation | RankerEvaluation) -> Iterator[Block]:
    """Yield the whole report."""
    yield from verdict_blocks(result.verdict.summary, result.verdict.details, result.warnings, result.cautions)
    if result.checks:
        yield Heading("What was promised?")
        yield Table([(each.promise, each.found, each.status) for each in result.checks], ("To", "Found", "Status"))
    if isinstance(result, RankerEvaluation):
        yield Note(f"Gains are in utility per document, on {result.n:,} queries.")
    else:
        yield from _on_these_rows(result)
        yield from design_blocks(result.design)
    yield from provenance_blocks(result.provenance)


def _on_these_rows(result: Evaluation) -> Iterator[Block]:
    yield Heading("What does it do on these rows?")
    yield Table([*_figures(result), *_calls(result)], ("Measure", "Now", "When it was fitted"))
    groups = f" in {result.groups:,} groups" if result.groups else ""
    level = 100 - 100 * result.provenance.settings["alpha"]
    yield Note(f"From {result.n:,} examples{groups}. Brackets are {level:g}% intervals.")
    if (against := result.against) is not None:
        in_dollars = result.cost_unit == "dollars"
        cost = dollars_between(against.cost.times(_MILLION)) if in_dollars else with_interval(against.cost)
        yield Heading(f"The router less {against.name}")
        yield Table(
            [
                ("Gain at equal spend", with_interval(against.gain)),
                ("Score, each at its own spend", with_interval(against.score)),
                (_cost_label(result), cost),
            ]
        )


def _cost_label(result: Evaluation) -> str:
    return {"dollars": "Cost a million requests", "reward": "Cost in reward units", "calls": "Calls a request"}[
        result.cost_unit
    ]


def _figures(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    promised = result.promised
    if not promised:
        yield "Score", score_between(result.score), ""
        yield _cost_label(result), score_between(result.cost), ""
        return
    yield "Score", score_between(result.score), f"{promised['score'][0]:.3g}"
    if result.kept is not None:
        yield f"Share of {result.reference}'s quality", percent_between(result.kept), ""
    yield _cost_label(result), dollars_between(result.cost.times(_MILLION)), dollars(promised["cost"][0] * _MILLION)
    if result.saving is not None:
        yield "Saving", percent_between(result.saving), f"{promised['saving'][0]:.1%}"


def _calls(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    for each in result.calls:
        yield f"Calls to {each.name}", f"{each.share:.1%}", "" if each.expected is None else f"{each.expected:.1%}"
