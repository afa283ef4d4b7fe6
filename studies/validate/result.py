"""What a validation returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import pandas as pd

from ...analyses.inference.monte_carlo import Simulated
from ...core.cautions import Caution
from ...core.errors import InputError, check_choice, check_whole, listing
from ...core.limits import over_limit
from ...core.records import TRANSIENT, Provenance, Record
from ..result import Result

SCHEMA_VERSION = 1
FIGURES = (
    *("bias", "rmse", "coverage", "false_alarms", "power", "sign_errors", "true_gain", "regret", "failures"),
    *("promised", "missed", "kept", "saving"),
)
#: The figures that are shares of the trials.
RATES = ("coverage", "false_alarms", "power", "sign_errors", "failures", "promised", "missed")
#: The share of significant results that a phase diagram marks.
WANTED_POWER = 0.8


@dataclass(frozen=True, repr=False, kw_only=True)
class Cell(Record):
    """One method in one world. A figure that its results do not give is None.

    Attributes:
        n: the examples in a data set, or for readers its queries. It is their mean if they vary.
        truth: the target's true value; for a policy, the mean gain of its fold policies.
        false_alarms, power: the share of significant results, where there is nothing to find and where there is.
        sign_errors: the share of significant estimates that have the wrong sign.
        true_gain, regret: a policy's gain over random when fitted on all rows, and the best gain less that. The regret
            of a router of many systems is the best saving that keeps the goal, less its own.
        promised, missed: the share of trials in which such a router makes its promise, and makes it and truly misses.
        kept, saving: its true shares of the best system's score and cost.
        broken: the promises that it breaks here, and "completes" if any run failed.
    """

    method: str
    world: str
    settings: Mapping[str, Any]
    n: float | None
    trials: int
    truth: float | None
    bias: Simulated | None
    rmse: Simulated | None
    coverage: Simulated | None
    false_alarms: Simulated | None
    power: Simulated | None
    sign_errors: Simulated | None
    true_gain: Simulated | None
    regret: Simulated | None
    failures: Simulated | None
    promised: Simulated | None
    missed: Simulated | None
    kept: Simulated | None
    saving: Simulated | None
    first_failure: str | None
    broken: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, kw_only=True)
class Judgement(Record):
    """The verdict on one method. `passed` is None if these worlds and results let none of its promises be checked.

    Attributes:
        estimand, null: in words, what it estimated and the hypothesis that it tested, if it did.
        checked: the promises that were checked.
    """

    method: str
    about: str
    passed: bool | None
    summary: str
    estimand: str | None = None
    null: str | None = None
    checked: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, kw_only=True)
class SimulatedWorld(Record):
    """A world with all its `settings`, the `methods` that ran on it, and its size `n` in examples or queries.

    `model` is the name of its class.
    """

    world: str
    methods: tuple[str, ...]
    n: float | None
    unit: str
    settings: Mapping[str, Any]
    model: str = ""


@dataclass(frozen=True, repr=False, kw_only=True)
class Difference(Record):
    """A `method`'s `figure` less that of the one that it is set `against`, on the `trials` that both finished.

    It is `real` if it is significant once Holm's rule has allowed for all the report's differences.
    """

    world: str
    settings: Mapping[str, Any]
    method: str
    against: str
    figure: str
    difference: float
    se: float
    trials: int
    p_value: float
    adjusted_p_value: float
    real: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Rank(Record):
    """A method's place in one world by one figure: 1, and one more for each method that is really better.

    Attributes:
        beats: the ranked methods that are really worse.
        unranked: why it has no rank, such as that its power comes with too many false alarms.
    """

    world: str
    settings: Mapping[str, Any]
    figure: str
    method: str
    value: float
    se: float
    rank: int | None
    beats: tuple[str, ...]
    unranked: str | None


@dataclass(frozen=True, repr=False, kw_only=True)
class PhaseDiagram(Record):
    """A method's share of significant results over the settings `x` and `y`, with any `others` held fixed.

    Attributes:
        rates: a row for each of the `y_values`, with an entry for each of the `x_values`, or None if no run finished.
        contour: for each of the `x_values`, the y at which the measured power is 80%, or None if it is off the grid.
        floor: the points (x, y) at which theory gives 80%, or none if no theory applies.
    """

    method: str
    x: str
    y: str
    others: Mapping[str, Any]
    x_values: tuple[float, ...]
    y_values: tuple[float, ...]
    rates: tuple[tuple[Simulated | None, ...], ...]
    contour: tuple[float | None, ...]
    floor: tuple[tuple[float, float], ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay:
    """One trial, run again: the `data` and `seed` that the method got, and the `values` that `trials` gives for it.

    `failure` is the exception that it raised, if any, with its traceback.
    """

    data: Any
    truth: Any
    seed: int
    values: Mapping[Any, Any]
    failure: Exception | None


class CellTrials(NamedTuple):
    """What makes a cell's table of trials, unless they were too many to keep, and what replays one by its number."""

    table: Callable[[], pd.DataFrame] | None
    replay: Callable[[int], Replay]


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation(Result):
    """Methods' figures in each world, which are all simulated, and the verdict on each method.

    Attributes:
        passed: whether a promise was checked and no method broke one.
        comparisons, ranks: the rows of `differences` and of `ranking`.
        standings: the ranking over all the worlds, in sentences.
        warnings, cautions: what reading the data showed, for a world like real data.
    """

    schema_version: int = SCHEMA_VERSION
    passed: bool
    methods: tuple[Judgement, ...]
    worlds: tuple[SimulatedWorld, ...]
    cells: tuple[Cell, ...]
    comparisons: tuple[Difference, ...]
    ranks: tuple[Rank, ...]
    standings: tuple[str, ...]
    diagrams: tuple[PhaseDiagram, ...]
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    provenance: Provenance
    cell_trials: tuple[CellTrials, ...] = field(metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Return one row per method and world, with each figure and its Monte Carlo error."""
        rows = []
        for cell in self.cells:
            row = {"n": cell.n, "trials": cell.trials, "truth": cell.truth}
            for name in FIGURES:
                figure = getattr(cell, name)
                row[name] = None if figure is None else figure.value
                row[f"{name}_se"] = None if figure is None else figure.se
            rows.append(_labels(cell, row) | _unless_set(cell, row) | {"broken": ", ".join(cell.broken)})
        return pd.DataFrame(rows)

    @property
    def has_trials(self) -> bool:
        return all(each.table is not None for each in self.cell_trials)

    def trials(self) -> pd.DataFrame:
        """Return one row per world, method and trial: what the method gave, the truth, and any failure."""
        tables = []
        for cell, (table, _) in zip(self.cells, self.cell_trials, strict=True):
            if table is None:
                count = sum(each.trials for each in self.cells)
                raise over_limit("kept_trials", f"The values were not kept, since there are {count:,} trials")
            own = {str(name): column for name, column in table().items()}
            labels = {name: [value] * cell.trials for name, value in _labels(cell, own).items()}
            tables.append(pd.DataFrame(labels | _unless_set(cell, own)))
        return pd.concat(tables, ignore_index=True)

    def differences(self) -> pd.DataFrame:
        """Return one row per world, pair of methods and figure: the paired `difference`, its `se`, and if it is `real`.

        Methods are paired if they share a world and answer the same question.
        """
        return _frame_of(Difference, self.comparisons)

    def ranking(self) -> pd.DataFrame:
        """Return one row per world, figure and method, best first. Methods share a rank unless they really differ."""
        frame = _frame_of(Rank, self.ranks)
        return frame.assign(rank=frame["rank"].astype("Int64"), beats=frame["beats"].map(", ".join))

    def replay(self, trial: Any, method: str | None = None, world: str | None = None) -> Replay:
        """Run one trial again, and return its data, truth, seed and values.

        `trial` is a row of `trials()`. Or it is a number, with the `method` and the `world` if there are several.
        """
        if isinstance(trial, Mapping | pd.Series):
            trial, method, world = trial["trial"], trial["method"], trial["world"]
        found = list(range(len(self.cells)))
        for part, wanted in (("method", method), ("world", world)):
            names = list(dict.fromkeys(getattr(self.cells[at], part) for at in found))
            if wanted is None and len(names) > 1:
                raise InputError(f"Say which {part} to replay: {listing(names)}. Or pass a row of trials().")
            if wanted is not None:
                check_choice(part, wanted, names)
                found = [at for at in found if getattr(self.cells[at], part) == wanted]
        check_whole("trial", trial, 0, self.cells[found[0]].trials - 1)
        return self.cell_trials[found[0]].replay(int(trial))

    def __repr__(self) -> str:
        return f"Validation(passed={self.passed}, cells={len(self.cells)}, summary={str(self)!r})"

    def __str__(self) -> str:
        return "\n".join([*(each.summary for each in self.methods), *self.standings])


def _labels(cell: Cell, columns: Collection[str]) -> dict[str, Any]:
    return {"method": cell.method, "world": cell.world, **_as_columns(cell.settings, {*columns} - {"n"})}


def _unless_set(cell: Cell, columns: dict[str, Any]) -> dict[str, Any]:
    """Return the columns, without the size that was measured if it is among the settings."""
    return {name: value for name, value in columns.items() if name != "n" or name not in cell.settings}


def _as_columns(settings: Mapping[str, Any], taken: Collection[str]) -> dict[str, Any]:
    """Return a world's settings, with a prefix on any name that the table has another use for."""
    taken = {"method", "world", *taken}
    return {f"world_{name}" if name in taken else name: value for name, value in settings.items()}


def _frame_of(kind: type[Difference | Rank], records: Sequence[Difference | Rank]) -> pd.DataFrame:
    names = [each.name for each in fields(kind) if each.name != "settings"]
    rows = [
        {"world": each.world, **_as_columns(each.settings, names), **{name: getattr(each, name) for name in names}}
        for each in records
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=names)
