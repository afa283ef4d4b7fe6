"""One record gives a command its Python arguments, its flags and its checks."""

import inspect
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from snrfloor import InputError
from snrfloor.cli.options import with_options
from snrfloor.core.errors import check_number
from snrfloor.core.settings import Names, Option, Progress, Seed, Settings, takes_settings


@dataclass(frozen=True)
class Example(Settings):
    size: Annotated[int, Option("How many.")] = 3
    _: KW_ONLY
    share: Annotated[float | None, Option("A share.", flag="--part")] = None
    columns: Annotated[Names, Option("Some columns.")] = ()
    drop: Annotated[bool, Option("Whether to drop.")] = False
    seed: Seed = 0
    progress: Progress = False

    def check(self):
        check_number("size", self.size, 1)


@takes_settings(Example)
def study(data, settings):
    """Return the settings."""
    return settings


def test_python_and_the_command_line_fill_the_same_record():
    filled = []
    app = typer.Typer()
    app.command()(with_options(Example)(lambda settings: filled.append(settings)))
    typed = "--size 5 --part 0.5 --columns a,b --columns c --drop"
    assert CliRunner().invoke(app, typed.split()).exit_code == 0
    assert filled == [study(None, 5, share=0.5, columns=["a", "b", "c"], drop=True)]
    assert filled[0].recorded() == {"size": 5, "share": 0.5, "columns": ("a", "b", "c"), "drop": True}
    assert "--progress" not in CliRunner().invoke(app, ["--help"]).output


def test_the_signature_and_docstring_list_the_options():
    assert list(inspect.signature(study).parameters) == ["data", "size", "share", "columns", "drop", "seed", "progress"]
    assert "share: A share." in study.__doc__
    with pytest.raises(TypeError, match="colums"):
        study(None, colums="a")


def test_numpy_and_pandas_values_are_accepted():
    given = study(None, np.int64(4), share=np.float32(0.5), columns=pd.Index(["a", "b"]), drop=np.True_)
    assert given == Example(4, share=0.5, columns=("a", "b"), drop=True)


@pytest.mark.parametrize(("options", "message"), [({"size": 0}, "at least 1"), ({"share": "half"}, "share should be")])
def test_a_bad_value_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        study(None, **options)
