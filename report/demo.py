"""What the demo's report says."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..core.amounts import dollars, percent_between
from ..core.wording import number, signed
from ..studies.demo.entry import KEEP, WORTH_FINDING
from ..studies.demo.result import Demo, DemoPanel, DemoReal, DemoStory, DemoWorld
from .audit import audit_screen, hindsight_picture
from .choose import choice_screen
from .controls import reward_control_blocks
from .document import Block, Callout, Command, Heading, Note, TextTable
from .invocation import Invocation
from .register import Report
from .stability import reliability_picture, stability_screen
from .verdict import folded

_OUTCOMES = {"kept": "keeps its promise", "open": "is not shown to break its promise", "broken": "breaks its promise"}


def _blocks(demo: Demo, invocation: Invocation) -> Iterator[Block]:
    """Yield the story, whose scores are saved as the invocation's file, and then the other analyses, folded."""
    yield from story_blocks(demo.story, Path(invocation.files[0]))
    yield Heading("Is it right where the truth is known?", page_only=True)
    yield Note(
        "All but the real data at the end is simulated, and no analysis sees the truth. Where there is nothing to "
        "find, the right answer is to claim nothing and say what the data still allow.",
        page_only=True,
    )
    for world in demo.worlds:
        yield from folded(_world(world))
    for panel in demo.reader_worlds:
        yield from folded(_panel(panel))
    yield from folded(_real(demo.real))


def story_blocks(story: DemoStory, runs: Path) -> Iterator[Block]:
    """Yield the four steps of the decision, and the command that repeats it on the file of its `runs`."""
    choice = story.choice
    later = story.evaluation
    assert choice.choice.kept is not None
    assert later.kept is not None
    assert later.saving is not None
    yield Note(f"Three simulated models. Can you pay less, and keep {KEEP:.0%} of the best score?")
    gap = f"{100 * WORTH_FINDING:g}-point gap in score"
    yield Note(f"1. Plan: by a pilot, it takes {story.plan.n:,} examples to see a {gap}.")
    yield Note(f"2. Collect: every model answers them all, which would cost {dollars(story.cost)}.")
    how_sure = f"The share kept is {percent_between(choice.choice.kept)}. Brackets are 95% intervals."
    act = (
        f"4. Act: on {later.n:,} new requests, the plan {_OUTCOMES[later.verdict.action]}. It gets "
        f"{percent_between(later.kept)} of {later.reference}'s score, and saves "
        f"{percent_between(later.saving)} of its cost."
    )
    words = ["snrfloor", "choose", str(runs), "--confidence", "confidence", "--keep", "0.9"]
    screen = choice_screen(choice, Command("Make the decision yourself, for another goal.", shlex.join(words)))
    callout = Callout(f"3. Decide: {choice.verdict.summary}", [how_sure, act], screen.callout.doubts)
    yield replace(screen, callout=callout)


def _marked(answer: str, agrees: bool) -> str:
    """Return an analysis's answer with whether the truth bears it out."""
    return f"{answer} (right)" if agrees else f"{answer} (WRONG)"


def _world(world: DemoWorld) -> Iterator[Block]:
    result = world.audit
    truth = world.truth
    routing = result.routing
    gain = result.terms.gain(result.best_router.gain) if result.best_router else "none detected"
    yield Heading(f"A simulated costly call: {world.name}")
    yield TextTable(
        [
            ("Mean effect", signed(truth.mean), result.terms.gain(result.mean_effect)),
            ("Heterogeneity", number(truth.heterogeneity), number(routing.heterogeneity)),
            (f"Gain over random at {routing.budget:.0%}", f"{number(world.best_gain)} at best", gain),
            ("Action", world.expected, _marked(result.verdict.action, world.agrees)),
        ],
        header=("", "Truth", f"Audit of {result.n:,} rows"),
    )
    yield audit_screen(result, None)
    yield hindsight_picture(result, world.best_curve)


def _panel(panel: DemoPanel) -> Iterator[Block]:
    result = panel.stability
    verdict = result.verdict
    rows = [
        (f"Reliability, {name}", f"{expected:z.2f}", number(result.geometries[name].reliability))
        for name, expected in panel.reliability.items()
    ]
    said = _marked(f"ranking {verdict.ranking}, inclusion {verdict.inclusion}", panel.agrees)
    rows.append(("Reader-specific rules", "gain" if panel.expect_support else "gain nothing", said))
    yield Heading(f"Simulated readers: {panel.name}")
    yield TextTable(rows, header=("", "Truth", f"{result.readers} readers on {result.queries} queries"))
    yield stability_screen(result, None)
    yield reliability_picture(result, panel.reliability)


def _real(real: DemoReal) -> Iterator[Block]:
    readers = real.stability
    audit = real.audit
    yield Heading(f"Real data: {readers.readers} small local readers on {readers.queries} RAMDocs questions")
    yield Note("RAMDocs is by Wang et al. (arXiv 2504.13079). Small models say little about large ones.")
    yield stability_screen(readers, None)
    yield reliability_picture(readers)
    yield Heading(f"Real data: when should {real.reader} retrieve?")
    yield audit_screen(audit, None)
    yield from reward_control_blocks(audit.routing.controls, audit.provenance.settings["power"])


REPORT = Report("Cutting a model bill", _blocks)
