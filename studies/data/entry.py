"""Listing, fetching, checking and loading public datasets."""

from pathlib import Path
from typing import Any

from ...adapters.datasets.downloads import fetch
from ...adapters.datasets.reading import Reading
from ...adapters.datasets.register import CHECKED, DATASETS, WINDOW_READERS, locate
from ...adapters.recsys.cohort import Cohort
from ...core.errors import InputError, check_choice
from ...core.storage import PathLike
from .result import DatasetCheck, DatasetList, DatasetListing, Fetched, LoadedDataset
from .settings import FetchSettings


def list_datasets() -> DatasetList:
    """Return each public dataset, with its terms and where it is published."""
    listed = [
        DatasetListing(name=name, about=dataset.about, terms=dataset.terms, home=dataset.home, files=dataset.files)
        for name, dataset in DATASETS.items()
    ]
    return DatasetList(datasets=tuple(listed))


def fetch_dataset(name: str, settings: FetchSettings) -> Fetched:
    """Download the files of a dataset that are not there yet, and say which those were."""
    folder = settings.out / name
    downloaded = fetch(name, folder, mirror=settings.mirror, force=settings.force)
    return Fetched(
        downloaded={str(path): is_new for path, is_new in downloaded.items()}, folder=folder, terms=DATASETS[name].terms
    )


def check_dataset(name: str, path: Path) -> DatasetCheck:
    """Read a dataset from a file or a folder, and count what qualifies."""
    check_choice("dataset", name, CHECKED)
    return _counted(name, CHECKED[name].read(locate(name, path)))


def load_dataset(name: str, path: PathLike = "data", *, size: int | None = None, seed: int = 0) -> LoadedDataset:
    """Read a public dataset from its file or folder, as a record whose `to_frame` is a plain table.

    `snrfloor data list` shows the names. Questions come with a row for each passage, preference lists with one for each
    document, and recommenders' logs with one for each window. `size` is the most windows to take, by default as many
    as the first paper did, and `seed` draws their slates. What does not qualify is counted in `dropped`.

    >>> import json, pathlib
    >>> passages = [{"title": "", "text": f"Passage {at}.", "has_answer": at == 0} for at in range(8)]
    >>> _ = pathlib.Path("nq.json").write_text(json.dumps([{"question": "Who?", "answers": ["Al"], "ctxs": passages}]))
    >>> dataset = load_dataset("ctxs", "nq.json")
    >>> dataset.eligible, len(dataset.to_frame())
    (1, 8)
    """
    check_choice("dataset", name, CHECKED)
    place = locate(name, Path(path))
    if name in WINDOW_READERS:
        reading: Reading[Any] = WINDOW_READERS[name](place, Cohort(size=size), seed)
    elif size is None:
        reading = CHECKED[name].read(place)
    else:
        raise InputError(f"size is for recommenders' logs, and {name} is read whole. Leave it out.")
    if not reading.items:
        why = " ".join(reading.notes.warnings) or f"The rest were left out: {reading.reasons}."
        raise InputError(f"None of the {reading.rows:,} records in {place} can be used. {why}")
    return LoadedDataset(**vars(_counted(name, reading)), items=reading.items)


def _counted(name: str, reading: Reading[Any]) -> DatasetCheck:
    return DatasetCheck(
        dataset=name,
        rows=reading.rows,
        eligible=reading.eligible,
        dropped=reading.dropped,
        warnings=tuple(reading.notes.warnings),
        cautions=tuple(reading.notes.cautions),
        inputs=tuple(reading.notes.sources),
        rule=CHECKED[name].rule,
    )
