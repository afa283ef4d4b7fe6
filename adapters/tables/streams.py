"""Files too large to hold, read as they stream: plain, gzipped, or inside a zip archive."""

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
from ...core.notes import Notes
from ...core.records import Source
from .content import GZIP_MAGIC
from .text import END_OF_FILE, detect_encoding

_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError)
#: The encoding is told from this much of a file's start.
_FIRST_BLOCK_BYTES = 1 << 23
_MOST_FILES_SHOWN = 5


@dataclass(frozen=True)
class Stream:
    """A file, or the `member` of an archive."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.path / self.member if self.member else self.path)

    @property
    def name(self) -> str:
        """The file's name in lower case, and without a final .gz."""
        return Path(str(self)).name.lower().removesuffix(".gz")

    @property
    def folder(self) -> Path:
        return Path(str(self)).parent

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """Open the file as text in which every line ends with a line feed."""
        try:
            with self._unpacked() as file:
                encoding = detect_encoding(_first_lines(file), str(self))
                file.seek(0)
                yield io.TextIOWrapper(file, encoding=encoding)
        except UnicodeError as error:
            raise InputError(
                f"{self} is cut short, has a stray byte, or changes its encoding on the way ({error}). Download it "
                "again, or save it as UTF-8."
            ) from error
        except _DAMAGE as error:
            raise InputError(f"{self} is damaged, cut short or not text ({error}). Download it again.") from error
        except OSError as error:
            raise InputError(f"Cannot read {self}: {error.strerror}. Check the path.") from error

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, after its number."""
        blank = " \t\n" + END_OF_FILE
        with self.text() as text:
            for number, line in enumerate(text, 1):
                if line.strip(blank):
                    yield number, line.rstrip("\n")

    def source(self, rows: int) -> Source:
        """Return the file's entry in a result's provenance. A member has the checksum of its archive."""
        with self.path.open("rb") as file:
            return Source(Path(str(self)).name, rows, hashlib.file_digest(file, "sha256").hexdigest())

    @contextmanager
    def _unpacked(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file: Any = stack.enter_context(self.path.open("rb"))
            if self.member:
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(self.member))
            if file.peek(len(GZIP_MAGIC)).startswith(GZIP_MAGIC):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            yield file


def _first_lines(file: IO[bytes]) -> bytes:
    """Return the file's first block, ended at a line so that no character is cut in two."""
    block = file.read(_FIRST_BLOCK_BYTES)
    if len(block) < _FIRST_BLOCK_BYTES or b"\n" not in block:
        return block
    end = block.rindex(b"\n")
    if end % 2 == 1:  # UTF-16 comes in pairs of bytes
        end += 1
    return block[:end]


def streams(path: Path) -> list[Stream]:
    """Return the file, or those in a folder and then in its folders. A zip archive stands for what it holds."""
    files = [path]
    if path.is_dir():
        files = [file for pattern in ("*", "*/*") for file in sorted(path.glob(pattern)) if file.is_file()]
    found = []
    for file in files:
        found += _members(file) if file.suffix.lower() == ".zip" else [Stream(file)]
    return [each for each in found if not each.name.startswith(".")]


def _members(path: Path) -> list[Stream]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [Stream(path, member.filename) for member in archive.infolist() if not member.is_dir()]
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path} is not a readable zip archive ({error}). Download it again.") from error


def first_of(found: list[Stream], what: str, path: Path, notes: Notes) -> Stream:
    """Return the first of the files of `what` that were found in `path`, and add a note that names any others."""
    if not found:
        raise InputError(f"{path} holds no {what}. Name the file, or the folder it is in.")
    first, *others = found
    if others:
        shown = ", ".join(map(str, others[:_MOST_FILES_SHOWN]))
        notes.remark(f"Read {first}, and not {shown}. Name a file or its folder to choose it.")
    return first
