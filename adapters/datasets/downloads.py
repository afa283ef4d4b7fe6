"""Fetching a dataset's files from their publisher."""

import logging
import math
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

import pooch  # type: ignore[import-untyped]
import requests

from ...core.errors import InputError, check_choice
from ...core.progress import track
from ...core.storage import staged
from .register import DATASETS

_MEGABYTE = 1 << 20
_TIMEOUT_SECONDS = 60


def fetch(name: str, folder: Path, *, mirror: str | None = None, force: bool = False) -> dict[Path, bool]:
    """Return each of the dataset's files in `folder`, with whether it was downloaded. One that is there is kept."""
    check_choice("dataset", name, DATASETS)
    dataset = DATASETS[name]
    if not dataset.files:
        raise InputError(
            f"{name} has no fixed file addresses. Read its terms at {dataset.home}, run `hf auth login` if it asks "
            f"for an account, and then: {dataset.by_hand.format(folder=folder)}"
        )
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError("--mirror is the address of a folder that holds the same files, starting with https://.")
    downloaded = {}
    for file, address in dataset.files.items():
        url = address if mirror is None else f"{mirror.rstrip('/')}/{file}"
        target = folder / file
        downloaded[target] = force or not target.exists()
        if not downloaded[target]:
            continue
        try:
            _download(url, target, dataset.checksums.get(file))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot fetch {url}: {_cause_and_remedy(error)} {dataset.home}, download {file} there, and save it "
                f"as {target}."
            ) from error
    return downloaded


def _download(url: str, target: Path, sha256: str | None) -> None:
    """Download under another name first, so that a file that is already there outlasts a failure."""
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(
        progressbar=_Progress(f"{target.name} (MB)"),
        chunk_size=_MEGABYTE,
        timeout=_TIMEOUT_SECONDS,
        headers={"Accept-Encoding": "identity"},
        hooks={"response": _refuse_web_page},
    )
    with staged(target) as partial:
        pooch.retrieve(url, known_hash=sha256, fname=partial.name, path=partial.parent, downloader=downloader)
        if partial.stat().st_size == 0:
            raise OSError("the download broke off after 0 bytes")
        partial.chmod(partial.parent.stat().st_mode & 0o666)  # pooch would leave it for its owner alone to read
        partial.replace(target)


def _refuse_web_page(response: requests.Response, **_: Any) -> None:
    """Refuse the sign-in page that some servers send as if it were the file."""
    if response.status_code == HTTPStatus.OK and response.headers.get("Content-Type", "").startswith("text/html"):
        raise OSError("the server sent a web page, not the file")


def _cause_and_remedy(error: Exception) -> str:
    """Return what went wrong, and the start of a sentence that ends in the dataset's home page."""
    cause = str(error).rstrip(".")
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        cause = "the download broke off"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        cause = str(error.response.reason)
        if error.response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return f"{cause}. It is gated: log in and accept its terms at"
    return f"{cause}. Try again, or go to"


class _Progress:
    """Shows a download as our other progress is shown, behind the methods of a tqdm bar that pooch calls."""

    def __init__(self, label: str) -> None:
        self.total = 0  # pooch sets it to the file's size, in bytes
        self._megabytes = self._count(label)

    def _count(self, label: str) -> Iterator[int]:
        yield from track(range(math.ceil(self.total / _MEGABYTE)), label)

    def update(self, size: int) -> None:
        next(self._megabytes, None)

    def close(self) -> None:
        for _ in self._megabytes:
            pass

    reset = close
