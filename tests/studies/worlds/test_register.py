"""A new built-in world takes one class and one line of the register, and then reaches every command."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import snrfloor
from snrfloor.cli.simulate import command_group
from snrfloor.studies.worlds import KINDS, Registered
from snrfloor.studies.worlds.protocol import WorldOfReaders, WorldOfRewards, WorldOfSystems
from snrfloor.studies.worlds.systems import SystemTruth


@dataclass(frozen=True, kw_only=True)
class StepWorld(WorldOfRewards):
    """The call gains `step` more than `mean` where a coin shows heads, and as much less where it shows tails."""

    n: int = 200
    mean: float = 0.0
    step: float = 0.0

    def draw(self, seed, number):
        rng = np.random.default_rng([seed, number])
        coin = rng.choice([-1.0, 1.0], self.n)
        effect = self.mean + self.step * coin
        data = pd.DataFrame({"delta": effect + rng.normal(size=self.n), "coin": coin})
        return data, {"mean": self.mean, "heterogeneity": self.step, "effect": effect}


@dataclass(frozen=True, kw_only=True)
class TasteWorld(WorldOfReaders):
    """Each of five readers has a lasting taste for each of three positions."""

    queries: int = 30
    taste: float = 2.0

    def draw(self, seed, number):
        tastes = self.taste * np.random.default_rng(0).normal(size=(5, 1, 3))
        utility = tastes + np.random.default_rng([seed, number]).normal(size=(5, self.queries, 3))
        return utility, {"interchangeable": self.taste == 0}


@dataclass(frozen=True, kw_only=True)
class EasyHalfWorld(WorldOfSystems):
    """The large system is always right, and the small one on the easy half. It costs a tenth as much."""

    n: int = 200
    states_expected: bool = True

    def draw(self, seed, number):
        easy = 1.0 * (np.random.default_rng([seed, number]).random(self.n) < 0.5)
        rows = pd.DataFrame({"easy": easy, "small": easy, "large": 1.0})
        table = snrfloor.load_scores(rows, systems=["small", "large"], features="easy", price={"small": 1, "large": 10})
        expected = table.scores if self.states_expected else None
        return table, SystemTruth(table.systems, (0.5, 1.0), (1.0, 10.0), self, expected)


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "step", Registered(__name__, "StepWorld", "Write rewards with a step."))
    monkeypatch.setitem(KINDS, "taste", Registered(__name__, "TasteWorld", "Write readers with tastes."))
    monkeypatch.setitem(KINDS, "easy", Registered(__name__, "EasyHalfWorld", "Write systems with an easy half."))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "step.toml").write_text("schema_version = 1\n[step]\nmean = 0.25\nstep = 1.0")
    (tmp_path / "taste.toml").write_text("schema_version = 1\n[taste]")


def simulate_command(*words):
    return CliRunner().invoke(command_group(), words, catch_exceptions=False).output


def test_a_config_holds_it_and_is_checked(tmp_path):
    assert snrfloor.load_world("step.toml") == StepWorld(mean=0.25, step=1.0)
    (tmp_path / "misspelt.toml").write_text("schema_version = 1\n[step]\nstepp = 1.0")
    with pytest.raises(snrfloor.InputError, match="stepp"):
        snrfloor.load_world("misspelt.toml")
    with pytest.raises(snrfloor.InputError, match="snrfloor simulate step --preset"):
        snrfloor.run("step.toml")


def test_the_command_writes_what_python_simulates(tmp_path):
    assert "Write rewards with a step." in simulate_command("--help")
    shown = simulate_command("step", "--preset", "step.toml", "--set", "n=50", "--seed", "3", "--out", "step.csv")
    data, truth = snrfloor.simulate(StepWorld(n=50, mean=0.25, step=1.0), seed=3)
    written = json.loads((tmp_path / "step.truth.json").read_text())
    assert "Wrote 50 simulated rows" in shown
    pd.testing.assert_frame_equal(pd.read_csv("step.csv"), data)
    assert (written["world"], written["truth"]["effect"]) == ({"n": 50, "mean": 0.25, "step": 1}, list(truth["effect"]))

    simulate_command("taste", "--out", "taste.csv")
    assert len(pd.read_csv("taste.csv")) == 5 * 30 * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "n"], "such as n=100"),
        (["--set", "m=1"], "setting"),
        (["--set", "n=many"], "valid integer"),
        (["--preset", "mind"], "needs a StepWorld"),
    ],
)
def test_the_command_refuses_what_the_world_lacks(words, message):
    with pytest.raises(snrfloor.InputError, match=message):
        simulate_command("step", "--out", "step.csv", *words)


def test_methods_of_its_kind_are_validated_on_it():
    assert snrfloor.validate("mean", "step.toml", grid={"mean": [0, 0.5]}, trials=50).passed
    assert snrfloor.validate(lambda data, seed: data["delta"].mean() + 1, "step.toml", trials=20).passed is False
    assert snrfloor.validate("ridge", "step.toml", trials=20).cells[0].true_gain.value == pytest.approx(0.2, abs=0.02)
    with pytest.raises(snrfloor.InputError, match="needs a world of readers"):
        snrfloor.validate("split-half-signed", "step.toml")


def test_a_sweep_varies_its_settings(tmp_path):
    sweep = 'methods = ["mean"]\npreset = "step.toml"\ntrials = 20\ngrid = {mean = [0.0, 1.0]}'
    (tmp_path / "sweep.toml").write_text(f"schema_version = 1\n[sweep]\n{sweep}")
    assert [cell.truth for cell in snrfloor.run("sweep.toml", out="sweep").cells] == [0, 1]


def test_plans_take_it_as_a_preset():
    assert snrfloor.plan_mean(world="step.toml").n == pytest.approx(snrfloor.plan_mean(0.25 / 2**0.5).n, rel=0.02)
    assert snrfloor.plan_routing(world="step.toml", n=100, policy="ridge", trials=100).power > 0.9
    assert snrfloor.plan_readers("taste.toml", n=30, trials=40).power > 0.9
    with pytest.raises(snrfloor.InputError, match="another kind of world"):
        snrfloor.plan_choice("step.toml")


def test_a_world_of_systems_has_a_frontier_and_takes_a_plan(tmp_path):
    (tmp_path / "easy.toml").write_text("schema_version = 1\n[easy]")
    assert "Wrote 400 simulated rows" in simulate_command("easy", "--out", "easy.csv")
    table, truth = snrfloor.simulate(snrfloor.load_world("easy.toml"))
    assert truth.best_saving(0.99) == pytest.approx(0.45 + 0.01 * 0.9, abs=0.005)
    assert truth.value(snrfloor.choose(table, keep=0.9).router).kept >= 0.9
    assert snrfloor.plan_choice("easy.toml", n=200, trials=10, keep=0.9).effect == pytest.approx(0.54, abs=0.005)
    with pytest.raises(snrfloor.InputError, match="expected"):
        snrfloor.simulate(EasyHalfWorld(states_expected=False))[1].frontier()
