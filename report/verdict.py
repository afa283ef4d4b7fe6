"""What the reports of verdicts share: their shape, and their sections on a log or a judge, and on provenance."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard

from ..core.amounts import change_between, score_between
from ..core.cautions import Caution, UnstatedDirection
from ..core.designs import Design, JudgedDesign, LoggedDesign, PartialDesign
from ..core.records import Provenance, plain
from ..core.verdict import Verdict
from .document import Block, Callout, FirstScreen, FoldedSection, Heading, Note, Picture, TextTable
from .figures import bars_picture
from .invocation import Invocation

LABEL_MORE = "Label a random sample, which snrfloor draw-labels marks, and run the same command."
LOG_AGAIN = "Log requests that go to each system with a known chance, and run the same command."


def verdict_report(
    first: FirstScreen,
    *,
    reasons: Sequence[str],
    warnings: Sequence[str],
    evidence: Iterable[Block],
    provenance: Provenance,
) -> Iterator[Block]:
    """Yield a whole report. It leaves out those `reasons` and `warnings` that the first screen already gives."""
    if first.callout.doubts and first.command is not None:
        purpose = f"First settle what is in doubt. {first.command.purpose}"
        first = replace(first, command=replace(first.command, purpose=purpose))
    yield first
    yield from (Note(text, warning=True) for text in warnings if text not in first.callout.doubts)
    why = [Note(text) for text in reasons if text not in first.callout.details]
    yield from folded([Heading("Why this verdict?"), *why, *evidence, *provenance_blocks(provenance)])


def folded(blocks: Iterable[Block]) -> list[FoldedSection]:
    """Return a section for each heading that has something under it. The blocks must start with a heading."""
    parts: list[tuple[Heading, list[Block]]] = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append((block, []))
        else:
            _, content = parts[-1]
            content.append(block)
    return [FoldedSection(heading, content) for heading, content in parts if content]


def direction_screen(verdict: Verdict, cautions: Sequence[Caution], invocation: Invocation) -> FirstScreen | None:
    """Return all that is reported while it is unknown whether higher or lower scores are better, or else None."""
    if not any(isinstance(caution, UnstatedDirection) for caution in cautions):
        return None
    command = invocation.again("If lower is better, run:", lower_is_better=True)
    return FirstScreen(Callout(verdict.summary, doubts=doubts(cautions)), command=command)


def doubts(cautions: Sequence[Caution]) -> list[str]:
    """Return the messages of the cautions that could reverse a verdict."""
    return [caution.message for caution in cautions if caution.could_reverse]


def level(provenance: Provenance) -> str:
    """Return the confidence level of a result's intervals, such as "95%"."""
    return f"{100 - 100 * provenance.settings['alpha']:g}%"


def sample_sentence(
    n: int, groups: int | None, provenance: Provenance, design: Design | None = None, unit: str = "examples"
) -> str:
    """Return the sentence that says what the numbers rest on, and what their brackets mean."""
    sample = f"{n:,} {unit} in {groups:,} groups" if groups else f"{n:,} {unit}"
    if isinstance(design, LoggedDesign):
        sample = f"a log of {sample}"
    elif isinstance(design, JudgedDesign):
        sample = f"a judge's scores of {sample}, corrected by {design.labels:,} trusted labels"
    return f"Brackets are {level(provenance)} intervals, from {sample}."


def is_unsound(design: Design | None) -> TypeGuard[LoggedDesign | PartialDesign]:
    """Return whether the scores come from data that can bear no verdict, so that no estimate may be put first."""
    return design is not None and not design.is_sound


def coverage_picture(design: LoggedDesign | PartialDesign) -> Picture:
    """Return the picture of how many examples each system got."""
    if isinstance(design, PartialDesign):
        return bars_picture(design.scored, "scored examples", "No scores are drawn, since the gaps could mislead.")
    requests = {each.name: each.rows for each in design.systems}
    return bars_picture(
        requests, "requests in the log", "No scores are drawn, since this log could mislead about them."
    )


def design_blocks(design: Design | None) -> Iterator[Block]:
    """Yield the section, if scores were estimated."""
    if isinstance(design, LoggedDesign):
        yield Heading("How well does the log cover each system?")
        rows: list[tuple[str, ...]] = [
            (each.name, f"{each.rows:,}", f"{each.effective_rows:,.0f}", f"{each.mean_weight:.2f}")
            for each in design.systems
        ]
        yield TextTable(
            rows,
            ("System", "Requests", "Effective sample size", "Mean weight"),
            name="log",
            caption="How well the log covers each system.",
        )
        yield Note(
            "The effective size is how many evenly drawn requests would tell as much. Mean weights should be near 1. "
            f"Picking among these systems at random would score {score_between(design.uniform)}, from an effective "
            f"size of {design.effective_rows:,.0f}."
        )
    elif isinstance(design, PartialDesign):
        yield Heading("On how many examples was each system scored?")
        rows = [(name, f"{count:,}") for name, count in design.scored.items()]
        yield TextTable(rows, ("System", "Examples"), name="gaps", caption="The examples that each system has.")
    elif isinstance(design, JudgedDesign):
        yield Heading("How far is the judge from the labels?")
        rows = [
            (each.name, f"{each.labels:,}", score_between(each.judge_score), change_between(each.bias))
            for each in design.systems
        ]
        yield TextTable(
            rows,
            ("System", "Labels", "Mean by the judge", "The judge's bias"),
            name="judge",
            caption="The judge's scores against the trusted labels.",
        )
        yield Note("A bias that differs between systems does not cancel in their difference.")


def provenance_blocks(provenance: Provenance) -> Iterator[Block]:
    """Yield the version, seed, settings and inputs, for the page only."""
    settings = plain(provenance.settings)
    given = "; ".join(f"{name} = {value}" for name, value in settings.items() if value not in (None, []))
    yield Heading("How was this made?", page_only=True)
    yield Note(f"snrfloor {provenance.version}, seed {provenance.seed}. Settings: {given}.", page_only=True)
    rows = [(each.name, f"{each.rows:,}", each.sha256[:16]) for each in provenance.inputs]
    if rows:
        yield TextTable(rows, ("Input", "Rows", "SHA-256 starts"), page_only=True)
