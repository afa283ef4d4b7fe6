"""The kinds of study that a config can hold, and running one."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...adapters.configs import read_config, read_toml_table
from ...adapters.datasets.register import locate
from ...adapters.models.caller import caller_for
from ...adapters.rag.prism import chosen_lists, read_prism
from ...core.errors import InputError, check_choice
from ...core.storage import PathLike
from ...core.store import cache_file, open_store
from ..papers.readers.collect import collect
from ..papers.readers.config import Collect
from ..papers.readers.result import ReaderStudy
from ..papers.recommenders.config import Recommend
from ..papers.recommenders.replicate import replicate
from ..papers.recommenders.result import Replication
from ..result import Result
from ..stability.lists import list_stability
from ..stability.result import ListStabilityResult
from ..validate.result import Validation
from ..validate.sweep import Sweep, SweepTasks
from ..worlds import KINDS
from .settings import RunSettings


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


SCHEMA_VERSION = 1

Study = Sweep | Collect | Lists | Recommend
#: Each kind of study, by the name of its table in a config.
STUDIES: dict[str, type[Study]] = {"sweep": Sweep, "collect": Collect, "lists": Lists, "recommend": Recommend}
#: The options that only some kinds of study read, and the tables of those kinds.
_ONLY_FOR = {
    "data": ("collect", "recommend", "lists"),
    "base_url": ("collect", "recommend"),
    "model": ("collect", "recommend"),
    "key_env": ("collect", "recommend"),
    "max_spend": ("collect", "recommend"),
    "scheduler": ("sweep",),
    "cache": ("sweep", "collect", "recommend"),
}

CallsModels = TypeVar("CallsModels", Collect, Recommend)


@dataclass(frozen=True, repr=False, kw_only=True)
class SweepSize(Result):
    """What a dry run of a sweep finds: its cells and trials, and how many of the trials are still `to_run`."""

    schema_version: int = SCHEMA_VERSION
    dry_run: bool = True
    cells: int
    trials: int
    to_run: int

    @property
    def summary(self) -> str:
        return f"{self.cells:,} cells and {self.trials:,} trials, of which {self.to_run:,} are to run."


class SweepResult(Validation):
    """A validation that a `[sweep]` config describes."""


RunResult = SweepResult | SweepSize | ReaderStudy | Replication | ListStabilityResult


def load_study(name: PathLike) -> Study:
    """Return the study in a TOML file, or in the shipped config of that name."""
    table, _ = read_toml_table(name)
    if table in KINDS:
        raise InputError(f"{name} is a world, not a study. Use it with: snrfloor simulate {table} --preset {name}")
    return read_config(name, STUDIES)


def run_study(config: str, settings: RunSettings, announce: Callable[[str], None]) -> RunResult:
    """Run the study in `config`, going on from what its cache holds. A sweep tells `announce` its size first."""
    study = load_study(config)
    _check_options_apply(study, settings)
    if settings.seed is not None:
        study = replace(study, seed=settings.seed)
    out = settings.out_folder(config)
    match study:
        case Sweep():
            return _run_sweep(study, settings, out, announce)
        case Collect():
            study = _with_model_options(study, settings)
            with caller_for(out, settings.cache, study.max_spend, settings.dry_run) as caller:
                return collect(study, settings.data_folder, caller)
        case Recommend():
            study = _with_model_options(study, settings)
            with caller_for(out, settings.cache, study.max_spend, settings.dry_run) as caller:
                return replicate(study, settings.data_folder, caller)
        case Lists():
            if settings.dry_run:
                raise InputError(
                    "A [lists] study calls no model, so there is nothing to estimate. Leave out --dry-run."
                )
            return run_lists(study, settings.data_folder)


def _check_options_apply(study: Study, settings: RunSettings) -> None:
    table = next(table for table, kind in STUDIES.items() if kind is type(study))
    for option, tables in _ONLY_FOR.items():
        if table not in tables and getattr(settings, option) is not None:
            raise InputError(f"--{option.replace('_', '-')} does not apply to a [{table}] study. Leave it out.")


def _with_model_options(study: CallsModels, settings: RunSettings) -> CallsModels:
    if settings.max_spend is not None:
        study = replace(study, max_spend=settings.max_spend)
    return study.pointed_at(settings.base_url, settings.model or [], settings.key_env)


def _run_sweep(
    study: Sweep, settings: RunSettings, out: Path, announce: Callable[[str], None]
) -> SweepResult | SweepSize:
    work = SweepTasks(study)
    with open_store(cache_file(out, settings.cache, dry_run=settings.dry_run)) as store:
        counts = work.size(store)
        size = SweepSize(cells=counts["cells"], trials=counts["trials"], to_run=counts["to_run"])
        announce(size.summary)
        if settings.dry_run:
            return size
        found = work.run(store, settings.scheduler)
    return SweepResult(**{each.name: getattr(found, each.name) for each in fields(found) if each.init})
