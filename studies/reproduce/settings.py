"""The options of `snrfloor reproduce`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ...core.seeds import check_seed
from ...core.settings import Names, Option, Seed, Settings


@dataclass(frozen=True, kw_only=True)
class ReproductionSettings(Settings):
    """Which claims to check, on whose runs, and with how much simulation. A quick run leaves out side figures."""

    quick: Annotated[bool, Option("Fewer trials and null draws: about a minute.")] = False
    results: Annotated[list[Path] | None, Option("A folder that `snrfloor run` wrote. Repeatable.", "DIR")] = None
    only: Annotated[Names, Option("Only the claims with these ids, or whose ids start so.")] = ()
    seed: Seed = 0

    def check(self) -> None:
        super().check()
        check_seed(self.seed)

    @property
    def folders(self) -> list[Path]:
        """The user's own runs, which take the place of the packaged ones."""
        return self.results or []

    @property
    def trials(self) -> int:
        """Trials of each simulation."""
        return 100 if self.quick else 1000

    @property
    def null_draws(self) -> int:
        """Draws of each resampling test's null."""
        return 99 if self.quick else 999

    def recorded(self) -> dict[str, Any]:
        return {
            "quick": self.quick,
            "trials": self.trials,
            "null draws": self.null_draws,
            "only": list(self.only),
            "results": [str(folder) for folder in self.folders],
        }
