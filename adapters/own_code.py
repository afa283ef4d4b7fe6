"""Finding a user's function by name, with a digest of the code behind it."""

import ast
import hashlib
import importlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.errors import InputError

#: Digests as of each module's import. Its file may change afterwards, and the code that runs does not.
_digests: dict[ModuleType, str] = {}


def is_reference(given: object) -> bool:
    """Return whether `given` has the form `module:name` or `file.py:name`."""
    return isinstance(given, str) and re.fullmatch(r".+:\w+", given) is not None


def load(reference: str) -> tuple[Any, str]:
    """Return the object that `module:name` or `file.py:name` names, and a digest of its code."""
    home, _, name = reference.rpartition(":")
    is_file = home.endswith(".py")
    folder = Path(home).parent.resolve() if is_file else Path().resolve()
    module_name = Path(home).stem if is_file else home
    module = _import_from(folder, module_name)
    if not hasattr(module, name):
        raise InputError(f"{getattr(module, '__file__', module_name)} defines no {name!r}. Name one of its functions.")
    file = Path(getattr(module, "__file__", None) or ".").resolve()
    if is_file and file.parent != folder:
        raise InputError(f"The name {module_name!r} is taken by {file}. Rename your file.")
    if module not in _digests:
        _digests[module] = _source_digest(file, folder)
    return getattr(module, name), _digests[module]


def _import_from(folder: Path, name: str) -> ModuleType:
    """Import a module, looking in `folder` first."""
    sys.path.insert(0, str(folder))
    try:
        importlib.invalidate_caches()
        return importlib.import_module(name)
    except Exception as error:
        raise InputError(
            f"Cannot import {name!r}: {type(error).__name__}: {error}. Put {name}.py in this folder, and check that "
            "it runs."
        ) from error
    finally:
        sys.path.remove(str(folder))


def _source_digest(file: Path, root: Path) -> str:
    """Return a digest of the file and, at any depth, the files that it imports from its own folder or from `root`."""
    contents: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path in contents or not path.is_file():
            continue
        contents[path] = path.read_bytes()
        if path.suffix != ".py":
            continue
        for name in _imported_names(contents[path]):
            for folder in (path.parent, root):
                place = folder.joinpath(*name.split("."))
                waiting += [Path(f"{place}.py"), place / "__init__.py"]
    return hashlib.sha256(b"".join(sorted(contents.values()))).hexdigest()


def _imported_names(source: bytes) -> Iterator[str]:
    """Yield every dotted name that an import statement in the source may be a module's."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            yield package
            yield from (f"{package}.{each.name}" for each in node.names)
