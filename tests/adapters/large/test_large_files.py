"""Streamed Parquet gives the answers and the refusals of Parquet that is held. A low limit makes small files stream."""

import gc
import io
import tempfile
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import snrfloor
from snrfloor import SystemWorld
from snrfloor.adapters.large import samples
from snrfloor.adapters.scores.layout import Layout, Needs
from snrfloor.analyses.checks.stage import check_scores
from snrfloor.core.cautions import Caution
from snrfloor.studies.pipeline import load_table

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


@pytest.fixture(params=["all sampled", "some sampled"])
def sampled(request, monkeypatch):
    """Whether the sample is smaller than the input."""
    if request.param == "some sampled":
        monkeypatch.setattr(samples, "SAMPLE_ROWS", 800)
    return request.param == "some sampled"


@pytest.fixture
def same_result(cli, streaming, sampled):
    def check(*arguments):
        held = cli(*arguments, "--json").json
        streamed = streaming(*arguments, "--json").json
        (note,) = [
            each for each in streamed["warnings"] if each.startswith(f"The {held['n']:,} examples were streamed.")
        ]
        assert ("saw a random" in note) == sampled
        streamed["warnings"].remove(note)
        if sampled:
            held, streamed = map(without_the_oracle, (held, streamed))
        assert streamed == but_for_rounding(held)
        return streamed

    return check


def without_the_oracle(result):
    """Return a result without the curve that comes from the sample, and with its warnings in no order."""
    result = result | {"warnings": sorted(result["warnings"])}
    return result | {"routing": result["routing"] | {"references": None}} if "routing" in result else result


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
FAILED = long(ROWS).assign(status=lambda rows: np.where(rows.index % 97 == 0, "timeout", "ok"))
FAILED = FAILED.assign(reward=FAILED["reward"].where(FAILED["status"] == "ok"))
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
    "scores that are right or wrong at first": (
        [PLAIN.where(pd.Series(ROWS.index > 1000), (PLAIN > 0) * 1.0, axis=0).astype(float)],
        WIDE,
    ),
    "scores far from zero": (
        [ROWS.assign(small=ROWS["small"] + 1e6, large=ROWS["large"] + 1e6)],
        (*WIDE, "--group", "who"),
    ),
    "columns that name themselves": (
        [long(ROWS).rename(columns={"model": "system", "reward": "score", "who": "group"})],
        WIDE,
    ),
    "another system": ([pd.concat([long(ROWS), long(ROWS)[:200].assign(model="tiny").drop_duplicates("id")])], LONG),
    "calls that failed": ([FAILED], LONG),
    "long, with rows to drop": ([pd.concat([long(ROWS)[9:], long(ROWS)[-5:]])], (*LONG, "--drop")),
    "repeated ids to drop": ([pd.concat([ROWS, ROWS[:40], ROWS[50:53].assign(small=0.5)])], (*WIDE, "--drop")),
    "a long gap to drop": ([PLAIN.assign(large=PLAIN["large"].where(ROWS.index > 300))], (*WIDE, "--drop")),
    "ids of another type in each file": (
        [
            ROWS[["id", "small"]],
            ROWS[["id", "large"]].astype({"id": float}).sample(frac=1, random_state=0)[:700],
            ROWS[["id", "large"]].astype({"id": str}).sample(frac=1, random_state=0)[700:],
        ],
        WIDE,
    ),
    "an id that names the group": ([ROWS.assign(id=ROWS["who"])], (*WIDE, "--group", "id")),
    "grades": ([PLAIN.gt(0).replace({True: "good", False: "bad"})], (*WIDE, "--grades", "good=1,bad=0")),
    "dollars as text": ([ROWS.assign(price=ROWS["price"].map("${:.3f}".format))], (*WIDE, "--cost-col", "price")),
    "prices": ([PLAIN], (*WIDE, "--price", "small=0.01", "--price", "large=0.03", "--worth", "2")),
    "rounding to decimals": (
        [PLAIN.assign(large=PLAIN["large"].where(ROWS.index % 2 == 0, PLAIN["small"].round(3)))],
        WIDE,
    ),
    "rounding": ([PLAIN.assign(large=PLAIN["large"].where(ROWS.index % 2 == 0, PLAIN["small"].astype("f4")))], WIDE),
}

