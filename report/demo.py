"""What the demo's report says."""

from collections.abc import Iterator

from ..core.wording import number, signed, with_interval
from ..studies.demo.result import Demo, DemoPanel, DemoReal, DemoWorld
from .audit import hindsight_picture
from .controls import reward_control_blocks
from .document import Block, Callout, Heading, Note, Table
from .stability import reliability_picture


def _marked(answer: str, agrees: bool) -> str:
    """Return an analysis's answer with whether the truth bears it out."""
    return f"{answer} (right)" if agrees else f"{answer} (WRONG)"


def _world(world: DemoWorld) -> Iterator[Block]:
    result = world.audit
    truth = world.truth
    routing = result.routing
    gain = with_interval(result.best_router.gain) if result.best_router else "none detected"
    yield Heading(f"Simulated rewards: {world.name}")
    yield Table(
        [
            ("Mean effect", signed(truth.mean), with_interval(result.mean_effect)),
            ("Heterogeneity", number(truth.heterogeneity), number(routing.heterogeneity)),
            (f"Gain over random at {routing.budget:.0%}", f"{number(world.best_gain)} at best", gain),
            ("Action", world.expected, _marked(result.verdict.action, world.agrees)),
        ],
        header=("", "Truth", f"Audit of {result.n:,} rows"),
    )
    yield Callout(result.verdict.summary, result.verdict.details)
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
    yield Table(rows, header=("", "Truth", f"{result.readers} readers on {result.queries} queries"))
    yield Callout(verdict.summary, verdict.details)
    yield reliability_picture(result, panel.reliability)


def _real(real: DemoReal) -> Iterator[Block]:
    readers = real.stability
    audit = real.audit
    yield Heading(f"Real data: {readers.readers} small local readers on {readers.queries} RAMDocs questions")
    yield Note("RAMDocs is by Wang et al. (arXiv 2504.13079). Small models say little about large ones.")
    yield Callout(readers.verdict.summary, readers.verdict.details)
    yield reliability_picture(readers)
    yield Heading(f"Real data: when should {real.reader} retrieve?")
    yield Callout(audit.verdict.summary, audit.verdict.details)
    yield from reward_control_blocks(audit.routing.controls, audit.provenance.settings["power"])


def demo_blocks(demo: Demo) -> Iterator[Block]:
    """Yield the report: each reward world, each reader world, and then the real scores."""
    yield Note(
        "All but the last section is simulated, and no analysis sees the truth. Where there is nothing to find, the "
        "right answer is to claim nothing and say what the data still allow."
    )
    for world in demo.worlds:
        yield from _world(world)
    for panel in demo.reader_worlds:
        yield from _panel(panel)
    yield from _real(demo.real)
