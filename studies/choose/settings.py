"""The options of `choose`."""

from dataclasses import dataclass
from typing import Annotated

from ...adapters.scores.layout import Layout
from ...core.errors import InputError, check_number
from ...core.seeds import check_seed
from ...core.settings import Alpha, Option, Progress, Seed

DEFAULT_KEEP = 0.98
_GOALS = ("keep", "quality", "spend", "worth")


@dataclass(frozen=True, kw_only=True)
class ChooseSettings(Layout):
    """Which columns to read, and what a plan has to achieve."""

    keep: Annotated[
        float | None, Option(f"Goal: keep this share of the reference's score. Default: {DEFAULT_KEEP}.", "SHARE")
    ] = None
    of: Annotated[str | None, Option("The reference system. Default: whichever is truly best.", "NAME")] = None
    quality: Annotated[float | None, Option("Goal: reach this mean score.", "SCORE")] = None
    spend: Annotated[float | None, Option("Goal: the best score for this many dollars a request.", "USD")] = None
    worth: Annotated[float | None, Option("Goal: earn most, if one unit of score is worth so much.", "USD")] = None
    volume: Annotated[float, Option("The number of requests to give dollars for, such as a month's.", "N")] = 1_000_000
    embed: Annotated[str | None, Option("Add this model's sentence embeddings of --text.", "MODEL")] = None
    alpha: Alpha = 0.05
    seed: Seed = 0
    progress: Progress = False

    def check(self) -> None:
        super().check()
        check_seed(self.seed)
        check_number("alpha", self.alpha, 0, 0.5, strict=True)
        check_number("volume", self.volume, 1)
        given = [f"--{name}" for name in _GOALS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Give one goal, not {' and '.join(given)}.")
        if self.keep is not None and self.keep != 1:
            check_number("keep, a share such as 0.95,", self.keep, 0, 1, strict=True)
        if self.quality is not None:
            check_number("quality", self.quality)
        for name, dollars in (("spend", self.spend), ("worth", self.worth)):
            if dollars is not None:
                check_number(name, dollars, 0)

    @property
    def goal(self) -> tuple[str, float]:
        """The goal's name and its value."""
        for name in _GOALS:
            if getattr(self, name) is not None:
                return name, getattr(self, name)
        return "keep", DEFAULT_KEEP