LEFT_OUT = {"calls that failed": 31, "long, with rows to drop": 9, "repeated ids to drop": 3, "a long gap to drop": 301}


@pytest.mark.parametrize("case", AUDITS)
def test_a_streamed_audit_is_the_held_one(same_result, case):
    frames, options = AUDITS[case]
    assert same_result("audit", *saved(*frames), *options)["n"] >= N - LEFT_OUT.get(case, 2)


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
    "an empty id": (with_cells(ROWS, "id", {5: None, 1400: None}), WIDE),
    "an empty system": (with_cells(long(ROWS), "model", {5: None, 2400: ""}), LONG),
    "a group that differs between systems": (with_cells(long(ROWS), "who", {2900: -1}), (*LONG, "--group", "who")),
    "no difference": (PLAIN.assign(large=PLAIN["small"].astype("f4")), WIDE),
    "scores that are not named": (PLAIN, ()),
    "an example with one system": (long(ROWS)[1:], LONG),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_streamed_audit_refuses_what_the_held_one_does(cli, streaming, sampled, case):
    rows, options = REFUSED[case]
    held = cli("audit", *saved(rows), *options)
    assert held.code == 2
    if sampled:  # no part knows this count
        held = replace(held, err=held.err.replace("1 of 1,500 examples lack some system. ", ""))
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


@pytest.fixture
def held_and_sampled(cli, monkeypatch):
    """Runs a command held, and then streamed with a sample of 3,000 and no way to hold the input."""

    def run(*arguments, may_hold=False):
        held = cli(*arguments, "--json").json
        with monkeypatch.context() as patch:
            patch.setattr(samples, "SAMPLE_ROWS", 3000)
            patch.setenv("SNRFLOOR_MAX_HELD_ROWS", "14000")
            if not may_hold:
                patch.setenv("SNRFLOOR_MAX_ROWS", "14000")
            return held, cli(*arguments, "--json").json

    return run


def test_checks_on_a_sample_say_so_and_still_find_a_lone_failure_code(held_and_sampled):
    rows = wide(15_000)[["id", "small", "large"]]
    for frame, codes in ((rows, []), (with_cells(rows, "large", {5: -999.0}), ["skew", "scale"])):
        _, found = held_and_sampled("audit", *saved(frame), *WIDE)
        assert [caution["code"] for caution in found["cautions"]] == codes
        assert found["verdict"]["in_doubt"] == bool(codes)
        assert found["mean_effect"]["estimate"] == pytest.approx((frame["large"] - frame["small"]).mean())
        assert any("saw a random" in warning for warning in found["warnings"])
        assert all("in a sample" in caution["message"] for caution in found["cautions"][-1:])


def test_a_new_check_sees_the_sample_and_says_so(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 800)
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1400")
    layout = Layout(base="small", costly="large")
    table = load_table(saved(PLAIN), layout, Needs(command="", pair=True, all_at_once=None), 0.05)
    found = check_scores(table, [lambda seen: [Caution("scale", f"It saw {len(seen)}.")]])
    assert found[0].message == f"It saw {len(table)}. This was seen in a sample."
    assert len(table) < table.n == N


def copies(n, examples, seed=0):
    """Return rows that are copies of so many examples, in a random order, with each one's number as `example`."""
    rng = np.random.default_rng(seed)
    rows = wide(examples, seed)[["hard", "small", "large"]].assign(example=range(examples))
    rows = rows.assign(large=rows["large"] - (rows["large"] - rows["small"]).mean() + 0.03)
    return rows.iloc[rng.permutation(np.arange(n) % examples)].reset_index(drop=True)


