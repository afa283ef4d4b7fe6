"""The options of a study plan for `choose`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any

from ...core.errors import check_number, check_whole
from ...core.seeds import check_seed
from ...core.settings import Alpha, Option, Progress, Seed, Settings
from ..choose.settings import DEFAULT_KEEP
from .settings import WorldOption


@dataclass(frozen=True)
class ChoicePlanSettings(Settings):
    """The world of systems, the goal, and how much of the best saving is to be found."""

    world: WorldOption = None
    _: KW_ONLY
    keep: Annotated[float, Option("The share of the best system's score to keep.")] = DEFAULT_KEEP
    share: Annotated[float, Option("The share of the best possible saving to find.")] = 0.8
    power: Annotated[float, Option("The chance of finding it.")] = 0.8
    n: Annotated[int | None, Option("Examples, to get that chance at one size.")] = None
    trials: Annotated[int, Option("Simulated studies at each size.")] = 40
    alpha: Alpha = 0.05
    seed: Seed = 0
    progress: Progress = False

    def check(self) -> None:
        super().check()
        check_seed(self.seed)
        for name in ("keep", "share", "power"):
            check_number(name, getattr(self, name), 0, 1, strict=True)
        check_whole("trials", self.trials, 10)
        if self.n is not None:
            check_whole("n", self.n, 10, 10**6)

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"world": None if self.world is None else str(self.world)}
