"""Writing a command line from a settings record, for messages that suggest the next one to run."""

import shlex
from collections.abc import Sequence

from .settings import Declared, Settings, declared


def command_line(command: str, files: Sequence[str], settings: Settings) -> str:
    """Return a shell command that runs `command`, such as "audit", on the `files` with these settings."""
    words = ["snrfloor", *command.split(), *files]
    for setting in declared(type(settings)):
        if not setting.option.python_only:
            words += _words(setting, getattr(settings, setting.name))
    return shlex.join(words)


def _words(setting: Declared, value: object) -> list[str]:
    """Return what is typed to give a setting this value: nothing, if it is the default."""
    flag = setting.option.flag or "--" + setting.name.replace("_", "-")
    if value is None or value == setting.default:
        return []
    if value is True:
        return [flag]
    if value is False:
        return [flag.replace("--", "--no-", 1)]
    if isinstance(value, list | tuple):
        return [flag, ",".join(map(str, value))] if value else []
    return [flag, str(value)]
