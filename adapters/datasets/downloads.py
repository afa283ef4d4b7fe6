"""Fetching a dataset's files from their publisher."""

import http.client
import urllib.error
import urllib.request
from pathlib import Path

from ...core.errors import InputError, check_choice
from ...core.progress import track
from ...core.storage import replacing
from .register import DATASETS

_CHUNK = 1 << 20
_TIMEOUT_SECONDS = 60


def _download(url: str, target: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page, not the file")
        size = response.length
        with replacing(target) as file:
            for _ in track(range(-(-(size or 0) // _CHUNK)), f"{target.name} (MB)"):
                file.write(response.read(_CHUNK))
            while chunk := response.read(_CHUNK):
                file.write(chunk)
            if not (got := file.tell()) or got != (size or got):
                raise OSError(f"the download broke off after {got:,} bytes")


def fetch(name: str, folder: Path, *, mirror: str | None = None, force: bool = False) -> dict[Path, bool]:
    """Each of the dataset's files in `folder`, and whether it was downloaded. One that is there already is kept."""
    check_choice("dataset", name, DATASETS)
    dataset, done = DATASETS[name], {}
    if not dataset.files:
        raise InputError(
            f"{name} has no fixed file addresses. Read its terms at {dataset.home}, run `hf auth login` if it asks "
            f"for an account, and then: {dataset.by_hand.format(folder=folder)}"
        )
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError("--mirror is the address of a folder that holds the same files, starting with https://.")
    for file, address in dataset.files.items():
        url, target = address if mirror is None else f"{mirror.rstrip('/')}/{file}", folder / file
        done[target] = force or not target.exists()
        try:
            if done[target]:
                _download(url, target)
        except (OSError, ValueError, http.client.HTTPException) as error:
            gated = isinstance(error, urllib.error.HTTPError) and error.code in (401, 403)
            remedy = "It is gated: log in and accept its terms at" if gated else "Try again, or go to"
            raise InputError(
                f"Cannot fetch {url}: {getattr(error, 'reason', None) or error}. {remedy} {dataset.home}, download "
                f"{file} there, and save it as {target}."
            ) from error
    return done
