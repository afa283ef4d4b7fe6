"""The kinds of study that a config can hold, and running one."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ...adapters.configs import config_of, one_table, read_toml_table
from ...adapters.datasets.register import locate
from ...adapters.models.caller import caller_for
from ...adapters.own.parts import HOW_TO, load_parts
from ...adapters.own.results import MissingRows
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
from ..rehearse.entry import rehearse
from ..rehearse.result import Rehearsal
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

#: A TOML file, the name of a shipped config, or a dict of what such a file holds.
Config = PathLike | Mapping[str, Any]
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
    "reuse": ("collect", "recommend"),
    "rehearse": ("collect", "recommend"),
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


RunResult = SweepResult | SweepSize | ReaderStudy | Replication | Rehearsal | ListStabilityResult


def name_of(config: Config) -> str:
    """Return what a run's folder and its messages call the config."""
    return "study" if isinstance(config, Mapping) else os.fspath(config)


def load_study(config: Config, own: Any = None) -> Study:
    """Return the study in a TOML file, a shipped config or a dict of the same form.

    The user's `own` parts, by role, take the place of those in the config's own table.
    """
    name = name_of(config)
    if isinstance(config, Mapping):
        table, settings = one_table({key: each for key, each in config.items() if key != "schema_version"}, name)
    else:
        table, settings = read_toml_table(name)
    if table in KINDS:
        raise InputError(f"{name} is a world, not a study. Use it with: snrfloor simulate {table} --preset {name}")
    roles = getattr(STUDIES.get(table), "roles", None)
    if roles is None:
        if own:
            raise InputError(f"--own does not apply to a [{table}] study. Leave it out.")
        return config_of(name, table, settings, STUDIES)
    parts = load_parts(_by_role(settings.get("own")) | _by_role(own), roles)
    study: Any = config_of(name, table, settings | {"own": [part.to_dict() for part in parts]}, STUDIES)
    return replace(study, own=parts)  # type: ignore[no-any-return]


def _by_role(own: Any) -> dict[str, Any]:
    """Return the parts in a dict by role, or in a list of ROLE=WHAT as the command line has them."""
    if own is None or isinstance(own, Mapping):
        return dict(own or {})
    by_role: dict[str, list[str]] = {}
    for typed in own if isinstance(own, list | tuple) else [own]:
        if not isinstance(typed, str) or "=" not in typed:
            raise InputError(
                f'Say which part it is, as in --own reader=mine.py:read or own={{"reader": read}}. {HOW_TO}'
            )
        role, _, given = typed.partition("=")
        by_role.setdefault(role, []).append(given)
    return by_role


def run_study(config: Config, settings: RunSettings, announce: Callable[[str], None]) -> RunResult:
    """Run the study in `config`, going on from what its cache holds. A sweep tells `announce` its size first."""
    study = load_study(config, settings.own)
    _check_options_apply(study, settings)
    if settings.seed is not None:
        study = replace(study, seed=settings.seed)
    out = settings.out_folder(name_of(config))
    try:
        return _run(study, settings, out, announce)
    except MissingRows as missing:
        raise missing.listed_in(out) from None


def _run(study: Study, settings: RunSettings, out: Path, announce: Callable[[str], None]) -> RunResult:
    match study:
        case Sweep():
            return _run_sweep(study, settings, out, announce)
        case Collect() if settings.rehearse:
            return rehearse(_with_model_options(study, settings), settings)
        case Recommend() if settings.rehearse:
            return rehearse(_with_model_options(study, settings), settings)
        case Collect():
            study = _with_model_options(study, settings)
            with caller_for(out, settings.cache, study.max_spend, settings.dry_run) as caller:
                return collect(study, settings.data_folder, caller, reuse=settings.reuse)
        case Recommend():
            study = _with_model_options(study, settings)
            with caller_for(out, settings.cache, study.max_spend, settings.dry_run) as caller:
                return replicate(study, settings.data_folder, caller, reuse=settings.reuse)
        case Lists():
            if settings.dry_run:
                raise InputError(
                    "A [lists] study calls no model, so there is nothing to estimate. Leave out --dry-run."
                )
            return run_lists(study, settings.data_folder)


def _check_options_apply(study: Study, settings: RunSettings) -> None:
    table = next(table for table, kind in STUDIES.items() if kind is type(study))
    for option, tables in _ONLY_FOR.items():
        if table not in tables and getattr(settings, option) != getattr(RunSettings(), option):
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
