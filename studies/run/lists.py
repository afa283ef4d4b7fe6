"""The `[lists]` study: the stability of readers' preference lists, from PRISM's rows or a plain table."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...adapters.datasets.register import locate
from ...adapters.rag.prism import chosen_lists, read_prism
from ...core.errors import InputError, check_choice
from ..stability.lists import list_stability
from ..stability.result import ListStabilityResult


@dataclass(frozen=True, kw_only=True)
class Lists:
    """Preference lists: PRISM's rows, or with `dataset = "table"` the plain table that `list-stability` reads."""

    dataset: str = "prism"
    path: str | None = None
    aggregate: str = "pooled"
    n_resamples: int = 199
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("dataset", self.dataset, ("prism", "table"))


def run_lists(config: Lists, data: Path) -> ListStabilityResult:
    """Return the stability of the config's lists, whose files are under `data`."""
    path = locate("prism", data, config.path)
    analyse = partial(list_stability, aggregate=config.aggregate, n_resamples=config.n_resamples, seed=config.seed)
    if config.dataset == "table":
        return analyse(path)
    reading = read_prism(path)
    if not reading.items:
        raise InputError(
            f"None of the {reading.rows:,} rows is a preference row ({reading.reasons}). {reading.notes.warnings[0]}"
        )
    result = analyse(chosen_lists(reading.items))

    notes = reading.notes.copy()
    if reading.dropped:
        notes.caution("dropped", f"Rows left out, by reason: {reading.reasons}.")
    notes.extend(result.notes)
    settings = {"dataset": config.dataset, **result.provenance.settings}
    provenance = replace(result.provenance, settings=settings, inputs=tuple(reading.notes.sources))
    return replace(result, warnings=tuple(notes.warnings), cautions=tuple(notes.cautions), provenance=provenance)
