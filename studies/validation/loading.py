"""Finding a user's function by name, with a digest of the code behind it."""

import ast
import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.errors import InputError

#: Digests as of each module's import. Its file may change afterwards, and the code that runs does not.
_imported: dict[ModuleType, str] = {}


def _source(file: Path, root: Path) -> str:
    """Covers the file and, at any depth, the files that it imports from its own folder or from `root`."""
    files, waiting = dict[Path, bytes](), [file]
    while waiting:
        if (path := waiting.pop()) in files or not path.is_file():
            continue
        files[path] = path.read_bytes()
        for node in ast.walk(ast.parse(files[path])) if path.suffix == ".py" else ():
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = getattr(node, "module", None) or ""
                for name in (package, *(f"{package}.{each.name}" for each in node.names)):
                    places = [folder.joinpath(*name.split(".")) for folder in (path.parent, root)]
                    waiting += [each for place in places for each in (Path(f"{place}.py"), place / "__init__.py")]
    return hashlib.sha256(b"".join(sorted(files.values()))).hexdigest()


def load(reference: str) -> tuple[Any, str]:
    """The object that `module:name` or `file.py:name` names, and a digest of its code."""
    home, _, name = reference.rpartition(":")
    folder, home = (Path(home).parent, Path(home).stem) if home.endswith(".py") else (Path(), home)
    sys.path.insert(0, place := str(folder.resolve()))
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(home)
    except Exception as error:
        raise InputError(
            f"Cannot import {home!r}: {type(error).__name__}: {error}. Put {home}.py in this folder, and check that "
            "it runs."
        ) from error
    finally:
        sys.path.remove(place)
    if not hasattr(module, name):
        raise InputError(f"{getattr(module, '__file__', home)} defines no {name!r}. Name one of its functions.")
    file = Path(getattr(module, "__file__", None) or ".").resolve()
    if reference.endswith(f".py:{name}") and file.parent != Path(place):
        raise InputError(f"The name {home!r} is taken by {file}. Rename your file.")
    if module not in _imported:
        _imported[module] = _source(file, Path(place))
    return getattr(module, name), _imported[module]
