"""What a collection's report says. Each analysis also gets its usual report, as a page of its own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..core.amounts import change_between
from ..core.wording import number, with_interval
from ..studies.audit.result import AuditResult
from ..studies.papers.readers.result import Arm, ReaderStudy
from ..studies.stability.result import StabilityResult
from .audit import audit_blocks
from .document import Block, Callout, Fact, FirstScreen, Heading, Note, TextTable
from .invocation import Invocation
from .page import render
from .register import Files, Report
from .stability import reliability_picture, stability_blocks, two_decimals
from .usage import dry_run_callout, failure_notes, priced, usage_blocks
from .verdict import doubts, verdict_report

_ARM_TITLES = {"open": "Open answers", "choice": "Forced choice", "verdict": "True or false"}
_MOST_READERS_SHOWN = 4


def _share(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.0%}"


def _stability(title: str, found: StabilityResult, name: str) -> Iterator[Block]:
    yield Callout(f"{title}: {found.verdict.summary}", found.verdict.details, doubts(found.cautions))
    rows = [(name, number(each.reliability), number(each.p_value)) for name, each in found.geometries.items()]
    yield TextTable(
        rows,
        ("Geometry", "Split-half reliability", "p"),
        name=name,
        caption=f"{title}: the reliability of distances between readers.",
    )
    if found.transfer is not None:
        yield Note(
            f"Own-set advantage: {with_interval(found.transfer.own_set_advantage)}. It is in-sample: simulated "
            f"interchangeable readers get {number(found.transfer.exchangeable_advantage)}."
        )
    yield replace(reliability_picture(found), name=name)


def _when_to_retrieve(audit: AuditResult) -> str:
    """Return the audit's action. "route" alone would say too much where always retrieving may score better."""
    return "route if calls are limited" if "limited calls" in audit.verdict.topics.values() else audit.verdict.action


def _calls(cells: Mapping[str, int]) -> str:
    """Return a reader's calls by status, such as "96 ok, 1 cut off"."""
    counts = [f"{count:,} {status.replace('_', ' ')}" for status, count in cells.items() if count or status == "ok"]
    return ", ".join(counts)


def _arm(name: str, arm: Arm) -> Iterator[Block]:
    yield Heading(f"{_ARM_TITLES[name]}: {arm.queries:,} queries")
    rows = [
        (
            each.reader,
            _calls(each.cells),
            _share(each.fallback_rate),
            _share(each.nonzero_rate),
            f"{number(each.closed_book)} / {number(each.with_evidence)}",
            each.excluded or "no",
        )
        for each in arm.readers
    ]
    yield TextTable(
        rows,
        ("Reader", "Calls", "Fallbacks", "Nonzero", "Closed book / evidence", "Excluded"),
        name=f"{name}-readers",
        caption=f"{_ARM_TITLES[name]}: each reader's calls and mean scores.",
    )
    analyses = (
        ("All readers", arm.stability, ""),
        ("After the exclusion rule", arm.after_exclusion, "-after-exclusion"),
    )
    for title, found, suffix in analyses:
        if found is not None:
            yield from _stability(f"{title} ({found.readers})", found, f"{name}-reliability{suffix}")
    if arm.audits:
        audits = [
            (reader, with_interval(each.mean_effect), number(each.routing.p_value), _when_to_retrieve(each))
            for reader, each in arm.audits.items()
        ]
        yield TextTable(
            audits,
            ("Reader", "Evidence over closed book", "Routing p", "When to retrieve"),
            name=f"{name}-retrieval",
            caption=f"{_ARM_TITLES[name]}: whether evidence helps each reader.",
        )
        yield Note("Each reader is audited on its own, so among many, one may pass a test by chance.")


