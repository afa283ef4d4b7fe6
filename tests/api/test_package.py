import ast
import doctest
import graphlib
import inspect
import subprocess
import sys

import pytest

import snrfloor
from tests import ROOT

MAY_IMPORT = {
    "core": set(),
    "serving": {"core"},
    "sim": {"core"},
    "adapters": {"core", "serving"},
    "analyses": {"core", "serving"},
    "studies": {"core", "serving", "sim", "adapters", "analyses"},
    "report": {"core", "analyses", "sim", "studies"},
    "cli": {"core", "studies", "report"},
}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def imported_modules(path):
    """The project's files that this one imports anywhere: at the top, in a function, or only for types."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in node.names:
                places = [target / f"{name.name}.py", target.with_suffix(".py"), target / "__init__.py"]
                yield next(place for place in places if place.is_file())
        elif isinstance(node, ast.Import | ast.ImportFrom):
            assert "snrfloor" not in ast.unparse(node), f"{path} should use a relative import"


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_go_one_way(folder):
    imported = {module for path in (ROOT / folder).rglob("*.py") for module in imported_modules(path)}
    assert {module.relative_to(ROOT).parts[0] for module in imported} - {folder} == MAY_IMPORT[folder]


def test_no_modules_import_each_other_in_a_circle():
    imports = {path: set(imported_modules(path)) for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_help_loads_no_heavy_library():
    code = "import sys\nfrom snrfloor.cli.main import main\ntry: main(['audit', '--help'])\nexcept SystemExit: pass\n"
    shown = python(code + "print([name for name in ('jax', 'pandas', 'scipy') if name in sys.modules])")
    assert "--costly" in shown
    assert shown.splitlines()[-1] == "[]"


def test_importing_changes_no_jax_setting():
    code = "import jax\nbefore = dict(jax.config.values)\nfrom snrfloor import *\n"
    assert python(code + "print(all(jax.config.values[k] == v for k, v in before.items()))").strip() == "True"


@pytest.mark.parametrize("name", snrfloor.__all__)
def test_each_public_name_is_documented_with_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(snrfloor, name)
    assert f"`{name}" in (ROOT / "docs/reference/python.md").read_text()
    names = dict(vars(inspect.getmodule(public)))
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(public), names, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > 0
    assert failed == 0
