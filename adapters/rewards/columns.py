"""The options that say which column of a table of rewards plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from ...core.cells import matches
from ...core.errors import InputError, check_choice
from ...core.settings import Encoding, LowerIsBetter, Names, Option
from ..answers.metrics import METRICS
from ..designs import DesignOptions

NEEDS_BOTH = "Every example needs both rewards: run both systems on the same examples."


@dataclass(frozen=True, kw_only=True)
class RewardLayout(DesignOptions):
    """Where a table keeps each example's rewards. An audit and a pilot share these options."""

    base: Annotated[str | None, Option("Reward without the call; in long form, that system.", "COL")] = None
    costly: Annotated[str | None, Option("Reward with the call; in long form, that system.", "COL")] = None
    delta: Annotated[str | None, Option("Their difference, in place of base and costly.", "COL")] = None
    id: Annotated[str | None, Option("Names the example. Runs are joined on it.", "COL")] = None
    score: Annotated[str | None, Option("The reward, in long form or in each run's file.", "COL")] = None
    system: Annotated[str | None, Option("In long form, holds the base and costly names.", "COL")] = None
    reference: Annotated[str | None, Option("Right answers, to score text answers by.", "COL")] = None
    metric: Annotated[
        str | None, Option("How answers are scored: match (exact; default), f1, contains, choice or number.")
    ] = None
    lower_is_better: LowerIsBetter = False
    repeat: Annotated[str | None, Option("Numbers an example's samples, to be averaged.", "COL")] = None
    drop: Annotated[bool, Option("Drop and count empty, repeated and unmatched rows.")] = False
    group: Annotated[str | None, Option("Rows that are not independent, such as one user's.", "COL")] = None
    encoding: Encoding = None

    def check(self) -> None:
        super().check()
        pair = [name for name in (self.base, self.costly) if name is not None]
        if self.delta is not None and pair:
            raise InputError("Name either both rewards (--base and --costly) or their difference (--delta).")
        if self.delta is None and len(pair) == 1:
            raise InputError(f"Only one reward is named. {NEEDS_BOTH} Then pass --base and --costly, or --delta.")
        if self.delta is not None and (self.score or self.system or self.reference):
            raise InputError("--delta is already a difference. Leave out --score, --system and --reference.")
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
            if self.reference is None:
                raise InputError("--metric scores answers against --reference. For a column of scores, pass --score.")

    @property
    def rewards(self) -> list[str]:
        """The columns that hold rewards."""
        if self.score or self.system or self.is_partial:
            return [self.score or "score"]
        return [name for name in (self.base, self.costly, self.delta) if name is not None]


@dataclass(frozen=True, kw_only=True)
class RewardColumns(RewardLayout):
    """The layout, and the columns that describe each example."""

    features: Annotated[Names, Option("Known before the call. 'file' is the file's name.")] = ()
    categorical: Annotated[Names, Option("Features whose numbers are category codes.")] = ()
    text: Annotated[Names, Option("A feature of free text, such as the prompt.", "COL")] = ()
    slices: Annotated[Names, Option("Categories to cross into named regimes. Default: categorical features.")] = ()
    cost_col: Annotated[str | None, Option("Each call's cost, in the reward's units.", "COL")] = None

    #: Whether numbers among the `extra` columns stay numbers. Otherwise they become labels, as from a text file.
    keeps_numbers: ClassVar[bool] = False

    def check(self) -> None:
        super().check()
        check_not_rewards(self.about, self.rewards)

    @property
    def extra(self) -> tuple[str, ...]:
        """Further columns to read, for gates and heuristics. An audit's settings have some."""
        return ()

    @property
    def cheap(self) -> list[str]:
        """The columns that are known before the call."""
        return [*self.features, *self.categorical, *self.text, *self.slices, *self.extra]

    @property
    def about(self) -> list[str]:
        """The columns that describe an example, whichever system ran on it."""
        return list(dict.fromkeys([*self.cheap, *given(self.group, self.cost_col)]))

    @property
    def names(self) -> list[str]:
        """Every column that is named."""
        return [*self.rewards, *self.about, *given(self.id, self.system, self.reference, self.repeat)]


def check_not_rewards(names: Sequence[str], rewards: Sequence[str]) -> None:
    """Refuse a reward column among the `names` of columns that must be known before the call."""
    for name in names:
        if matches(rewards, name):
            raise InputError(
                f"{name!r} is a reward column, so it cannot also be a feature, slice, gate, group or cost: a "
                "router would be reading the answer. Use only what is known before the call."
            )


def given(*names: str | None) -> list[str]:
    """Return those of the optional column names that were given."""
    return [name for name in names if name]
