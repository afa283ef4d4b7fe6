import ast
import doctest
import subprocess
import sys
from pathlib import Path

import pytest

import snrfloor

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "core": set(),
    "sim": {"core"},
    "adapters": {"core"},
    "serving": {"core", "analyses"},
    "analyses": {"core", "serving"},
    "studies": {"core", "sim", "adapters", "analyses", "serving"},
    "report": {"core", "analyses", "studies"},
}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_go_one_way(folder):
    imported = set()
    for path in (ROOT / folder).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == depth:
                imported |= {node.module.split(".")[0]} if node.module else {each.name for each in node.names}
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert "snrfloor" not in ast.unparse(node), f"{path} should use a relative import"
    assert imported == MAY_IMPORT[folder]


def test_help_does_not_load_jax():
    code = "import sys\nfrom snrfloor.cli.main import main\ntry: main(['audit', '--help'])\nexcept SystemExit: pass\n"
    shown = python(code + "print('jax' in sys.modules)")
    assert "--costly" in shown
    assert shown.split()[-1] == "False"


def test_importing_changes_no_jax_setting():
    code = "import jax\nbefore = dict(jax.config.values)\nfrom snrfloor import *\n"
    assert python(code + "print(all(jax.config.values[k] == v for k, v in before.items()))").strip() == "True"


@pytest.mark.parametrize("name", snrfloor.__all__)
def test_public_names_are_documented_and_their_examples_run(name):
    public = getattr(snrfloor, name)
    assert public.__doc__
    assert f"`{name}" in (ROOT / "docs" / "python.md").read_text()
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder(recurse=False).find(public):
        assert runner.run(example).failed == 0