def sentences(numbers):
    words = [f"w{at}" for at in range(5000)]
    return [" ".join(np.random.default_rng(number).choice(words, 12)) for number in numbers]


def repeated(case):
    """Return 15,000 examples with repeats that the options do not name, and those options."""
    few, pairs, rare = (copies(15_000, examples).drop(columns="hard") for examples in (300, 7500, 14_500))
    if case == "a few ids, many times each":
        return few.rename(columns={"example": "prompt_id"}), WIDE
    if case == "too few copies for a sample of rows to take seriously":
        return rare.rename(columns={"example": "prompt_id"}), WIDE
    if case == "ids with gaps":
        return pairs.assign(prompt_id=pairs.pop("example").map("q{}".format).where(pairs.index % 7 > 0, "NA")), WIDE
    if case == "a column of any name":
        return pairs.rename(columns={"example": "batch"}), WIDE
    if case == "prompts in another letter case":
        prompts = pd.Series(sentences(pairs.pop("example")))
        return pairs.assign(prompt=prompts.where(pairs.index % 2 == 0, prompts.str.upper())), WIDE
    if case == "ids that chain groups together":
        pairs = pairs.rename(columns={"example": "prompt_id"})
        return pairs.assign(who=np.arange(15_000) * 4 // 5), (*WIDE, "--group", "who")
    assert case == "a long table"
    rows = pairs.assign(id=range(15_000)).rename(columns={"example": "prompt_id"})
    return rows.melt(["id", "prompt_id"], var_name="model", value_name="reward"), LONG


@pytest.mark.parametrize(
    "case",
    [
        "a few ids, many times each",
        "too few copies for a sample of rows to take seriously",
        "ids with gaps",
        "a column of any name",
        "prompts in another letter case",
        "ids that chain groups together",
        "a long table",
    ],
)
def test_repeats_that_a_sample_shows_are_grouped_in_all_rows_as_when_held(held_and_sampled, case):
    rows, options = repeated(case)
    held, streamed = held_and_sampled("audit", *saved(rows), *options, "--cost", "0.01")
    assert [caution["code"] for caution in held["cautions"]] == ["repeats"]
    assert held["groups"] < 15_000
    for part in ("verdict", "groups", "mean_effect", "systems", "options", "cautions"):
        assert streamed[part] == but_for_rounding(held[part])


def test_an_evaluation_groups_copies_of_its_features_as_when_held(held_and_sampled):
    def with_features(rows):
        return rows.assign(other=np.sin(1000 * rows["hard"]))

    fitted = snrfloor.audit(
        with_features(wide(600, seed=1)),
        base="small",
        costly="large",
        features=["hard", "other"],
        policies="ridge",
        cost=0.2,
        id="",
    )
    rows = with_features(copies(15_000, 7500)).drop(columns="example")
    fitted.router.save("router.json")
    held, streamed = held_and_sampled("evaluate", "router.json", *saved(rows))
    assert held["groups"] == 7500
    for part in ("verdict", "groups", "gain", "checks"):
        assert streamed[part] == but_for_rounding(held[part])


def test_near_copies_are_held_if_the_limits_allow_and_otherwise_get_no_verdict(held_and_sampled):
    rows = copies(15_000, 3000).drop(columns="hard")
    rows["prompt"] = [f"{text} v{at}" for at, text in enumerate(sentences(rows.pop("example")))]
    held, if_allowed = held_and_sampled("audit", *saved(rows), *WIDE, may_hold=True)
    assert held["groups"] < 15_000
    assert if_allowed == held
    _, streamed = held_and_sampled("audit", *saved(rows), *WIDE)
    assert streamed["verdict"]["summary"].startswith("No verdict")
    assert (streamed["verdict"]["action"], streamed["verdict"]["in_doubt"]) == ("collect", True)


def test_the_seed_fixes_the_sample_and_the_size_of_a_part_does_not(cli, monkeypatch):
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 800)

    def oracle(held_rows, seed):
        monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", held_rows)
        return cli("audit", *saved(PLAIN), *WIDE, "--seed", seed, "--json").json["routing"]["references"]

    assert oracle("1400", "0") == oracle("900", "0") != oracle("1400", "1")


