"""What a stability report says of using another reader's documents."""

from collections.abc import Iterator

from ..analyses.readers.transfer import DistanceTest, Transfer
from ..core.wording import number, with_interval
from .document import Block, Heading, Note, Table
from .reliability_text import reliability_text, two_decimals


def _transfer_facts(transfer: Transfer) -> Table:
    advantage = f"{with_interval(transfer.own_set_advantage)}, t = {number(transfer.t)}"
    facts = [("Own-set advantage (in-sample)", advantage)]
    if transfer.exchangeable_advantage is not None:
        simulated = f"roughly {transfer.exchangeable_advantage:+.2g}"
        facts.append(("The same for interchangeable readers (simulated)", simulated))
    facts.append(("Reliability of the regret matrix", reliability_text(transfer.reliability)))
    overlap = transfer.overlap
    if overlap is not None:
        facts.append(("Source pairs with the same set", f"{overlap.identical:.1%}"))
        facts.append(("Jaccard of the others", number(overlap.jaccard_when_different)))
        facts.append(("Distinct sets per query", number(overlap.distinct_sets)))
    facts.append(("Cells where every source's set scores the same", f"{transfer.zero_spread:.1%}"))
    if transfer.helpful_in_set is not None:
        facts.append(
            (
                "Documents in a set: helpful / backfilled",
                f"{number(transfer.helpful_in_set)} / {number(transfer.backfilled)}",
            )
        )
    return Table(facts)


def transfer_blocks(transfer: Transfer) -> Iterator[Block]:
    """Yield the section."""
    yield Heading("Do one reader's documents serve another?")
    yield _transfer_facts(transfer)
    rows = []
    for queries, tests in (("held out", transfer.held_out), ("in-sample", transfer.distances)):
        for name, each in tests.items():
            nearest = with_interval(each.nearest_minus_random) if each.nearest_minus_random else "undefined"
            rows.append((f"{name}, {queries}", two_decimals(each.correlation), number(each.p_value), nearest))
    yield Table(rows, ("Distance", "Correlation with regret", "p", "Regret: nearest less random source"))
    yield Note("In-sample figures are the paper's. They show an effect even for interchangeable readers.")
    defined = {name: each for name, each in transfer.distances.items() if each.correlation is not None}
    if defined:
        header = ("Distance", "Mean over targets", "Pooled", "Nearest less random, by stratum", "Frozen rule")
        yield Table([(name, *_directional(each)) for name, each in defined.items()], header, page_only=True)
        name = "probe" if "probe" in defined else next(iter(defined))
        yield _by_target(defined[name], name)


def _directional(test: DistanceTest) -> tuple[str, ...]:
    by_stratum = "\n".join(f"{label}: {with_interval(each)}" for label, each in test.by_stratum.items())
    rule = "met" if test.meets_frozen_rule else "not met"
    return two_decimals(test.mean_target_correlation), two_decimals(test.pooled_correlation), by_stratum, rule


def _by_target(test: DistanceTest, distance: str) -> Table:
    rows = [
        (
            each.target,
            ", ".join(each.nearest),
            number(each.nearest_regret),
            number(each.random_regret),
            two_decimals(each.correlation),
        )
        for each in test.by_target
    ]
    header = ("Target", f"Nearest source ({distance})", "Its regret", "A random source's", "Correlation")
    return Table(rows, header, page_only=True)
