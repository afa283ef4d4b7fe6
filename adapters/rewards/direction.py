"""Whether lower scores are better. Such scores are negated on loading, so that every analysis sees gains."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.cells import matches
from ...core.errors import InputError, listing
from ...core.score_names import direction_cautions
from ..tables.files import Sheet
from .log import ReadingLog


def negated(scores: Floats) -> Floats:
    """Return the scores, of any shape, with the opposite sign. A zero stays 0.0, and is never printed as -0.0."""
    return 0.0 - np.asarray(scores, dtype=np.float64)


def stated_direction(scored: Iterable[tuple[Sheet, str]]) -> bool | None:
    """Return whether the files say that lower is better, or None if none says. Each comes with its column of scores."""
    file_saying: dict[bool, str] = {}
    for sheet, column in scored:
        stated = {} if sheet.tool is None else sheet.tool.lower_is_better
        names = list(stated)
        for at in matches(names, column):
            file_saying.setdefault(stated[names[at]], sheet.name)
    if len(file_saying) > 1:
        raise InputError(
            f"Lower scores are better in {file_saying[True]}, and higher ones in {file_saying[False]}, so they cannot "
            "be compared or added up. Pass only the files of one metric."
        )
    return next(iter(file_saying), None)


def settle_direction(names: Sequence[str], stated: bool | None, log: ReadingLog, *, asked: bool) -> bool:
    """Return whether lower is better: if the user `asked` for that, or the files `stated` it.

    The `names` of the scores decide nothing. Where no file states a direction, they may give a caution.
    """
    if stated is None:
        log.caution(*direction_cautions(names, lower_is_better=asked))
    elif stated and not asked:
        log.note("The results file says that lower is better, so a gain here is a fall in the score.")
    elif asked and not stated:
        message = (
            f"Lower scores were taken as better, but the tool that wrote {listing(dict.fromkeys(names))} logs scores "
            "of which higher is better. Unless it is wrong, the answer is reversed: leave out --lower-is-better."
        )
        log.caution(Caution("direction", message, tuple(dict.fromkeys(names))))
    return asked or bool(stated)