def typed(kind):
    """Return a long table with columns of one kind of Arrow type."""
    rows = long(ROWS.assign(id=ROWS["id"].map("q{}".format), who=ROWS["who"].map("u{}".format)))
    columns = {name: pa.array(cells.tolist()) for name, cells in rows.items()}
    texts = ("id", "who", "model")
    if kind in ("string", "large_string", "string_view"):
        return columns | {name: columns[name].cast(getattr(pa, kind)()) for name in texts}
    if kind == "dictionary":
        return columns | {name: columns[name].dictionary_encode() for name in texts}
    if kind in ("decimal128", "decimal256"):
        return columns | {
            "reward": pa.array([Decimal(f"{each:.9f}") for each in rows["reward"]], getattr(pa, kind)(20, 9))
        }
    if kind == "boolean":
        return columns | {"reward": pa.array(rows["reward"].to_numpy() > 0)}
    if kind == "float16":
        return columns | {"reward": pa.array(rows["reward"].to_numpy(np.float16))}
    assert kind == "unnamed columns of other types"
    who = rows["who"].str[1:].astype(int).to_numpy()
    return columns | {
        "at": pa.array(who, pa.timestamp("ns", "Asia/Tokyo")),
        "day": pa.array(who.astype(np.int32), pa.date32()),
        "nothing": pa.nulls(len(rows)),
        "numbers": pa.array([[1, 2]] * len(rows)),
        "content": pa.array([b"\xff"] * len(rows)),
    }


@pytest.mark.parametrize(
    "kind",
    [
        *("string", "large_string", "string_view", "dictionary", "decimal128", "decimal256", "boolean", "float16"),
        "unnamed columns of other types",
    ],
)
def test_every_type_of_column_streams_as_it_is_held(same_result, kind):
    pq.write_table(pa.table(typed(kind)), "rows.parquet", row_group_size=400)
    same_result("audit", "rows.parquet", *LONG, "--group", "who")


def test_a_struct_and_names_that_mean_something_in_sql_or_in_a_pattern_are_only_names(same_result):
    odd = 'large"; DROP TABLE table_0; --'
    scores = pa.StructArray.from_arrays([pa.array(ROWS["small"]), pa.array(ROWS["large"])], ["small", odd])
    pq.write_table(pa.table({"run": scores, "arrival": ROWS["who"]}), "x=1 'rows[0]*.parquet")
    PLAIN.to_parquet("x=1 'rows0.parquet")
    options = ("--base", "run.small", "--costly", f"run.{odd}", "--group", "arrival")
    assert same_result("audit", "x=1 'rows[0]*.parquet", *options)["n"] == N


def test_temporary_tables_are_removed_after_a_result_and_after_a_refusal(streaming, monkeypatch, tmp_path):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(samples, "SAMPLE_ROWS", 800)
    assert streaming("audit", *saved(long(ROWS)), *LONG).code == 0
    assert streaming("audit", *saved(long(ROWS)[1:]), *LONG).code == 2
    gc.collect()
    assert not list(folder.iterdir())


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
def test_a_late_bad_cell_is_refused_as_when_held_and_no_decision_is_written(cli, streaming, sampled, routers, command):
    rows = with_cells(ROWS, "hard", {1300: np.inf, 1499: np.inf})
    arguments = (command[0], routers["ridge"], *saved(rows), *command[1:])
    streamed = streaming(*arguments)
    assert (streamed.code, streamed.out) == (2, "")
    assert streamed == cli(*arguments)
    assert not Path("calls.csv").exists()


