"""Files too large to hold, read as they stream: plain, gzipped, or inside a zip archive."""

import codecs
import gzip
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from ...core.errors import InputError
from ...core.records import Source
from .content import wide_encoding

_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, UnicodeError, NotImplementedError)
_OR_WINDOWS = "snrfloor-windows-1252"


def _as_windows(error: Any) -> tuple[str, int]:
    """A stream cannot start again in another encoding, so each stretch that is not UTF-8 is read by itself."""
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error(_OR_WINDOWS, _as_windows)


@dataclass(frozen=True)
class Stream:
    """A file, or the `member` of an archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.path / self.member if self.member else self.path)

    @property
    def name(self) -> str:
        """In lower case, and without a final .gz."""
        return Path(str(self)).name.lower().removesuffix(".gz")

    @property
    def folder(self) -> Path:
        return Path(str(self)).parent

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """With every line ending as a line feed."""
        try:
            with ExitStack() as stack:
                file: Any = stack.enter_context(self.path.open("rb"))
                if self.member:
                    file = stack.enter_context(stack.enter_context(zipfile.ZipFile(file)).open(self.member))
                if file.peek(2).startswith(b"\x1f\x8b"):
                    file = stack.enter_context(gzip.GzipFile(fileobj=file))
                yield _decoded(file)
        except _DAMAGE as error:
            raise InputError(f"{self} is damaged, cut short or not text ({error}). Download it again.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self}: {error.strerror}. Check the path.") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number."""
        with self.text() as text:
            yield from ((at, line.rstrip("\n")) for at, line in enumerate(text, 1) if line.strip(" \t\n\x1a"))

    def source(self, rows: int) -> Source:
        with self.path.open("rb") as file:
            return Source(Path(str(self)).name, rows, hashlib.file_digest(file, "sha256").hexdigest())


def _decoded(file: IO[bytes]) -> TextIO:
    wide = wide_encoding(file.peek(2)[:2])  # type: ignore[attr-defined]
    return io.TextIOWrapper(file, encoding=wide or "utf-8-sig", errors="strict" if wide else _OR_WINDOWS)


def streams(path: Path) -> list[Stream]:
    """The file, or those in a folder and in its folders. A zip archive stands for what it holds."""
    files = sorted([*path.glob("*"), *path.glob("*/*")], key=lambda file: (len(file.parts), file))
    found = []
    for file in [each for each in files if each.is_file()] if path.is_dir() else [path]:
        if file.suffix.lower() != ".zip":
            found.append(Stream(file))
            continue
        try:
            with zipfile.ZipFile(file) as archive:
                found += [Stream(file, each.filename) for each in archive.infolist() if not each.is_dir()]
        except (zipfile.BadZipFile, OSError) as error:
            raise InputError(f"{file} is not a readable zip archive ({error}). Download it again.") from error
    return [each for each in found if not each.name.startswith(".")]


def first_of(found: list[Stream], what: str, path: Path, notes: list[str]) -> Stream:
    """The first, with a note of the others."""
    if not found:
        raise InputError(f"{path} holds no {what}. Name the file, or the folder it is in.")
    if others := [str(each) for each in found[1:]]:
        notes.append(f"Read {found[0]}, and not {', '.join(others[:5])}. Name a file or its folder to choose it.")
    return found[0]
