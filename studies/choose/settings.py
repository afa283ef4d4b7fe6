"""The options of `choose`."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...adapters.scores.layout import Layout
from ...core.errors import InputError, check_number
from ...core.seeds import check_seed
from ...core.settings import Alpha, LaterScores, Names, Option, Progress, Seed, Settings, Since, as_text

DEFAULT_KEEP = 0.98
SEGMENT_KEEP = 0.9
_GOALS = ("keep", "quality", "spend", "worth")


@dataclass(frozen=True, kw_only=True)
class GoalSettings(Settings):
    """What a plan has to achieve."""

    keep: Annotated[
        float | None, Option(f"Goal: keep this share of the reference's score. Default: {DEFAULT_KEEP}.", "SHARE")
    ] = None
    of: Annotated[str | None, Option("The reference system. Default: whichever is truly best.", "NAME")] = None
    quality: Annotated[float | None, Option("Goal: reach this mean score.", "SCORE")] = None
    spend: Annotated[float | None, Option("Goal: the best score for this many dollars a request.", "USD")] = None
    worth: Annotated[float | None, Option("Goal: earn most, if one unit of score is worth so much.", "USD")] = None
    segments: Annotated[str | None, Option("Limit: keep a floor for every label in this column.", "COL")] = None
    segment_keep: Annotated[
        float | None, Option(f"That floor, as a share of the reference's score. Default: {SEGMENT_KEEP}.", "SHARE")
    ] = None
    p95: Annotated[
        float | None, Option("Limit: 95% of requests take at most this long, in the unit of --latency.", "LIMIT")
    ] = None
    exclude: Annotated[Names, Option("Limit: never call these systems. * stands for any text.", "PATTERN")] = ()
    volume: Annotated[float, Option("The number of requests to give dollars for, such as a month's.", "N")] = 1_000_000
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
        for name, share in (("keep", self.keep), ("segment-keep", self.segment_keep)):
            if share is not None and share != 1:
                check_number(f"{name}, a share such as 0.95,", share, 0, 1, strict=True)
        if self.segment_keep is not None and not self.segments:
            raise InputError("--segment-keep is the floor for each of --segments. Name their column too.")
        if self.quality is not None:
            check_number("quality", self.quality)
        for name, amount in (("spend", self.spend), ("worth", self.worth), ("p95", self.p95)):
            if amount is not None:
                check_number(name, amount, 0)

    @property
    def segment_floor(self) -> float:
        """The share that every segment is to keep. By default it is no more than all of them together have to."""
        return self.segment_keep or min(SEGMENT_KEEP, self.keep or 1)

    @property
    def goal(self) -> tuple[str, float]:
        """The goal's name and its value."""
        for name in _GOALS:
            if getattr(self, name) is not None:
                return name, getattr(self, name)
        return "keep", DEFAULT_KEEP


@dataclass(frozen=True, kw_only=True)
class ChooseSettings(GoalSettings, Layout):
    """Which columns to read, what a plan has to achieve, and how it is learned."""

    policies: Annotated[
        Any, Option("Regressors that compete with ridge: splines, tree, or your own.", "MODULE:NAME", typed_as=Names)
    ] = None
    scores: LaterScores = None
    since: Since = None
    embed: Annotated[str | None, Option("Add this model's sentence embeddings of --text.", "MODEL")] = None

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | {"policies": as_text(self.policies)}

    @property
    def names_length(self) -> bool:
        """Whether the replies' lengths were named for their own sake, and not to price them."""
        return bool(self.tokens_out and self.prices is None) or "tokens_out" in self.signals
