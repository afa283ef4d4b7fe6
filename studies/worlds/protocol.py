"""What `simulate`, `validate` and the plans ask of a world.

A world is a frozen dataclass of its settings that extends `WorldOfRewards`, `WorldOfSystems` or `WorldOfReaders`, and
has `draw`. Every other method has a default that rests on `draw`, and is overridden for speed or to say more.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from ...adapters.configs import build
from ...analyses.inference.intervals import effective_groups
from ...analyses.policies.views import Views
from ...analyses.readers.terms import GEOMETRIES
from ...analyses.routing.allowance import as_heterogeneity, signal_size
from ...core.arrays import Floats, Ints
from ...core.errors import InputError, check_choice
from ...core.notes import Notes
from ...core.readers import UtilityTensor, numbered
from ...core.records import plain
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...sim.generator import Model
from ...sim.readers.parameters import EvidenceType
from ...sim.rewards.population import FeatureMatrix
from ...sim.systems import SystemExamples
from .outputs import WrongWorld, as_readers, as_scores, name_of, stated

#: Rows that stand for a population, and a replicate's number that no study reaches.
POPULATION_ROWS = 10_000
UNSEEN_NUMBER = 2**40
#: Two studies of each panel of readers are enough to tell the panels' spread from a study's own luck.
STUDIES_PER_PANEL = 2
_MOST_CASES_PER_CHUNK = 50
_MOST_NUMBERS_PER_CHUNK = 10_000_000
#: Where the size of the data is unknown, few sets are held at once.
_UNSIZED_CASES_PER_CHUNK = 10
#: Rows on which a fixed pattern is measured, and the least heterogeneity that a search for it starts from.
_MEASURED_ROWS = 20_000
_LEAST_GUESS = 0.1

#: A reader study's utilities for each geometry. Only a resampled pilot's differ between geometries.
ReaderStudy = Mapping[str, UtilityTensor]


class Export(NamedTuple):
    """One draw as `snrfloor simulate` writes it, with sentences on it and the words of a command that analyses it."""

    frames: Mapping[Path, pd.DataFrame]
    truth: Mapping[str, Any]
    summary: tuple[str, ...]
    next_command: Sequence[str] = ()


class RoutingStudies(NamedTuple):
    """The effects (studies, n) of studies that share one table: its features and its groups (n,)."""

    views: Views
    deltas: Floats
    groups: Ints | None


class HeldOut(NamedTuple):
    """Examples that a study does not hold, with their expected effects (examples,)."""

    views: Views
    effect: Floats


@dataclass(frozen=True, kw_only=True)
class SignalProfile:
    """What a routing plan knows of a world's signal before it simulates.

    Attributes:
        about: the world in words.
        directions: how many directions the signal can take, which sets the floor.
        heterogeneity: the world's own, if it has any.
        most_gain: the best gain over random at the budget, if the features predicted all of the effect.
        real_rows: how many real rows the studies are taken from, if they are.
    """

    about: str
    directions: int
    group_size: float
    heterogeneity: float | None
    most_gain: float | None = None
    real_rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class PanelProfile:
    """The shape of a world's reader studies.

    Attributes:
        about: how they are simulated, where the world's name does not say it.
        stability: the world's own, and None where the readers' differences cannot be set.
    """

    readers: int
    documents: int
    queries: int
    repeats: int = 1
    stability: float | None = None
    about: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class World:
    """A population with known truth, from which data sets are drawn."""

    #: What its data are, which says the methods, targets and plans that suit it: "rewards", "systems" or "readers".
    kind: ClassVar[str]
    #: Whether a plan's options for the noise, the features and the readers may be laid over its settings.
    parametric: ClassVar[bool] = False

    def draw(self, seed: int, number: int) -> tuple[Any, Any]:
        """Return the data and the truth of the replicate with this number, in the forms that users are given."""
        raise NotImplementedError

    def model(self) -> Model:
        """Return its solved parameters as a pytree that draws in JAX, which is what `sampler` hands out."""
        raise untraceable(f"The draw of {type(self).__name__}", "Use a built-in world or world_like")

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with other settings. They are checked as a config's are, but for functions and matrices."""
        self._check_names(changes)
        settings = self.settings() | dict(changes)
        own = {name: value for name, value in settings.items() if callable(value) or isinstance(value, FeatureMatrix)}
        typed = {name: described(value) for name, value in settings.items() if name not in own}
        return replace(build(type(self), typed), **own)

    def _check_names(self, changes: Mapping[str, Any]) -> None:
        for name in changes:
            check_choice("setting", name, [each for each in self.settings() if each != "real"])

    def settings(self) -> dict[str, Any]:
        """Return its settings, by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def idle_settings(self) -> set[str]:
        """Return the names of those that belong to a part which is switched off. They need no mention."""
        return set()

    def all_settings(self) -> dict[str, Any]:
        """Return its settings, with any that are left to a default which is not its own."""
        return self.settings()

    def takes(self, name: str) -> bool:
        """Return whether it has a setting of this name."""
        return name in self.settings()

    def suits(self, kind: str) -> bool:
        """Return whether methods for this kind of data may run on it."""
        return kind == self.kind

    def kind_of_truth(self) -> str:
        """Return the kind whose targets its truth has."""
        return self.kind

    @property
    def label(self) -> str:
        """What a validation calls it, if it has no preset's name and no setting is varied."""
        return f"simulated {self.kind}"

    @property
    def default_methods(self) -> tuple[str, ...]:
        """The methods to validate on it where none is named."""
        return ("mean", "ridge")

    def notes(self) -> Notes:
        """Return the files behind it and what reading them showed, as notes that may be added to."""
        return Notes()

    @property
    def numbers_per_draw(self) -> int | None:
        """About how many numbers one data set holds, if that is known."""
        return None

    @property
    def chunk_size(self) -> int:
        """How many replicates are drawn, and stored, together. It depends on nothing else, and bounds memory."""
        if self.numbers_per_draw is None:
            return _UNSIZED_CASES_PER_CHUNK
        return max(min(_MOST_CASES_PER_CHUNK, _MOST_NUMBERS_PER_CHUNK // self.numbers_per_draw), 1)

    def draw_chunk(self, seed: int, start: int, count: int) -> list[tuple[Any, Any]]:
        """Return `count` replicates, which is at most a chunk, from the one numbered `start`."""
        return [self.draw(seed, number) for number in range(start, start + count)]

    def simulate(self, seed: int) -> tuple[Any, Any]:
        """Return the data and the truth that `snrfloor.simulate` gives for this seed."""
        return self.draw(seed, 0)

    def with_options(self, options: Any) -> Self:
        """Return a copy that is changed by the options of its `simulate` subcommand."""
        return self.changed(options.changes())

    def export(self, options: Any) -> Export:
        """Return the draw that its `simulate` subcommand writes."""
        data, truth = self.simulate(options.seed)
        if isinstance(data, np.ndarray):
            data = self._array_as_table(data)
        frame = data if isinstance(data, pd.DataFrame) else data.to_frame()
        summary = f"Wrote {len(frame):,} simulated rows to {options.out}, and their truth to {options.truth_path}."
        return Export({options.out: frame}, plain(truth), (summary,))

    def _array_as_table(self, data: Floats) -> Any:
        return pd.DataFrame({"delta": data})

    def joining_remarks(self, size: str) -> list[str]:
        """Return the remark that larger studies join several draws, unless the world takes the setting `size`."""
        if self.takes(size):
            return []
        return [
            "Larger studies join several of your world's data sets, which assumes that every seed has the same truth. "
            f"To avoid that, give the function the argument {size}."
        ]

    def _enough_draws(
        self, size: str, wanted: int, seed: int, number: int, size_of: Callable[[Any], int]
    ) -> list[tuple[Any, Any]]:
        """Return as many replicates as hold the `wanted` amount of the setting called `size`."""
        world = self.changed({size: wanted}) if self.takes(size) else self
        own_seed = int(stream(seed, f"study {number}").integers(2**31))
        drawn: list[tuple[Any, Any]] = []
        total = 0
        while total < wanted:
            drawn.append(world.draw(own_seed, len(drawn)))
            found = size_of(drawn[-1][0])
            if found == 0:
                raise WrongWorld(f"The world {world} returned no data. Correct it.")
            total += found
        return drawn


class WorldOfRewards(World):
    """A world of two systems' rewards. Its data are whatever `as_scores` reads, and its size is the setting `n`."""

    kind = "rewards"
    #: Whether a plan can set its heterogeneity, draw new noise for the same features, and call `study_and_held_out`.
    plants_signal: ClassVar[bool] = False

    def table_of(self, n: int, seed: int, number: int) -> tuple[ScoreTable, Floats | None]:
        """Return a table of `n` rows, and their expected effects (n,) if the truth states them."""
        drawn = self._enough_draws("n", n, seed, number, len)
        tables = [as_scores(data) for data, _ in drawn]
        effects = [stated(truth, "effect") for _, truth in drawn]
        table = tables[0] if len(tables) == 1 else _end_to_end(tables)
        if len(table) > n:
            table = table.take(np.arange(n))
        if any(np.ndim(each) != 1 for each in effects):
            return table, None
        return table, np.concatenate(effects)[:n]

    def population(self, budget: float, rows: int, seed: int) -> tuple[ScoreTable, Floats]:
        """Return `rows` or more examples that no study holds, and their expected effects less the mean (examples,).

        Each seed gives others, unless they are the whole population.
        """
        table, effect = self.table_of(rows, seed, UNSEEN_NUMBER)
        assert effect is not None
        return table, effect - effect.mean()

    def signal_profile(self, budget: float, alpha: float, seed: int) -> SignalProfile:
        """Return what a routing plan starts from. A fixed pattern's heterogeneity only says where a search starts."""
        table, _ = self.table_of(_MEASURED_ROWS, seed, number=0)
        features = Views.of(table).features
        if features is None:
            raise InputError(f"The world {self} gives no features to route on. Add some to its table.")
        heterogeneity = stated(self.simulate(0)[1], "heterogeneity")
        if heterogeneity is None:
            delta = table.effects[:, 0]
            linear = signal_size(features.basis, delta, table.group_codes(), alpha).estimate
            heterogeneity = min(max(as_heterogeneity(linear, delta), _LEAST_GUESS), 1.0)
        return SignalProfile(
            about=f"your world {self}",
            directions=max(features.basis.shape[1], 1),
            group_size=effective_group_size(table.group_codes()),
            heterogeneity=float(heterogeneity),
        )

    def routing_studies(self, n: int, heterogeneity: float, count: int, number: int, seed: int) -> RoutingStudies:
        """Return `count` studies of `n` rows on the table with this number. With a fixed pattern, that is one."""
        table, _ = self.table_of(n, seed, number)
        return RoutingStudies(Views.of(table), table.effects.T, table.group_codes())

    def study_and_held_out(
        self, n: int, heterogeneity: float, number: int, seed: int
    ) -> tuple[RoutingStudies, HeldOut]:
        """Return one study to fit a policy on, and other examples to score the policy on."""
        raise NotImplementedError


class WorldOfSystems(World):
    """A world of many priced systems. Its data suit `choose`, its truth is a `SystemTruth`, and its size is `n`."""

    kind = "systems"

    @property
    def worth_learning(self) -> tuple[str, ...]:
        """The kinds of plan that may beat a fixed mix."""
        return ("router", "cascade")

    def population(self, seed: int) -> SystemExamples:
        """Return `n` examples that no study holds, with what their features lead one to expect."""
        table, truth = self.draw(seed, UNSEEN_NUMBER)
        if not isinstance(table, ScoreTable) or table.costs is None or table.systems != truth.systems:
            raise WrongWorld("Make the world's data a table from load_scores, with costs and the truth's systems.")
        if table.features.columns.empty:
            return SystemExamples(table, *(np.tile(means, (len(table), 1)) for means in (truth.scores, truth.costs)))
        if truth.expected is None:
            raise WrongWorld("The world has features, so give its SystemTruth each example's `expected` scores.")
        return SystemExamples(table, truth.expected, table.costs)


class DrawsPanels(Protocol):
    """Where a reader plan's studies come from: a world of readers, or a resampled pilot."""

    def panel_studies(self, queries: int, geometry: str, stability: float, panel: int, seed: int) -> list[ReaderStudy]:
        """Return `STUDIES_PER_PANEL` studies of the panel with this number, with `geometry` at that stability."""


class WorldOfReaders(World):
    """A world of readers' utilities. Its data are whatever `as_readers` reads, and its size is `queries`."""

    kind = "readers"

    @property
    def default_methods(self) -> tuple[str, ...]:
        return ("split-half-signed", "inclusion-rule")

    def _array_as_table(self, data: Floats) -> Any:
        return as_readers(data)

    def panel_profile(self, geometry: str) -> PanelProfile:
        """Return what a reader plan starts from."""
        tensor = as_readers(self.simulate(0)[0])
        return PanelProfile(
            readers=len(tensor.readers),
            documents=len(tensor.documents),
            queries=len(tensor.queries),
            repeats=len(tensor.runs),
            about=f"Simulated from your world {self}",
        )

    def with_panel(self, readers: int, repeats: int) -> Self:
        """Return a copy with these numbers of readers and runs. Only a `parametric` world can change them."""
        return self

    def panel_studies(self, queries: int, geometry: str, stability: float, panel: int, seed: int) -> list[ReaderStudy]:
        """Return studies as `DrawsPanels` asks. By default the readers keep the differences that they have."""
        numbers = range(STUDIES_PER_PANEL * panel, STUDIES_PER_PANEL * (panel + 1))
        return [for_every_geometry(self._tensor_of(queries, seed, number)) for number in numbers]

    def _tensor_of(self, queries: int, seed: int, number: int) -> UtilityTensor:
        """Return the utilities on `queries` queries, with their labels but without the scores behind them."""
        drawn = self._enough_draws("queries", queries, seed, number, lambda data: len(as_readers(data).queries))
        tensors = [as_readers(data) for data, _ in drawn]

        def by_query(name: str) -> Any:
            parts = [getattr(each, name) for each in tensors]
            return None if parts[0] is None else np.concatenate(parts)[:queries]

        features = [each.features for each in tensors if each.features is not None]
        return UtilityTensor(
            runs=np.concatenate([each.runs for each in tensors], axis=2)[:, :, :queries],
            readers=tensors[0].readers,
            queries=numbered("q", queries),
            documents=tensors[0].documents,
            strata=by_query("strata"),
            evidence_types=by_query("evidence_types"),
            features=pd.concat(features, ignore_index=True)[: queries * len(tensors[0].documents)]
            if features
            else None,
            text=tensors[0].text,
        )


def untraceable(part: str, remedy: str) -> InputError:
    """Return the refusal of a world whose draws run a user's function."""
    return InputError(
        f"{part} is a Python function that runs on NumPy's arrays and random numbers in every draw, so JAX cannot "
        f"trace it. {remedy}, or draw with simulate."
    )


def for_every_geometry(tensor: UtilityTensor) -> ReaderStudy:
    """Return the study in which every geometry reads this tensor."""
    return dict.fromkeys(GEOMETRIES, tensor.without_rounding())


def effective_group_size(groups: Ints | None) -> float:
    """Return the rows that give one degree of freedom, among rows with these `groups` (n,)."""
    return 1.0 if groups is None else len(groups) / effective_groups(groups)


def described(value: Any) -> Any:
    """Return a world, or one of its settings, as what JSON can hold."""
    if isinstance(value, World):
        idle = value.idle_settings()
        return {name: described(each) for name, each in value.settings().items() if name not in idle}
    if isinstance(value, EvidenceType):
        return asdict(value)
    if isinstance(value, list | tuple):
        return [described(each) for each in value]
    if callable(value):
        return name_of(value)
    value = plain(value)
    return value if isinstance(value, str | int | float | list | dict | None) else repr(value)


def _end_to_end(tables: Sequence[ScoreTable]) -> ScoreTable:
    """Return the tables as one, in which each has groups of its own."""
    parts: dict[str, Any] = {}
    for name in (each.name for each in fields(ScoreTable)):
        values = [getattr(table, name) for table in tables]
        if isinstance(values[0], pd.DataFrame):
            parts[name] = pd.concat(values, ignore_index=True)
        elif name == "groups" and values[0] is not None:
            parts[name] = np.concatenate([pd.factorize(each)[0] * len(tables) + at for at, each in enumerate(values)])
        elif isinstance(values[0], np.ndarray):
            parts[name] = np.concatenate(values)
        elif name in ("signals", "other_scores"):
            parts[name] = {key: np.concatenate([each[key] for each in values]) for key in values[0]}
    return replace(tables[0], **parts)
