"""The options of a validation."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from ...core.errors import InputError, check_choice, check_number, check_whole
from ...core.seeds import check_seed
from ...core.settings import Names, Option, Progress, Seed, Settings
from ..simulate.settings import Like, LikeColumns, refuse_columns

PROMISES = ("unbiased", "coverage", "level")


@dataclass(frozen=True, kw_only=True)
class TrialSettings(Settings):
    """What a method is held to, and on how many data sets. `validate` and a `[sweep]` config share these options."""

    target: Annotated[Any, Option("What your estimator estimates. Default: mean, or signed.", typed_as=str | None)] = (
        None
    )
    promises: Annotated[
        str | tuple[str, ...] | None,
        Option("Which of unbiased, coverage and level to hold it to. Default: all that it makes.", typed_as=Names),
    ] = None
    trials: Annotated[int | None, Option("Data sets per world. Default for your own estimator: 1000.")] = None
    alpha: Annotated[float, Option("Error rate that its tests and intervals promise.")] = 0.05
    budget: Annotated[float, Option("Share of examples that a policy calls on.")] = 0.2
    keep: Annotated[float, Option("Share of the best score that a router of many systems must keep.")] = 0.95
    seed: Seed = 0

    def check(self) -> None:
        super().check()
        if self.trials is not None:
            check_whole("trials", self.trials, 20, 10**8)
        check_number("alpha", self.alpha, 0, 1, strict=True)
        check_number("budget", self.budget, 0, 1, strict=True)
        if self.keep != 1:
            check_number("keep, a share such as 0.95,", self.keep, 0, 1, strict=True)
        check_seed(self.seed)
        for promise in self.promised or ():
            check_choice("promise", promise, PROMISES)

    @property
    def promised(self) -> tuple[str, ...] | None:
        """The promises that every method is held to, or None for each method's own."""
        return (self.promises,) if isinstance(self.promises, str) else self.promises

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"target": getattr(self.target, "__name__", self.target), "promises": self.promised}


@dataclass(frozen=True)
class ValidateSettings(TrialSettings):
    """The worlds that `validate` runs a method on."""

    world: Annotated[
        Any,
        Option(
            "A preset, a world file or module:name. Default: a few worlds that suit it.",
            flag="--preset",
            alias="--world",
            typed_as=str | None,
        ),
    ] = None
    _: KW_ONLY
    grid: Annotated[
        Any, Option("World settings to vary. The flag can be repeated.", metavar="snr=0,0.1", typed_as=list[str] | None)
    ] = None
    progress: Progress = False


@dataclass(frozen=True, kw_only=True)
class ValidateCommandSettings(LikeColumns, ValidateSettings):
    """What the command adds: real data to make the world from, where Python has `world_like`."""

    like: Like = None

    def check(self) -> None:
        if self.like is None:
            refuse_columns(self, LikeColumns)
        elif self.world is not None:
            raise InputError("Give the world once: either --like or --preset.")
        super().check()
