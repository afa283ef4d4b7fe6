"""The options of the demo."""

from dataclasses import dataclass

from ...core.seeds import check_seed
from ...core.settings import Seed, Settings


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    """The seed of the demo's worlds and of its analyses."""

    seed: Seed = 0

    def check(self) -> None:
        super().check()
        check_seed(self.seed)
