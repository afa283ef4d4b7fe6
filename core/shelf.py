"""Temporary storage on disk, for rows that do not fit in memory."""

import os
import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any


class Shelf:
    """Keeps objects in a temporary file, each under a key.

    The file has no name. So no other program can change what is unpickled from it, and the system frees it even if
    this one is killed.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._offsets: defaultdict[Hashable, list[int]] = defaultdict(list)
        weakref.finalize(self, self._file.close)

    def put(self, key: Hashable, item: object) -> None:
        """Add an item after any others that have this key."""
        self._offsets[key].append(self._file.seek(0, os.SEEK_END))
        left = memoryview(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
        try:
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:
            raise OSError(
                f"the temporary folder {tempfile.gettempdir()} cannot hold the rows that are being streamed "
                f"({error.strerror}), and TMPDIR can name another"
            ) from error

    def items(self, key: Hashable) -> Iterator[Any]:
        """Yield the items that have this key, in the order that they were put."""
        for offset in self._offsets[key]:
            self._file.seek(offset)
            yield pickle.load(self._file)
