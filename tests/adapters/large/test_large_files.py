"""Streamed Parquet gives the answers and the refusals of Parquet that is held. A low limit makes small files stream."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import SystemWorld
from snrfloor.adapters.large import samples

N = 1500
WIDE = ("--base", "small", "--costly", "large")
LONG = (*WIDE, "--system", "model", "--score", "reward")
PLANS = {"mix": {}, "router": {"features": "x*"}, "cascade": {"confidence": "confidence"}}


def wide(n=N, seed=0):
    """The large model helps where `hard` is high, and a user's rows have alike effects."""
    rng = np.random.default_rng(seed)
    user = rng.integers(n // 5, size=n)
    hard = rng.normal(size=n)
    small = rng.normal(size=n)
    large = small + 0.2 + hard + 0.2 * np.sin(user) + rng.normal(size=n)
    columns = {"id": rng.permutation(n), "who": user, "hard": hard, "small": small, "large": large}
    return pd.DataFrame(columns).assign(price=rng.random(n) / 10)


def long(rows):
    melted = rows.melt(["id", "who"], ["small", "large"], var_name="model", value_name="reward")
    return melted.sample(frac=1, random_state=0)


def with_cells(rows, column, cells):
    values = rows[column].tolist()
    for at, cell in cells.items():
        values[at] = cell
    return rows.assign(**{column: values})


def saved(*frames):
    names = [f"rows{at}.parquet" for at in range(len(frames))]
    for frame, name in zip(frames, names, strict=True):
        frame.to_parquet(name, index=False, row_group_size=400)
    return names


def but_for_rounding(content):
    if isinstance(content, dict):
        return {key: but_for_rounding(inner) for key, inner in content.items()}
    if isinstance(content, list):
        return [but_for_rounding(inner) for inner in content]
    return pytest.approx(content, rel=1e-7, abs=1e-12) if isinstance(content, float) else content


@pytest.fixture
def streaming(cli, monkeypatch):
    """Runs a command in parts of 140 rows, with a limit that rules out holding the input."""

    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1400")
            patch.setenv("SNRFLOOR_MAX_ROWS", "1400")
            return cli(*arguments)

    return run


@pytest.fixture
def same_result(cli, streaming):
    def check(*arguments):
        held = cli(*arguments, "--json").json
        streamed = streaming(*arguments, "--json").json
        streamed["warnings"].remove(f"The {held['n']:,} examples were streamed.")
        assert streamed == but_for_rounding(held)
        return streamed

    return check


@pytest.fixture(scope="module")
def routers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routers")
    options = {"base": "small", "costly": "large", "id": "id", "cost": 0.2}
    rows = wide(600, seed=1)
    found = {
        "ridge": snrfloor.audit(rows, **options, features="hard", policies="ridge", group="who", n_resamples=99),
        "gate": snrfloor.audit(rows, **options, gate="hard > 0", budget=0.3, n_resamples=99),
    }
    found |= {kind: snrfloor.choose(systems(2000), keep=0.97, **options) for kind, options in PLANS.items()}
    for kind, result in found.items():
        result.router.save(folder / f"{kind}.json")
    assert [found[kind].choice.kind for kind in PLANS] == list(PLANS)
    return {kind: folder / f"{kind}.json" for kind in found}


def systems(n, seed=0):
    world = SystemWorld(n=n, systems=3, features=2, heterogeneity=1.0, confidence=0.9, agreement=0.9, cost_spread=0.3)
    return snrfloor.simulate(world, seed)[0].to_frame()


def rows_for(kind):
    return systems(500, seed=1).sample(frac=1, random_state=0) if kind in PLANS else wide()


ROWS = wide()
PLAIN = ROWS[["small", "large"]]
RARE_WINS = pd.DataFrame({"small": np.zeros(N), "large": np.arange(N) % 200 == 7})
AUDITS = {
    "plain": ([PLAIN], WIDE),
    "groups and costs": ([ROWS], (*WIDE, "--group", "who", "--cost-col", "price")),
    "one large group": ([ROWS.assign(who=np.where(ROWS.index < 700, -1, ROWS["who"]))], (*WIDE, "--group", "who")),
    "losses in two files": ([PLAIN[:900], PLAIN[900:]], (*WIDE, "--lower-is-better", "--cost", "0.1")),
    "a difference": ([PLAIN], ("--delta", "large")),
    "long": ([long(ROWS.assign(id=ROWS["id"].map("q{}".format)))], (*LONG, "--group", "who")),
    "a file for each run": (
        [ROWS[["id", name]].rename(columns={name: "score"}).sort_values("score") for name in ("small", "large")],
        (),
    ),
    "dropped rows": ([with_cells(with_cells(PLAIN, "small", {3: None}), "large", {1400: None})], (*WIDE, "--drop")),
    "few changes": ([RARE_WINS], WIDE),
    "a row of totals": ([pd.concat([PLAIN, PLAIN.sum().to_frame().T])], WIDE),
    "rounding": ([PLAIN.assign(large=PLAIN["large"].where(ROWS.index % 2 == 0, PLAIN["small"].astype("f4")))], WIDE),
}


@pytest.mark.parametrize("case", AUDITS)
def test_a_streamed_audit_is_the_held_one(same_result, case):
    frames, options = AUDITS[case]
    assert same_result("audit", *saved(*frames), *options)["n"] >= N - 2


REFUSED = {
    "gaps in several parts": (with_cells(ROWS, "large", {300: None, 301: None, 1400: None}), WIDE),
    "text": (with_cells(ROWS.astype({"small": str}), "small", {1200: "failed"}), WIDE),
    "an infinity": (with_cells(PLAIN, "small", {1200: np.inf}), WIDE),
    "a negative cost": (with_cells(ROWS, "price", {200: -1.0, 900: -2.0}), (*WIDE, "--cost-col", "price")),
    "an id repeated far apart": (with_cells(ROWS, "id", {1499: ROWS["id"][0]}), WIDE),
    "no such column": (ROWS, ("--base", "small", "--costly", "huge")),
    "a constant effect": (PLAIN.assign(large=PLAIN["small"] + 1), WIDE),
    "one group": (ROWS.assign(who="me"), (*WIDE, "--group", "who")),
    "an empty group": (with_cells(ROWS, "who", {700: None}), (*WIDE, "--group", "who")),
    "two costs": (ROWS, (*WIDE, "--cost", "0.1", "--cost-col", "price")),
    "an example with one system": (long(ROWS)[1:], LONG),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_streamed_audit_refuses_what_the_held_one_does(cli, streaming, case):
    rows, options = REFUSED[case]
    held = cli("audit", *saved(rows), *options)
    assert held.code == 2
    assert streaming("audit", *saved(rows), *options) == held


def test_a_damaged_file_or_one_given_twice_is_refused(streaming):
    first, second = saved(PLAIN, PLAIN)
    assert "would count twice" in streaming("audit", first, second, *WIDE).err
    content = Path(first).read_bytes()
    Path(first).write_bytes(content[:9000] + bytes(9000) + content[18000:])
    run = streaming("audit", first, *WIDE)
    assert run.code == 2
    assert "not a readable Parquet file" in run.err


def test_a_run_too_short_to_reach_every_part_is_held_or_refused_as_such(cli, streaming, monkeypatch):
    base, costly = AUDITS["a file for each run"][0]
    command = ("audit", *saved(base, costly[:12]), "--drop", "--json")
    assert "Keep only the examples that every system ran on" in streaming(*command).err
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1000")
    assert cli(*command).json["n"] == 12


def test_what_cannot_stream_is_held_if_the_limits_allow_and_otherwise_refused(cli, streaming, monkeypatch):
    command = ("audit", *saved(ROWS), *WIDE, "--gate", "hard > 0", "--json")
    assert "cannot be streamed. Routing and gates" in streaming(*command).err
    held = cli(*command).json
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1000")
    assert cli(*command).json == held
    monkeypatch.setenv("SNRFLOOR_MAX_STREAMED_ROWS", "1200")
    assert "SNRFLOOR_MAX_STREAMED_ROWS" in cli("audit", *saved(ROWS), *WIDE).err


def test_checks_on_a_sample_say_so_and_still_find_a_lone_failure_code_and_copies(cli, streaming, monkeypatch):
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 3000)
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "14000")
    rows = wide(15_000)[["id", "small", "large"]]
    for frames, codes in (
        ([rows], []),
        ([with_cells(rows, "large", {5: -999.0})], ["skew", "scale"]),
        ([rows[:14_500], rows[:500]], ["repeats"]),  # too few for the sample of rows alone to take them seriously
    ):
        frame = pd.concat(frames)
        found = cli("audit", *saved(*frames), *WIDE, "--json").json
        assert [caution["code"] for caution in found["cautions"]] == codes
        assert found["verdict"]["in_doubt"] == bool(codes)
        assert found["mean_effect"]["estimate"] == pytest.approx((frame["large"] - frame["small"]).mean())
        assert any("saw a random" in warning for warning in found["warnings"])
        assert all("in a sample" in caution["message"] for caution in found["cautions"][-1:])


