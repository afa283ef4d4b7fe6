"""Writing a command line from a settings record, for messages that suggest the next one to run."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .settings import Declared, Settings, declared

#: The types of the options whose flag is repeated for each value.
_REPEATED = (list[str] | None, list[Path] | None)


def command_line(command: str, files: Sequence[str], settings: Settings) -> str:
    """Return a shell command that runs `command`, such as "audit", on the `files` with these settings."""
    return shlex.join(["snrfloor", *command.split(), *files, *option_words(settings)])


def typed_files(data: object) -> list[str] | None:
    """Return the paths that `data` names, or None if it is held in memory."""
    paths = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return None
    return [f"./{name}" if name.startswith("-") and name != "-" else name for name in map(str, paths)]


def option_words(settings: Settings, leave_out: Collection[str] = ()) -> list[str]:
    """Return what is typed to give these settings, but for those named in `leave_out`."""
    words = []
    for setting in declared(type(settings)):
        if not setting.option.python_only and setting.name not in leave_out:
            words += _words(setting, getattr(settings, setting.name))
    return words


def _words(setting: Declared, value: object) -> list[str]:
    """Return what is typed to give a setting this value: nothing, if it is the default."""
    flag = setting.option.flag or "--" + setting.name.replace("_", "-")
    if value is None or value == setting.default:
        return []
    if value is True:
        return [flag]
    if value is False:
        return [flag.replace("--", "--no-", 1)]
    if isinstance(value, Mapping):
        return [word for name, each in value.items() for word in (flag, f"{name}={each}")]
    if isinstance(value, list | tuple) and setting.option.typed_as in _REPEATED:
        return [word for each in value for word in (flag, str(each))]
    if isinstance(value, list | tuple):
        return [flag, ",".join(map(str, value))] if value else []
    if isinstance(value, float):
        return [flag, str(value).removesuffix(".0")]
    return [flag, str(value)]