def test_a_cell_that_only_the_router_refuses_is_refused_as_when_held(cli, streaming, sampled, routers):
    rows = with_cells(ROWS.drop(columns="who").astype({"hard": str}), "hard", {300: "very", 1400: "very"})
    held = cli("evaluate", routers["gate"], *saved(rows))
    assert held.code == 2
    assert streaming("evaluate", routers["gate"], *saved(rows)) == held


def test_decisions_as_json_are_held_or_refused(cli, streaming, routers, monkeypatch):
    command = ("route", routers["ridge"], *saved(ROWS), "--json")
    assert "--json lists every decision" in streaming(*command).err
    held = cli(*command)
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1000")
    assert cli(*command) == held


def test_ids_that_repeat_between_files_are_refused_if_named_and_otherwise_grouped(cli, streaming, sampled):
    command = ("audit", *saved(PLAIN[:750].assign(id=range(750)), PLAIN[750:].assign(id=range(750))), *WIDE)
    assert cli(*command, "--id", "id").code == 2
    assert streaming(*command, "--id", "id") == cli(*command, "--id", "id")
    held, streamed = (run(*command, "--json").json for run in (cli, streaming))
    assert streamed["groups"] == held["groups"] == 750
    assert streamed["mean_effect"] == but_for_rounding(held["mean_effect"])


def test_mispaired_ids_put_the_verdict_in_doubt(cli, streaming, sampled):
    rows = ROWS.assign(question=sentences(range(N)))
    files = saved(rows[["id", "question", "small"]], rows[["question", "large"]].assign(id=range(N)))
    held, streamed = (run("audit", *files, *WIDE, "--json").json for run in (cli, streaming))
    assert [each["code"] for each in streamed["cautions"]] == [each["code"] for each in held["cautions"]] == ["pairing"]
    assert streamed["verdict"] == held["verdict"]


@pytest.mark.parametrize("kind", ["ridge", "mix"])
def test_an_id_that_one_file_lacks_is_passed_over_as_when_held(cli, streaming, routers, kind):
    command = ("route", routers[kind], *saved(ROWS[:700], ROWS[700:].drop(columns="id")))
    assert streaming(*command).out == cli(*command).out != ""


def test_a_router_of_text_categories_and_files_is_judged_as_when_held(cli, streaming, sampled):
    def rows(n, seed):
        found = wide(n, seed).drop(columns=["who", "price"])
        words = np.where(found["hard"] > 0, " prove", " greet")
        return found.assign(
            prompt=pd.Series(sentences(range(n))) + words, topic=np.where(found.pop("hard") > 0, "a", "b")
        )

    options = {"base": "small", "costly": "large", "cost": 0.2, "policies": "ridge", "n_resamples": 99}
    snrfloor.audit(rows(600, 1), **options, text="prompt", features="topic").router.save("router.json")
    new = rows(N, 0)
    command = ("evaluate", "router.json", *saved(new[:500], new[500:1000], new[1000:]), "--group", "file", "--json")
    held, streamed = cli(*command).json, streaming(*command).json
    for result in (held, streamed):  # the figures in a caution about drift are those of the sample
        result |= {"cautions": [caution["code"] for caution in result["cautions"]], "warnings": None}
    assert streamed == but_for_rounding(held)


@pytest.mark.parametrize("flags", [(), ("--logged",)])
def test_a_large_log_is_never_read_without_its_propensities(cli, streaming, monkeypatch, flags):
    world = snrfloor.SystemWorld(n=3000, systems=2, logging=2)
    snrfloor.simulate(world)[0].to_frame().to_parquet("log.parquet")
    words = ("audit", "log.parquet", "--base", "s0", "--costly", "s1", "--json")
    named = cli(*words, "--logged", "--propensity", "propensity").json
    assert "--logged, --label and --partial fit a model to all rows" in streaming(*words, *flags).err
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", "1400")
    assert cli(*words, *flags).json["mean_effect"] == named["mean_effect"]
