"""The options of `draw-labels`."""

from dataclasses import dataclass
from typing import Annotated

from ...core.errors import check_whole
from ...core.seeds import check_seed
from ...core.settings import Encoding, Option, Seed, Settings


@dataclass(frozen=True, kw_only=True)
class DrawSettings(Settings):
    """How many examples to draw, and which column names them."""

    n: Annotated[int, Option("Examples to draw, or with --group, groups.")] = 100
    id: Annotated[str, Option("Names the example.", "COL")] = "id"
    group: Annotated[str | None, Option("Draw whole groups, such as all of an article's rows.", "COL")] = None
    encoding: Encoding = None
    seed: Seed = 0

    def check(self) -> None:
        super().check()
        check_whole("n", self.n, 1)
        check_seed(self.seed)
