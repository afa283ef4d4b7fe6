"""Writing a served plan's log, from any number of threads and processes. No fault here ever fails a request."""

import json
import logging
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.records import plain
from ..core.served import FORMAT, SCHEMA_VERSION
from ..core.storage import PathLike

_APPENDING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_SECONDS_BETWEEN_WARNINGS = 60
_LOGGER = logging.getLogger("snrfloor")
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=str)
_warned_at: dict[str, float] = {}


def warn(problem: str, error: BaseException) -> None:
    """Tell the app's own log of a fault that was passed over, at most once a minute for each `problem`."""
    now = time.monotonic()
    if now >= _warned_at.get(problem, now):
        _warned_at[problem] = now + _SECONDS_BETWEEN_WARNINGS
        _LOGGER.warning("%s (%s: %s)", problem, type(error).__name__, error)


class CallLog:
    """Appends each line with one write, which the system does not interleave with another process's.

    The file is opened anew for each, so it may be rotated at any time. One that holds texts is for its owner alone.
    """

    def __init__(self, path: PathLike, *, has_texts: bool) -> None:
        self.path = Path(path).absolute()
        self._mode = 0o600 if has_texts else 0o666
        self._full_on = ""
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.is_dir() or not self.path.parent.is_dir():
            raise InputError(f"Cannot write the log {path}. Name a file, in a folder that can be written to.")

    def write(self, call: Mapping[str, Any]) -> None:
        """Add a call's line, without its keys that are None."""
        try:
            known = {key: value for key, value in call.items() if value is not None}
            line = {"format": FORMAT, "schema_version": SCHEMA_VERSION, **known}
            try:
                text = _ENCODER.encode(line)
            except ValueError:  # a feature or a signal is not finite
                text = _ENCODER.encode(plain(line))
            self._append(self.path, f"{text}\n".encode())
        except Exception as error:
            warn(f"A call is missing from the log {self.path}", error)

    def is_full(self, day: str) -> bool:
        """Return whether this process has found that day's cap to be reached."""
        return self._full_on == day

    def take_place(self, day: str, cap: int) -> bool:
        """Return whether one more request may be shadowed that day.

        Each adds a byte to a hidden file beside the log, so all processes share the cap, and a restart keeps it.
        """
        prefix = f".{self.path.name}.shadowed-"
        try:
            place = self._append(self.path.with_name(prefix + day), b".")
            if place == 1:
                self._remove_earlier(prefix, day)
        except OSError as error:
            warn(f"No request is shadowed, since the count beside {self.path} cannot be kept", error)
            return False
        if place > cap:
            self._full_on = day
        return place <= cap

    def _remove_earlier(self, prefix: str, day: str) -> None:
        with suppress(OSError):
            for other in self.path.parent.iterdir():
                if other.name.startswith(prefix) and other.name < prefix + day:
                    other.unlink(missing_ok=True)

    def _append(self, path: Path, content: bytes) -> int:
        """Return where in the file the content ends."""
        file = os.open(path, _APPENDING, self._mode)
        try:
            if os.write(file, content) < len(content):
                raise OSError("only a part of the line was written")
            return os.lseek(file, 0, os.SEEK_CUR)
        finally:
            os.close(file)