def _evidence_facts(arm: Arm) -> Iterator[Fact]:
    """Yield what evidence adds for each reader, or in a large panel for the two at its ends."""
    gains = sorted(arm.audits.items(), key=lambda each: -each[1].mean_effect.estimate)
    ends = [""] * len(gains)
    if len(gains) > _MOST_READERS_SHOWN:
        gains, ends = [gains[0], gains[-1]], [" (the most)", " (the least)"]
    for (reader, audit), end in zip(gains, ends, strict=True):
        yield Fact(f"Gain from evidence for {reader}{end}", change_between(audit.mean_effect))


def _reliability_facts(arms: Mapping[str, Arm]) -> Iterator[Fact]:
    for name, arm in arms.items():
        if arm.stability is not None and (geometries := arm.stability.geometries):
            figures = [f"{kind} {two_decimals(each.reliability)}" for kind, each in geometries.items()]
            yield Fact(f"Split-half reliability, {_ARM_TITLES[name].lower()}", ", ".join(figures))


def _screen(result: ReaderStudy) -> FirstScreen:
    """Return the first screen. Its verdict and its gains are those of the first arm."""
    name, arm = next(iter(result.arms.items()))
    found = arm.stability
    summary = f"Scored {arm.queries:,} queries." if found is None else found.verdict.summary
    lines = [result.label] if result.label else []
    lines += [] if found is None else found.verdict.caveats
    kept = arm.after_exclusion
    if found is not None and kept is not None and kept.verdict.action != found.verdict.action:
        lines.append(f"For the {kept.readers} readers that the exclusion rule keeps: {kept.verdict.summary}")
    lines.append(
        f"Brackets are 95% intervals. Task: {_ARM_TITLES[name].lower()}, on {arm.queries:,} queries. Readers: "
        f"{len(arm.readers)}. New calls: {result.calls:,}. All calls took {result.tokens:,} tokens, at "
        f"{priced(result.cost)}."
    )
    analyses: list[StabilityResult | AuditResult] = [*([] if found is None else [found]), *arm.audits.values()]
    cautions = [*result.cautions, *(caution for each in analyses for caution in each.cautions)]
    facts = [*_evidence_facts(arm), *_reliability_facts(result.arms)]
    return FirstScreen(Callout(summary, lines, list(dict.fromkeys(doubts(cautions))), facts))


def _evidence(result: ReaderStudy) -> Iterator[Block]:
    for name, arm in result.arms.items():
        yield from _arm(name, arm)
    if any(arm.stability or arm.audits for arm in result.arms.values()):
        yield Note("The folder analyses holds the whole report of each stability study and audit.")
    yield Heading("What did the calls take?")
    yield from usage_blocks(result, with_failures=False)


def _blocks(result: ReaderStudy, _: Invocation) -> Iterator[Block]:
    """Yield the report of a collection, or of its dry run."""
    if result.dry_run:
        yield dry_run_callout(result)
        yield from (Note(text, warning=True) for text in result.warnings)
        yield from usage_blocks(result)
        return
    yield from verdict_report(
        _screen(result),
        reasons=(),
        warnings=[*result.warnings, *(note.text for note in failure_notes(result))],
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _files(result: ReaderStudy) -> Files:
    """Return the tables, and the page of each stability study and audit, by its path in the run's folder."""
    label = [Note(result.label, warning=True)] if result.label else []
    pages = {}
    for name, arm in result.arms.items():
        for file, found in (("stability", arm.stability), ("stability-after-exclusion", arm.after_exclusion)):
            if found is not None:
                title = f"{_ARM_TITLES[name]}: stability of reader differences"
                pages[f"analyses/{name}-{file}.html"] = render(title, [*label, *stability_blocks(found)])
        for place, (reader, audit) in enumerate(arm.audits.items(), 1):
            safe_name = re.sub(r"[^A-Za-z0-9.]+", "-", reader)[:60]
            path = f"analyses/{name}-audit-{place}-{safe_name}.html"
            pages[path] = render(f"{_ARM_TITLES[name]}: retrieval for {reader}", [*label, *audit_blocks(audit)])
    return {**result.tables, **pages}


REPORT = Report("Readers' scores", _blocks, files=_files)
