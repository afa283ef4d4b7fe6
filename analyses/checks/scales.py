"""Scores that cannot be averaged together: failure codes, and systems or rows on different scales."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.cautions import Caution
from ...core.errors import listing
from ...core.scores import ScoreTable
from .columns import some_rows
from .failure_codes import failure_codes

_MOST_ROWS = 50_000
#: The tops of the usual scales, other than percentages.
_TOPS = (1, 5, 10)
#: Failure codes are minor if they can move a mean by less than this many standard errors.
_MINOR_SHIFT = 0.5


def scales(table: ScoreTable, remedy: str = "empty those cells and pass --drop") -> Iterator[Caution]:
    """Yield a caution for failure codes among the scores, and one for a mix of scales. The codes get this `remedy`."""
    coded = failure_codes(table)
    if coded.any():
        yield _about_codes(table, coded, remedy)
    if table.relative:
        return
    rows = some_rows(len(table), _MOST_ROWS)
    real = {name: table.scores[rows, at][~coded[rows, at]] for at, name in enumerate(table.systems)}
    yield from mixed_scales(real)


def mixed_scales(scores: dict[str, Floats]) -> Iterator[Caution]:
    """Yield a caution if these systems' scores, or one system's rows, are on different scales."""
    scores = {name: own for name, own in scores.items() if len(own) and own.max() > 0}
    message = _between_systems(scores) or _between_rows(scores)
    if message is not None:
        yield Caution("scale", message)


def _about_codes(table: ScoreTable, coded: Bools, remedy: str) -> Caution:
    failed = coded.any(axis=1)
    codes = table.scores[coded]
    systems = [name for name, own in zip(table.systems, coded.T, strict=True) if own.any()]
    if table.relative:
        seen = f"{failed.sum():,} of {len(table):,} effects are near {codes[0]:.0f} in size, far from all the others"
    else:
        values = " or ".join(f"{code:g}" for code in np.unique(codes)[:3])
        seen = (
            f"In {failed.sum():,} of {len(table):,} rows, {listing(systems, 4)} scored {values}, which does not fit "
            "the other scores"
        )
    return Caution(
        "scale",
        f"{seen}. If that marks a failed call, give it the score that a failure deserves, or {remedy}.",
        minor=_cannot_matter(table, coded),
    )


def _cannot_matter(table: ScoreTable, coded: Bools) -> bool:
    """Return whether no real score in place of the codes could move a system's mean by much beside its error."""
    sound = ~coded.any(axis=1)
    if sound.sum() < len(table) / 2:
        return False
    real = table.scores[~coded]
    codes = table.scores[coded]
    largest_change = max(real.max() - codes.min(), codes.max() - real.min())
    shift = largest_change * coded.sum(axis=0).max() / len(table)
    error = table.effects[sound].std(axis=0).min() / np.sqrt(len(table))
    return bool(shift < _MINOR_SHIFT * error)


def _between_systems(scores: dict[str, Floats]) -> str | None:
    """Return a message if one system keeps to a usual scale, which another's scores go well beyond."""
    unsigned = {name: own for name, own in scores.items() if own.min() >= 0}
    for top in _TOPS:
        within = [name for name, own in unsigned.items() if _is_on_scale(own, top)]
        beyond = [name for name, own in unsigned.items() if _goes_beyond(own, top)]
        if within and beyond:
            return (
                f"The scores of {listing(within, 4)} go no higher than {top}, but those of {listing(beyond, 4)} reach "
                f"{max(scores[name].max() for name in beyond):.3g}. Put all systems on one scale."
            )
    return None


def _is_on_scale(scores: Floats, top: int) -> bool:
    """Return whether the scores stop at `top`. Above fractions they must crowd it, as a weak system's would not."""
    if scores.max() > top:
        return False
    return top == 1 or bool(np.mean(scores > 0.9 * top) >= 0.05)


def _goes_beyond(scores: Floats, top: int) -> bool:
    if top == 1 and 10 < scores.max() <= 100:
        return True
    return bool(scores.max() >= 1.8 * top and np.mean(scores > top) >= 0.25)


def _between_rows(scores: dict[str, Floats]) -> str | None:
    """Return a message if a system has many fractions, next to nothing just above 1, and then larger scores."""
    for name, own in scores.items():
        fractions = np.sum((own > 0.2) & (own < 1))
        just_above = np.sum((own > 1) & (own < 1.8))
        larger = np.mean(own >= 2)
        if own.min() >= 0 and own.max() <= 100 and fractions > 10 * (just_above + 1) and larger >= 0.02:
            return (
                f"Some scores of {name!r} are fractions of 1, and others reach {own.max():.3g}, with few in between. "
                "Put all rows on one scale."
            )
    return None
