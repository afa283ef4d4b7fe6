"""From the parts of a large input to its scores on disk, and samples of its rows in memory."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.parts import Values
from ...core.piles import KEY
from ...core.records import Source
from ...core.rewards import LEAST_ROWS, too_small
from ...core.score_columns import ScoreColumns
from ...core.scores import ScoreTable
from ..rewards.log import ReadingLog
from ..tables.files import Part
from .files import CannotStream, LargeInput
from .keys import label_hashes
from .logs import PartLogs
from .parts import PartReader
from .samples import Sampler, sample_share
from .spool import gathered, spooled, spooled_by_group

_ARRIVAL = "arrival"


@dataclass(frozen=True, eq=False)
class LoadedPart:
    """A part's `table`, whose `arrival` numbers the rows of the whole input, its `log`, and the `unused` columns."""

    table: ScoreTable
    log: ReadingLog
    unused: tuple[str, ...] = ()


def _nothing_more(table: ScoreTable) -> dict[str, Floats]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Streaming:
    """What a study asks of a stream.

    Attributes:
        seed: of the samples.
        beside: takes a part's table, and returns more numbers to keep for its examples, each (n,), by name.
        width: how many numbers `beside` holds for each example while it works.
    """

    seed: int = 0
    beside: Callable[[ScoreTable], Mapping[str, Floats]] = _nothing_more
    width: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedScores:
    """A large input, once it has been read.

    Attributes:
        columns: every example's scores and costs. If lower scores are better, they have been negated.
        arrival: each example's row in the input, from 0.
        beside: the further numbers that were asked for.
        groups: the number of different labels of groups, if a column has them.
        sample: a random sample of the examples. It holds all of them if they are few enough.
        by_column: for some columns, a sample that has all the examples of each value in it.
    """

    columns: ScoreColumns
    arrival: Values
    beside: Mapping[str, Values]
    groups: int | None
    sample: ScoreTable
    by_column: Mapping[str, ScoreTable]
    sources: tuple[Source, ...]
    log: ReadingLog
    unused: tuple[str, ...]
    lower_is_better: bool

    #: Streamed scores were all seen, and none is estimated.
    design = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self.log.warnings)

    @property
    def cautions(self) -> tuple[Caution, ...]:
        return tuple(self.log.cautions)

    @property
    def dropped(self) -> Mapping[str, int]:
        return self.log.left_out

    @property
    def is_sampled(self) -> bool:
        """Whether the sample lacks some of the examples."""
        return len(self.sample) < len(self.columns)

    def extremes(self) -> Floats:
        """Return (m, k) the scores of an example at each end of a system's range that the sample does not reach."""
        scores = self.columns.scores
        found = [np.empty((0, len(scores)))]
        for own, sampled in zip(scores, self.sample.scores.T, strict=True):
            for end in sorted(set(own.bounds) - set(sampled.tolist())):
                at_end = own.map(lambda part, end=end: part == end)
                found.append(gathered(scores, self.arrival, at_end.part)[:1])
        return np.unique(np.concatenate(found), axis=0)


def stream_scores(
    large: LargeInput,
    load: Callable[[Part], LoadedPart],
    asked: Streaming,
    *,
    by: str | None,
    grouped: bool,
    drop: bool,
    lower_is_better: bool,
) -> StreamedScores:
    """Read the input with `load`, with the rows of each value of the column `by` in one part."""

    def read(part: Part) -> tuple[LoadedPart, Mapping[str, Floats]]:
        loaded = load(part)
        if len(loaded.table) == 0:
            return loaded, {}
        return loaded, asked.beside(loaded.table)

    sources = large.read_sources()
    reader = PartReader(large, read, by, asked.width)
    sampler = Sampler(sample_share(large.rows, reader.row_bytes), large.rows, asked.seed)
    logs = PartLogs(may_drop=drop)
    systems: list[tuple[str, ...]] = []
    unused: list[tuple[str, ...]] = []

    def batches() -> Iterator[dict[str, Any]]:
        for loaded, beside in reader:
            logs.add(loaded.log)
            if len(loaded.table) > 0:
                systems.append(loaded.table.systems)
                unused.append(loaded.unused)
                _check_same_systems(systems[0], systems[-1])
                sampler.add(loaded.table)
                yield _numbers(loaded.table) | dict(beside)

    groups = None
    if grouped:
        kept, groups = spooled_by_group(batches(), rows=large.rows, size=reader.part_rows)
    else:
        kept = spooled(batches())
    log = logs.whole()
    examples = len(kept[_ARRIVAL]) if kept else 0
    if examples < LEAST_ROWS:
        raise too_small(examples)
    sample = sampler.of_rows()
    if len(sample) < LEAST_ROWS:
        raise CannotStream(f"only {examples:,} of them are examples to use", "Remove the other rows")

    places = range(len(sample.systems))
    scores = [kept.pop(f"score {at}") for at in places]
    costs = None if sample.costs is None else [kept.pop(f"cost {at}") for at in places]
    return StreamedScores(
        columns=ScoreColumns(systems=sample.systems, scores=scores, costs=costs, relative=sample.relative),
        arrival=kept.pop(_ARRIVAL),
        beside=kept,
        groups=groups,
        sample=sample,
        by_column=sampler.by_column(),
        sources=sources,
        log=log,
        unused=tuple(name for name in unused[0] if all(name in names for names in unused)),
        lower_is_better=lower_is_better,
    )


def check_streams(columns: Any) -> None:
    """Raise `CannotStream` for the options that an audit and a plan share, and that need all rows at once."""
    if columns.is_partial:
        raise CannotStream("--logged and --label fit a model to all rows", "Use a random sample")
    if columns.repeat is not None:
        raise CannotStream("--repeat averages samples", "Average each example's samples first")


def _numbers(table: ScoreTable) -> dict[str, Any]:
    numbers: dict[str, Any] = {_ARRIVAL: table.arrival}
    numbers |= {f"score {at}": scores for at, scores in enumerate(table.scores.T)}
    if table.costs is not None:
        numbers |= {f"cost {at}": costs for at, costs in enumerate(table.costs.T)}
    if table.groups is not None:
        numbers[KEY] = label_hashes(table.groups)
    return numbers


def _check_same_systems(first: tuple[str, ...], other: tuple[str, ...]) -> None:
    if first != other:
        raise CannotStream(
            f"some parts compare {listing(first)}, and others {listing(other)}",
            "Spell each system's name one way, and for an audit, pass --base and --costly",
        )
