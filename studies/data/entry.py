"""Listing, fetching and checking public datasets."""

from pathlib import Path

from ...adapters.datasets.downloads import fetch
from ...adapters.datasets.register import CHECKED, DATASETS, locate
from ...core.errors import check_choice
from .result import DatasetCheck, DatasetList, Fetched, Listed
from .settings import FetchSettings


def list_datasets() -> DatasetList:
    """Return each public dataset, with its terms and where it is published."""
    listed = [
        Listed(name=name, about=dataset.about, terms=dataset.terms, home=dataset.home, files=dataset.files)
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
    dataset = CHECKED[name]
    reading = dataset.read(locate(name, path))
    return DatasetCheck(
        dataset=name,
        rows=reading.rows,
        eligible=reading.eligible,
        dropped=reading.dropped,
        warnings=reading.notes,
        cautions=reading.cautions,
        inputs=reading.sources,
        rule=dataset.rule,
    )
