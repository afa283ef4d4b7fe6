"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from .errors import InputError


def optional(module: str, extra: str) -> Any:
    """Import `module`, or say which extra of the package brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. In the project's folder, run: pip install '.[{extra}]'"
        ) from error
