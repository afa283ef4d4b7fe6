"""Every sh, python and toml example in the docs runs."""

import re
import shlex
from pathlib import Path

import pytest

import snrfloor

PAGES = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))
EXAMPLES = [
    pytest.param(kind, code, id=f"{page.stem}-{kind}")
    for page in PAGES
    for kind, code in re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize(("kind", "code"), EXAMPLES)
def test_example_runs(cli, kind, code):
    if kind == "sh":
        for line in code.splitlines():
            run = cli(*shlex.split(line)[1:])
            assert run.code == 0, run.err
    elif kind == "toml" and "[sweep]" in code:
        Path("study.toml").write_text(code)
        assert cli("run", "study.toml", "--json").json["cells"]
    elif kind == "toml":
        Path("world.toml").write_text(code)
        assert len(snrfloor.simulate("world.toml")[0].to_frame())
    else:
        exec(code, {})
        assert any(Path().iterdir())