@pytest.mark.parametrize(
    ("kind", "rival"),
    [("ridge", "gate"), ("gate", "ridge"), ("mix", "router"), ("router", "cascade"), ("cascade", None)],
)
def test_a_streamed_evaluation_is_the_held_one(same_result, routers, kind, rival):
    rows = rows_for(kind).drop(columns="who") if kind == "gate" else rows_for(kind)
    against = () if rival is None else ("--against", routers[rival])
    assert same_result("evaluate", routers[kind], *saved(rows), *against)["checks"]


@pytest.mark.parametrize(
    ("kind", "options"), [("ridge", ("--explore", "0.2")), ("gate", ()), *((kind, ()) for kind in PLANS)]
)
def test_streamed_decisions_are_the_held_ones_in_the_same_order(cli, streaming, routers, kind, options):
    rows = rows_for(kind)
    command = ("route", routers[kind], *saved(rows[:700], rows[700:]), *options)
    held = cli(*command)
    streamed = streaming(*command)
    lines = pd.read_csv(io.StringIO(held.out))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(streamed.out)), lines)
    assert streamed.err.replace(f"Warning: The {len(lines):,} examples were streamed.\n", "") == held.err
    if kind == "gate":
        assert streaming(*command, "--out", "calls.csv").code == 0
        assert Path("calls.csv").read_text() == streamed.out
        assert cli(*command, "--out", "held.parquet").code == streaming(*command, "--out", "streamed.parquet").code == 0
        pd.testing.assert_frame_equal(pd.read_parquet("streamed.parquet"), pd.read_parquet("held.parquet"))


@pytest.mark.parametrize("command", [("route",), ("route", "--out", "calls.csv"), ("evaluate",)])
def test_a_late_bad_cell_is_refused_as_when_held_and_no_decision_is_written(cli, streaming, routers, command):
    rows = with_cells(ROWS, "hard", {1300: np.inf, 1499: np.inf})
    arguments = (command[0], routers["ridge"], *saved(rows), *command[1:])
    streamed = streaming(*arguments)
    assert (streamed.code, streamed.out) == (2, "")
    assert streamed == cli(*arguments)
    assert not Path("calls.csv").exists()
