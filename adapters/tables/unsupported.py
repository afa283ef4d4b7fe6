"""Kinds of file that are recognised only to say why they are not read."""

from typing import NoReturn

from ...core.errors import InputError
from .content import GZIP_MAGIC
from .table import Format, InputFile

_PICKLE = "a pickle, which is never opened because it can run code"
#: What a file is, by its first bytes.
_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected spreadsheet",
    GZIP_MAGIC: "compressed twice",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\x80\x04\x95": _PICKLE,
    b"\x80\x05\x95": _PICKLE,
}


def _recognises(file: InputFile) -> bool:
    return file.content.startswith(tuple(_KINDS))


def _refuse(file: InputFile) -> NoReturn:
    kind = next(kind for magic, kind in _KINDS.items() if file.content.startswith(magic))
    raise InputError(f"{file.name} is {kind}. Save it as CSV, JSON, Parquet or .xlsx, plain or gzipped.")


FORMAT = Format(recognises=_recognises, read=_refuse)
