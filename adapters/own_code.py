"""Finding a user's function by name, with a digest of the code behind it."""

import ast
import hashlib
import importlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.errors import InputError

#: Digests as of each module's import. Its file may change afterwards, and the code that runs does not.
_digests: dict[ModuleType, str] = {}
#: The files behind those digests.
_loaded_files: set[Path] = set()


def is_reference(given: object) -> bool:
    """Return whether `given` has the form `module:name` or `file.py:name`."""
    return isinstance(given, str) and re.fullmatch(r".+:\w+", given) is not None


def load(reference: str) -> tuple[Any, str]:
    """Return the object that `module:name` or `file.py:name` names, and a digest of its code."""
    home, _, name = reference.rpartition(":")
    is_file = home.endswith(".py")
    folder, module_name = place_of(reference)
    module = _import_from(folder, module_name)
    if not hasattr(module, name):
        raise InputError(f"{getattr(module, '__file__', module_name)} defines no {name!r}. Name one of its functions.")
    file = Path(getattr(module, "__file__", None) or ".").resolve()
    if is_file and file.parent != folder:
        raise InputError(f"The name {module_name!r} is taken by {file}. Rename your file.")
    if module not in _digests:
        sources = _sources(file, folder)
        _loaded_files.update(sources)
        _digests[module] = hashlib.sha256(b"".join(sorted(sources.values()))).hexdigest()
    return getattr(module, name), _digests[module]


def place_of(reference: str) -> tuple[Path, str]:
    """Return the folder that a reference's module is looked for in first, and the module's name."""
    home, _, _ = reference.rpartition(":")
    return (Path(home).parent.resolve(), Path(home).stem) if home.endswith(".py") else (Path().resolve(), home)


def forget(references: Iterable[str]) -> None:
    """Make the next `load` of each reference run its files as they are now. Installed libraries stay imported."""
    files = set(_loaded_files)
    for folder, name in map(place_of, references):
        imported = getattr(sys.modules.get(name), "__file__", None)
        if imported is not None and Path(imported).resolve().is_relative_to(folder):
            files.update(_sources(Path(imported).resolve(), folder))
        files.update(_sources(folder.joinpath(*name.split(".")).with_suffix(".py"), folder))
    names = {file.name for file in files if "site-packages" not in file.parts}
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if name != "__main__" and file.name in names and "site-packages" not in file.parts and file.resolve() in files:
            del sys.modules[name]
            package, _, last = name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(last, None)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Let the block's imports look in `folder` first.

    They write no bytecode, which would hide an edit that is made within the second and keeps the file's size.
    """
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = wrote_none


def _import_from(folder: Path, name: str) -> ModuleType:
    """Import a module, looking in `folder` first."""
    try:
        with importing_from(folder):
            importlib.invalidate_caches()
            return importlib.import_module(name)
    except Exception as error:
        raise InputError(
            f"Cannot import {name!r}: {type(error).__name__}: {error}. Put {name}.py in this folder, and check that "
            "it runs."
        ) from error


def _sources(file: Path, root: Path) -> dict[Path, bytes]:
    """Return the content of the file and, at any depth, of those that it imports from its own folder or `root`."""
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
    return contents


def _imported_names(source: bytes) -> Iterator[str]:
    """Yield every dotted name that an import statement in the source may be a module's."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # importing it says so
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = getattr(node, "module", None) or ""
            yield package
            yield from (f"{package}.{each.name}" for each in node.names)
