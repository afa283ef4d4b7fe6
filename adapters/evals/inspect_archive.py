"""Inspect's .eval logs: a zip archive with a member for each sample and epoch."""

import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...core.errors import InputError
from ..tables.table import ZIP_MAGIC, Format, InputFile, check_unpacked_size
from .inspect_json import stop_reason, table_of_log
from .inspect_reruns import reruns
from .inspect_usage import without_content

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # recent logs are compressed with zstd

#: An unfinished archive has only the second of these.
_HEADERS = ("header.json", "_journal/start.json")
_REDUCTIONS = "reductions.json"
_SAMPLE_FIELDS = (
    *("id", "epoch", "input", "scores", "error", "invalidation", "metadata"),
    *("model_usage", "role_usage", "total_time", "attachments"),
)


def _recognises(file: InputFile) -> bool:
    return file.content.startswith(ZIP_MAGIC) and (file.name.endswith(".eval") or b"_journal/" in file.content[:200])


def _header(archive: zipfile.ZipFile, name: str) -> Any:
    check_unpacked_size(max(each.file_size for each in archive.infolist()), name, "Leave out its images")
    return json.loads(archive.read(next(each for each in _HEADERS if each in archive.namelist())))


def _without_transcript(sample: dict[str, Any]) -> dict[str, Any]:
    return {key: sample.get(key) for key in _SAMPLE_FIELDS} | {
        "events": without_content(sample.get("events")),
        "output": {"choices": [{"stop_reason": stop_reason(sample)}]},
    }


def _unpacked(file: InputFile) -> dict[str, Any]:
    """Return an archive as the same log would be in JSON, without the transcripts."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.content))
        names = list(dict.fromkeys(archive.namelist()))  # a retried sample is written again, and the last one counts
        header = _header(archive, file.name)
        if _REDUCTIONS in names:
            header["reductions"] = json.loads(archive.read(_REDUCTIONS))
        whole_samples = (json.loads(archive.read(name)) for name in names if name.startswith("samples/"))
        return {**header, "samples": list(map(_without_transcript, whole_samples))}
    except InputError:
        raise
    except Exception as error:  # the zip, zlib, zstd and JSON readers each have errors of their own
        raise InputError(
            f"{file.name} is not a whole Inspect log ({type(error).__name__}). Copy it again once its run has ended."
        ) from error


def _replaced(paths: Sequence[str]) -> dict[str, str]:
    headers = {}
    for path in paths:
        with suppress(Exception), zipfile.ZipFile(path) as archive:  # a damaged log is refused once it is read
            headers[path] = _header(archive, path)
    return reruns(headers)


FORMAT = Format(
    recognises=_recognises,
    read=lambda file: table_of_log(_unpacked(file), file),
    is_log=lambda path: path.suffix == ".eval",
    replaced=_replaced,
)
