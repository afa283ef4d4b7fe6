"""The one stage of checks that a score table goes through before any analysis."""

from collections.abc import Callable, Iterable

from ...core.cautions import Caution
from ...core.scores import ScoreTable
from .features import id_features, ragged_features
from .leaks import leaks
from .repeats import repeats
from .scales import scales
from .thin_data import thin_data
from .vectors import with_vectors_as_numbers

CHECKS: tuple[Callable[[ScoreTable], Iterable[Caution]], ...] = (
    thin_data,
    repeats,
    leaks,
    id_features,
    scales,
    ragged_features,
)


def check_scores(table: ScoreTable) -> tuple[Caution, ...]:
    """Return every caution that the table gives cause for."""
    table, about_vectors = with_vectors_as_numbers(table)
    return (*about_vectors, *(caution for check in CHECKS for caution in check(table)))
