"""The kinds of study that a config can hold."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..adapters.configs import read_config, read_table
from ..adapters.datasets.register import locate
from ..adapters.rag.prism import chosen_lists, read_prism
from ..core.errors import InputError, check_choice
from ..core.storage import PathLike
from .collection.config import Collect
from .recommend.config import Recommend
from .stability.lists import list_stability
from .stability.result import ListStabilityResult
from .validation.sweep import Sweep
from .worlds import KINDS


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


Study = Sweep | Collect | Lists | Recommend
STUDIES: dict[str, type[Study]] = {"sweep": Sweep, "collect": Collect, "lists": Lists, "recommend": Recommend}


def load_study(name: PathLike) -> Study:
    if (table := read_table(name)[0]) in KINDS:
        raise InputError(f"{name} is a world, not a study. Use it with: snrfloor simulate {table} --preset {name}")
    return read_config(name, STUDIES)


def run_lists(config: Lists, data: Path) -> ListStabilityResult:
    path = locate("prism", data, config.path)
    study = partial(list_stability, aggregate=config.aggregate, n_resamples=config.n_resamples, seed=config.seed)
    if config.dataset == "table":
        return study(path)
    reading = read_prism(path)
    dropped = reading.reasons
    if not reading.items:
        raise InputError(f"None of the {reading.rows:,} rows is a preference row ({dropped}). {reading.notes[0]}")
    result = study(chosen_lists(reading.items))
    notes = (*reading.notes, *[f"Rows left out, by reason: {dropped}."] * bool(dropped), *result.warnings)
    settings = {"dataset": config.dataset, **result.provenance.settings}
    return replace(
        result, warnings=notes, provenance=replace(result.provenance, settings=settings, inputs=reading.sources)
    )
