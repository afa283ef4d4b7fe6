"""The options that say which column of a table of rewards plays which part."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.errors import InputError, check_choice
from ..core.values import matches
from .scoring import METRICS

#: The options that an audit and a pilot share.
LAYOUT = ("base", "costly", "delta", "id", "score", "system", "reference", "metric", "repeat", "drop", "group")
BOTH = "Every example needs both rewards: run both systems on the same examples."


@dataclass(frozen=True, kw_only=True)
class RewardColumns:
    """Which column plays which part. `extra` are those that gates and heuristics read."""

    base: str | None = None
    costly: str | None = None
    delta: str | None = None
    features: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    group: str | None = None
    id: str | None = None
    cost: str | None = None
    score: str | None = None
    system: str | None = None
    reference: str | None = None
    metric: str | None = None
    repeat: str | None = None
    drop: bool = False

    def __post_init__(self) -> None:
        pair = [name for name in (self.base, self.costly) if name is not None]
        if self.delta is not None and pair:
            raise InputError("Name either both rewards (--base and --costly) or their difference (--delta).")
        if self.delta is None and len(pair) == 1:
            raise InputError(f"Only one reward is named. {BOTH} Then pass --base and --costly, or --delta.")
        if self.delta is not None and (self.score or self.system or self.reference):
            raise InputError("--delta is already a difference. Leave out --score, --system and --reference.")
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
            if self.reference is None:
                raise InputError("--metric scores answers against --reference. For a column of scores, pass --score.")
        check_not_rewards(self.about, self.rewards)

    @property
    def rewards(self) -> list[str]:
        if self.score or self.system:
            return [self.score or "score"]
        return [name for name in (self.base, self.costly, self.delta) if name is not None]

    @property
    def cheap(self) -> list[str]:
        return [*self.features, *self.categorical, *self.text, *self.slices, *self.extra]

    @property
    def about(self) -> list[str]:
        """The columns that describe an example, whichever system ran on it."""
        return list(dict.fromkeys([*self.cheap, *filter(None, [self.group, self.cost])]))

    @property
    def names(self) -> list[str]:
        return [*self.rewards, *self.about, *filter(None, [self.id, self.system, self.reference, self.repeat])]


def check_not_rewards(names: Sequence[str], rewards: Sequence[str]) -> None:
    for name in names:
        if matches(rewards, name):
            raise InputError(
                f"{name!r} is a reward column, so it cannot also be a feature, slice, gate, group or cost: a "
                "router would be reading the answer. Use only what is known before the call."
            )
