"""snrfloor run"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import InputError
from .options import Json, print_json, tell
from .outputs import present, present_run

if TYPE_CHECKING:
    from ..adapters.models.caller import Caller
    from ..studies.collection.config import Collect
    from ..studies.recommend.config import Recommend
    from ..studies.validation.sweep import Sweep

SCHEMA_VERSION = 1
#: The options that each kind of study reads, besides those that all do.
_OPTIONS = {
    "Sweep": ("scheduler", "cache"),
    "Collect": ("data", "base_url", "model", "key_env", "max_spend", "cache"),
    "Recommend": ("data", "base_url", "model", "key_env", "max_spend", "cache"),
    "Lists": ("data",),
}


def _sweep(study: "Sweep", out: Path, cache: Path | None, scheduler: str | None, *, dry_run: bool, json: bool) -> None:
    from ..core.store import open_store
    from ..report.validation import validation_blocks
    from ..studies.validation.sweep import Work

    with redirect_stdout(sys.stderr):  # an estimator may print
        work = Work(study)
        with open_store(cache) as store:
            size = work.size(store)
            tell(f"{size['cells']:,} cells and {size['trials']:,} trials, of which {size['to_run']:,} are to run.")
            result = None if dry_run else work.run(store, scheduler)
    if result is not None:
        blocks, title = list(validation_blocks(result)), "Sweep over simulated worlds"
        present_run(result, blocks, title, out, {"cells.csv": result.to_frame()}, json=json)
    elif json:
        print_json({"schema_version": SCHEMA_VERSION, "dry_run": True, **size})


@contextmanager
def _calling(max_spend: float | None, out: Path, cache: Path | None, *, dry_run: bool) -> "Iterator[Caller]":
    from ..adapters.models.caller import Caller
    from ..core.store import open_store

    with open_store(cache) as store:
        account = "" if cache is None or cache.resolve().parent == out.resolve() else str(out.resolve())
        yield Caller(store, account, max_spend, dry_run=dry_run)


def _collect(study: "Collect", out: Path, cache: Path | None, data: Path, *, dry_run: bool, json: bool) -> None:
    from ..report.collection import collection_blocks, collection_pages
    from ..studies.collection.collect import collect

    with _calling(study.max_spend, out, cache, dry_run=dry_run) as caller:
        result = collect(study, data, caller)
    blocks, title = list(collection_blocks(result)), "Readers' scores"
    if dry_run:
        present(result, blocks, title, None, json=json)
    else:
        present_run(result, blocks, title, out, {**result.tables, **collection_pages(result)}, json=json)


def _recommend(study: "Recommend", out: Path, cache: Path | None, data: Path, *, dry_run: bool, json: bool) -> None:
    from ..report.recommend import replication_blocks, replication_pages
    from ..studies.recommend.replicate import replicate

    with _calling(study.max_spend, out, cache, dry_run=dry_run) as caller:
        result = replicate(study, data, caller)
    blocks, title = list(replication_blocks(result)), f"Structured hypotheses on {study.dataset}"
    if result.findings is None:
        present(result, blocks, title, None, json=json)
    else:
        tables = {**result.findings.tables, "lifts.csv": result.to_frame()}
        present_run(result, blocks, title, out, {**tables, **replication_pages(result)}, json=json)


def run(
    config: Annotated[str, typer.Argument(help="A TOML file, or a name that `snrfloor config list` shows.")],
    data: Annotated[Path | None, typer.Option(help="Folder of the datasets. Default: data.")] = None,
    base_url: Annotated[str | None, typer.Option(help="Call the models at this OpenAI-compatible endpoint.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="A reader (repeatable) or generator to use.")] = None,
    key_env: Annotated[str | None, typer.Option(help="The variable that holds the key for --base-url.")] = None,
    max_spend: Annotated[float | None, typer.Option(help="Spending cap, in place of the config's.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Run a sweep on this Dask scheduler.", metavar="ADDRESS")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what is left to do and its cost, and stop.")] = False,
    cache: Annotated[Path | None, typer.Option(help="What is stored so far. Default: OUT/cache.sqlite.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seed, in place of the config's.")] = None,
    out: Annotated[Path | None, typer.Option(help="Folder of the run. Default: snrfloor-runs/NAME.")] = None,
    json: Json = False,
) -> None:
    """Run the study in a config. It saves as it goes, and the same command resumes it."""
    given = dict(locals())

    from ..report.stability import list_blocks
    from ..studies.collection.config import Collect
    from ..studies.recommend.config import Recommend
    from ..studies.run import load_study, run_lists
    from ..studies.validation.sweep import Sweep

    study: Any = load_study(config)
    kind = type(study).__name__
    for name in {name for names in _OPTIONS.values() for name in names} - set(_OPTIONS[kind]):
        if given[name] not in (None, [], ()):
            raise InputError(f"--{name.replace('_', '-')} does not apply to a [{kind.lower()}] study. Leave it out.")
    study = replace(study, **{name: given[name] for name in ("seed", "max_spend") if given[name] is not None})
    out, data = out or Path("snrfloor-runs") / Path(config).stem, data or Path("data")
    cache = cache or out / "cache.sqlite"
    stored = None if dry_run and not cache.exists() else cache
    if isinstance(study, Sweep):
        _sweep(study, out, stored, scheduler, dry_run=dry_run, json=json)
    elif isinstance(study, Collect):
        _collect(study.pointed_at(base_url, model or [], key_env), out, stored, data, dry_run=dry_run, json=json)
    elif isinstance(study, Recommend):
        _recommend(study.pointed_at(base_url, model or [], key_env), out, stored, data, dry_run=dry_run, json=json)
    elif dry_run:
        raise InputError("A [lists] study calls no model, so there is nothing to estimate. Leave out --dry-run.")
    else:
        result = run_lists(study, data)
        present_run(result, list(list_blocks(result)), "Stability of preference lists", out, {}, json=json)
