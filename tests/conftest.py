import json
from dataclasses import dataclass

import numpy as np
import pytest

from snrfloor.cli.main import main
from tests.endpoint import serving


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(each) for each in arguments])
        return Run(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def endpoint():
    with serving() as started:
        yield started
