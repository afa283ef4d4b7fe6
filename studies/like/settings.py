"""The options of a world like real data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ...adapters.readers.layout import ReaderColumns
from ...adapters.scores.layout import FeatureLayout
from ...core.errors import InputError
from ...core.settings import Option, Seed, Settings, declared

Like = Annotated[
    Any,
    Option(
        "Make a world like this real data, with a known truth planted in it. The flag can be repeated.",
        metavar="FILE",
        typed_as=list[Path] | None,
        recorded=False,
    ),
]


@dataclass(frozen=True, kw_only=True)
class LikeColumns(ReaderColumns, FeatureLayout):
    """The columns of real data, which may hold rewards as in `audit`, or readers' scores as in `stability`."""

    def _named_only_by(self, kind: type[Settings], other: type[Settings]) -> list[str]:
        shared = {each.name for each in declared(other)}
        own = [each.name for each in declared(kind) if each.name not in shared]
        return [name for name in own if is_given(getattr(self, name))]

    @property
    def about_rewards(self) -> list[str]:
        """The options that were given and that only rewards have."""
        return self._named_only_by(FeatureLayout, ReaderColumns)

    @property
    def about_readers(self) -> list[str]:
        """The options that were given and that only readers' scores have."""
        return self._named_only_by(ReaderColumns, FeatureLayout)

    def check(self) -> None:
        if self.about_rewards and self.about_readers:
            raise InputError(
                f"{flag(self.about_rewards[0])} is about rewards, and {flag(self.about_readers[0])} about readers' "
                "scores. Leave out one of them."
            )
        super().check()


@dataclass(frozen=True, kw_only=True)
class LikeSettings(LikeColumns):
    """The columns, and what to plant."""

    n: Annotated[int | None, Option("Rows, or for readers queries, in a data set. Default: as in the data.")] = None
    snr: Annotated[float, Option("The mean effect over its sd.")] = 0.0
    heterogeneity: Annotated[float, Option("The sd of the planted pattern over the sd of the rest.")] = 0.0
    shape: Annotated[Any, Option("linear, clusters, regimes, rotated, or a function of the features.")] = "linear"
    stability: Annotated[float, Option("For readers, from 0 (interchangeable) to 1 (lasting tastes).")] = 0.0
    seed: Seed = 0


def flag(name: str) -> str:
    """Return the flag of the option with this name."""
    return "--" + name.replace("_", "-")


def is_given(value: Any) -> bool:
    """Return whether a column option has anything but its empty default."""
    return not (value is None or value is False or (isinstance(value, tuple) and not value))


def refuse_columns(settings: Settings, layout: type[Settings], but: tuple[str, ...] = ()) -> None:
    """Refuse any option of the `layout` that was given, for a command that has no --like file."""
    for name in (each.name for each in declared(layout)):
        if name not in but and is_given(getattr(settings, name, None)):
            raise InputError(f"{flag(name)} is about a file's columns. Pass --like FILE, or leave it out.")
