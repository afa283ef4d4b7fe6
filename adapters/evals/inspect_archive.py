"""Inspect's .eval logs: a zip archive with a member for each sample and epoch."""

import io
import json
import sys
from typing import Any

from ...core.errors import InputError
from ..tables.table import ZIP_MAGIC, Format, InputFile, check_unpacked_size
from .inspect_json import table_of_log

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # recent logs are compressed with zstd

#: An unfinished archive has only the second of these.
_HEADERS = ("header.json", "_journal/start.json")
_SAMPLE_FIELDS = ("id", "epoch", "input", "scores", "error", "metadata", "model_usage", "total_time", "attachments")


def _recognises(file: InputFile) -> bool:
    return file.content.startswith(ZIP_MAGIC) and (file.name.endswith(".eval") or b"_journal/" in file.content[:200])


def _unpacked(file: InputFile) -> dict[str, Any]:
    """Return an archive as the same log would be in JSON, without the transcripts."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.content))
        names = list(dict.fromkeys(archive.namelist()))  # a retried sample is written again, and the last one counts
        check_unpacked_size(max(each.file_size for each in archive.infolist()), file.name, "Leave out its images")
        header = json.loads(archive.read(next(name for name in _HEADERS if name in names)))
        whole_samples = (json.loads(archive.read(name)) for name in names if name.startswith("samples/"))
        return {**header, "samples": [{key: each.get(key) for key in _SAMPLE_FIELDS} for each in whole_samples]}
    except InputError:
        raise
    except Exception as error:  # the zip, zlib, zstd and JSON readers each have errors of their own
        raise InputError(
            f"{file.name} is not a whole Inspect log ({type(error).__name__}). Copy it again once its run has ended."
        ) from error


FORMAT = Format(
    recognises=_recognises,
    read=lambda file: table_of_log(_unpacked(file), file),
    is_log=lambda path: path.suffix == ".eval",
)
