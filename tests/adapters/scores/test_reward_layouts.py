"""Rewards as people's tools leave them: wide, long, in two runs, as answers, and from lm-eval and trec_eval."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError
from snrfloor.adapters.answers.published import references
from snrfloor.adapters.readers.layout import ReaderColumns
from snrfloor.adapters.readers.load import load_readers
from snrfloor.adapters.scores.layout import FeatureLayout
from snrfloor.adapters.tables import files as files_module
from snrfloor.studies.pipeline import load_pair
from tests.table_forms import lines

WIDE = pd.DataFrame({"id": [f"{at:03}" for at in range(12)], "small": [0, 0, 1] * 4, "large": [1, 1, 1, 0] * 3})
DELTA = dict(zip(WIDE["id"], WIDE["large"] - WIDE["small"], strict=True))
LONG = WIDE.melt("id", var_name="model", value_name="correct")


def load(data, columns):
    return load_pair(data, FeatureLayout(**columns), "snrfloor audit")


def cautions(loaded):
    assert {caution.message for caution in loaded.notes.cautions} <= set(loaded.notes.warnings)
    return [(caution.code, *caution.columns) for caution in loaded.notes.cautions]


def effects(data, **roles):
    table = load(data, roles)
    return dict(zip(table.ids, table.effects[:, 0], strict=True))


@pytest.fixture
def runs(cli):
    """Each system's own file, in different orders and forms, under its own name and a shared one."""
    WIDE[["id", "small"]].assign(correct=WIDE["small"]).to_csv("a.csv", index=False)
    WIDE[["id", "large"]].assign(correct=WIDE["large"])[::-1].to_json("b.jsonl", orient="records", lines=True)
    LONG.to_csv("long.csv", index=False)
    WIDE.to_csv("wide.csv", index=False)


@pytest.mark.parametrize(
    "options",
    [
        "wide.csv --base small --costly large",
        "long.csv --system model --score correct --base small --costly large",
        "a.csv b.jsonl --score correct",
        "a.csv b.jsonl --base correct --costly correct --id id",
        "b.jsonl a.csv --score correct --base a --costly b.jsonl",
        "b.jsonl a.csv --base small --costly large",
    ],
)
def test_every_layout_gives_the_same_audit_and_pilot(cli, runs, options):
    mean = cli("audit", *options.split(), "--json").json["mean_effect"]
    assert (mean["estimate"], mean["helped"], mean["harmed"]) == (pytest.approx(5 / 12), 6, 1)
    files, _, rest = options.partition(" --")
    pilot = [part for file in files.split() for part in ("--pilot", file)]
    wanted = snrfloor.plan_mean(pilot=WIDE, base="small", costly="large").n
    assert cli("plan", "mean", *pilot, *f"--{rest}".split(), "--json").json["n"] == wanted


@pytest.mark.parametrize("files", ["wide.csv", "long.csv", "a.csv b.jsonl"])
def test_unnamed_columns_are_listed_with_a_command_that_works(cli, runs, files):
    refused = cli("audit", *files.split())
    assert (refused.code, "Columns of numbers" in refused.err) == (2, True)
    command = shlex.split(refused.err.splitlines()[-1])[1:]
    assert cli(*command, "--json").json["mean_effect"]["estimate"] == pytest.approx(5 / 12)


@pytest.mark.parametrize(
    ("row", "message", "dropped", "left"),
    [
        ("012,", "a.csv, line 14, column 'small': the cell is missing", {"an empty reward": 1}, 12),
        ("012,inf", "a.csv, line 14, column 'small': 'inf' is infinite", {"an infinite reward": 1}, 12),
        ("012,1", "a.csv, line 14, column 'id': '012' is not in the costly run", {"no partner": 1}, 12),
        ("000,0", "a.csv, line 14, column 'id': '000' repeats", {"a repeated id": 1}, 12),
        ("000,1", "a.csv, line 14, column 'id': '000' repeats", {"a repeated id": 2, "no partner": 1}, 11),
    ],
)
def test_a_faulty_row_is_refused_with_its_place_or_dropped_and_counted(cli, runs, row, message, dropped, left):
    Path("a.csv").write_text(WIDE[["id", "small"]].to_csv(index=False) + row)
    command = ("audit", "a.csv", "b.jsonl", "--base", "small", "--costly", "large")
    assert message in cli(*command).err
    result = cli(*command, "--drop", "--json").json
    assert (result["dropped"], result["n"]) == (dropped, left)


def test_repeated_samples_count_as_one_example():
    roles = {"system": "model", "score": "correct", "base": "small", "costly": "large", "id": "id"}
    again = LONG.query("model == 'large'").assign(correct=0, sample=2)
    samples = pd.concat([LONG.assign(sample=0), LONG.assign(sample=1), again])
    wanted = dict(zip(WIDE["id"], 2 / 3 * WIDE["large"] - WIDE["small"], strict=True))
    assert effects(samples, **roles, repeat="sample") == pytest.approx(wanted)
    with pytest.raises(InputError, match="--repeat"):
        effects(samples, **roles)
    wide = pd.concat([WIDE.assign(sample=at) for at in range(5)])
    once, five = (
        snrfloor.audit(data, base="small", costly="large", **more)
        for data, more in ((WIDE, {}), (wide, {"repeat": "sample"}))
    )
    assert (five.n, five.mean_effect.ci) == (12, once.mean_effect.ci)
    with pytest.raises(InputError, match="differs from the example's first sample"):
        effects(wide.assign(x=range(60)), base="small", costly="large", repeat="sample", features=("x",))


def test_features_come_from_the_base_run_and_each_system_has_its_own_cost():
    long = LONG.assign(sure=np.arange(24) / 2, price=np.arange(24))[::-1]
    roles = {"system": "model", "score": "correct", "base": "small", "costly": "large", "id": "id"}
    loaded = load(long, roles | {"features": ("sure",), "cost_col": "price"})
    assert loaded.costs.tolist() == [[2 * sure, 2 * sure + 12] for sure in loaded.features["sure"]]
    assert cautions(loaded) == [("pairing", "sure")]


def test_a_feature_that_only_the_costly_run_has_may_be_a_leak(runs):
    WIDE[["id", "large"]].assign(sure=range(12)).to_csv("costly.csv", index=False)
    loaded = load(["a.csv", "costly.csv"], {"base": "small", "costly": "large", "features": "sure"})
    assert cautions(loaded) == [("leak", "sure")]


def test_dropped_rows_are_a_caution_and_what_was_done_is_only_a_warning(runs):
    WIDE[["id"]].assign(correct=WIDE["large"])[1:].to_csv("costly.csv", index=False)
    loaded = load(["a.csv", "costly.csv"], {"score": "correct", "drop": True})
    assert (cautions(loaded), len(loaded.notes.warnings)) == ([("dropped",)], 2)


@pytest.mark.parametrize(("answer", "expected"), [("It is -1.5", [("scoring", "large")]), ("-1.5", [])])
def test_answers_that_the_metric_would_spoil_are_a_caution(answer, expected):
    loaded = load(WIDE.assign(gold="-1.5", large=answer), {"base": "small", "costly": "large", "reference": "gold"})
    assert cautions(loaded) == expected


def test_a_long_dataframe_with_no_system_named_gets_advice():
    with pytest.raises(InputError, match="--system model --score correct --base small --costly large"):
        load(LONG, {"score": "correct"})


def test_advice_comes_from_the_table_that_was_read(tmp_path, monkeypatch):
    WIDE.assign(note="Привет").to_csv(tmp_path / "wide.csv", index=False, encoding="cp1251")
    opened = []
    file_bytes = files_module.file_bytes
    monkeypatch.setattr(files_module, "file_bytes", lambda path: opened.append(path) or file_bytes(path))
    with pytest.raises(InputError, match="--encoding cp1251 --base small --costly large"):
        load(tmp_path / "wide.csv", {"encoding": "cp1251"})
    assert len(opened) == 1


def test_rows_are_never_paired_or_counted_on_a_false_id(cli):
    for name, order in (("small", 1), ("large", -1)):
        WIDE[::order].set_axis(range(12)).rename(columns={"id": "qid", name: "score"}).to_json(f"{name}.json")
    assert "--id" in cli("audit", "small.json", "large.json").err
    assert effects(["small.json", "large.json"], id="qid") == DELTA
    with pytest.raises(InputError, match="repeats an earlier id"):
        effects(pd.concat([WIDE] * 3), base="small", costly="large")
    answers = LONG.assign(gold=list("abcdefghijkl" + "lkjihgfedcba"))
    with pytest.raises(InputError, match="differs from the base run's"):
        effects(answers, system="model", score="correct", base="small", costly="large", reference="gold")


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (WIDE.rename(columns={"id": "Unnamed: 0", "small": "a", "large": "b"}), "--base a --costly b"),
        (WIDE[["large", "small"]].set_axis(["em_rag", "em_no_rag"], axis=1), "--base em_no_rag --costly em_rag"),
        (
            LONG.assign(model=LONG["model"] == "large").set_axis(["idx", "rag", "y"], axis=1)[::-1],
            "--system rag --score y --base false --costly true",
        ),
    ],
)
def test_the_suggested_command_takes_no_index_for_a_reward(cli, frame, options):
    frame.to_csv("rows.csv", index=False)
    assert cli("audit", "rows.csv").err.strip().endswith(options)


@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_an_unlabelled_totals_row_is_pointed_out(summary):
    rewards = WIDE[["small", "large"]]
    assert not load(rewards, {"base": "small", "costly": "large"}).notes.warnings
    loaded = load(pd.concat([rewards, rewards.agg([summary])]), {"base": "small", "costly": "large"})
    assert cautions(loaded) == [("totals", "small", "large")]


def test_ids_that_a_spreadsheet_has_changed_are_named(tmp_path):
    with pytest.raises(InputError, match="lost digits"):
        effects(WIDE.assign(id="1.23457E+18"), base="small", costly="large", group="id")
    stripped = LONG.assign(id=[*WIDE["id"], *range(12)])
    with pytest.raises(InputError, match="leading zeros"):
        effects(stripped, system="model", score="correct", base="small", costly="large")


@pytest.mark.parametrize(
    "cell",
    [
        '["U.S.", "it\'s"]',
        "['U.S.', \"it's\"]",
        "['U.S.'\n \"it's\"]",
        "U.S.|it's",
        "('U.S.', \"it's\", None)",
        "[np.str_('U.S.'), np.str_(\"it's\")]",
        "{'text': ['U.S.', \"it's\"], 'answer_start': [1, 9]}",
        r"['U.S.', 'it\'s']",
    ],
)
def test_references_are_read_in_every_usual_form(cell):
    assert references(cell) == ["U.S.", "it's"]


def test_answers_are_scored_as_text_and_never_run(tmp_path):
    trap = f"[open({str(tmp_path / 'ran')!r}, 'w')]"
    rows = [
        ("none", "None", "['None']"),
        ("", "the US", "['USA', 'U.S.']"),
        ("red fox", "N/A", "red"),
        ("a", "b", trap),
    ]
    pd.DataFrame(rows * 3, columns=["a", "b", "gold"]).to_csv(tmp_path / "answers.csv")
    roles = {"base": "a", "costly": "b", "reference": "gold"}
    exact, f1 = (load(tmp_path / "answers.csv", roles | {"metric": metric}) for metric in (None, "f1"))
    assert exact.scores.T.tolist() == [[1, 0, 0, 0] * 3, [1, 1, 0, 0] * 3]
    assert f1.scores[2, 0] == pytest.approx(2 / 3)
    assert cautions(exact) == [("missing", "a"), ("scoring", "a")]
    assert "3 answers" in exact.notes.warnings[0]
    assert not (tmp_path / "ran").exists()


def lm_eval(folder, model, column, filters=("strict",), tasks=("sums",), salt=""):
    stamp = f"2031-01-0{len(column)}T10-00-00.{len(model)}"
    (folder / f"results_{stamp}.json").write_text(json.dumps({"model_name": model}))
    for task in tasks:
        rows = [
            {
                "doc_id": at,
                "doc": {"question": f"{task} {at}"},
                "filtered_resps": [],
                "filter": name,
                "metrics": ["acc"],
            }
            | {"doc_hash": f"{task}{at}{salt}", "acc": score if name == "strict" else 1}
            for name in filters
            for at, score in enumerate(WIDE[column])
        ]
        (folder / f"samples_{task}_{stamp}.jsonl").write_text(lines(rows))
    return sorted(folder.iterdir())


def test_lm_eval_runs_pair_on_task_document_and_filter(tmp_path):
    for model, column in (("org/m", "small"), ("org/m-large", "large")):
        files = lm_eval(tmp_path, model, column, ("loose", "strict"), ("sums", "maps_2"))
    wanted = {f"{task}/{at}": delta for task in ("sums", "maps_2") for at, delta in enumerate(DELTA.values())}
    assert effects(files, score="acc,strict", base="m", costly="org/m-large", text=("doc.question",)) == wanted
    with pytest.raises(InputError, match="'acc,loose', 'acc,strict'"):
        effects(files, base="m", costly="m-large")


@pytest.mark.parametrize(
    ("change", "message"), [({"salt": "x"}, "different documents"), ({"filters": ("loose",)}, "different filters")]
)
def test_lm_eval_runs_that_do_not_match_are_refused(tmp_path, change, message):
    lm_eval(tmp_path, "m", "small")
    with pytest.raises(InputError, match=message):
        effects(lm_eval(tmp_path, "m2", "large", **change))


def test_trec_eval_output_is_read_without_its_summary(tmp_path):
    for name in ("small", "large"):
        rows = [
            f"{measure:22}\t{topic}\t{value}"
            for topic, score in zip(WIDE["id"], WIDE[name], strict=True)
            for measure, value in (("num_ret", 9), ("map", score), ("relstring", "'01'"))
        ]
        (tmp_path / name).write_text("\n".join([*rows, "runid   \tall\tmine", "map   \tall\t0.5"]))
    assert effects([tmp_path / "small", tmp_path / "large"], score="map") == DELTA


def test_each_reader_may_have_a_file_of_its_own(cli):
    for at, name in enumerate(("one", "two")):
        Path(name).mkdir()
        Path(name, "scores.jsonl").write_text(lines([{"query": "q", "document": "d", "utility": at}]))
    tensor = load_readers(["two/scores.jsonl", "one/scores.jsonl"], ReaderColumns())
    assert (tensor.readers, tensor.utility.ravel().tolist()) == (("one", "two"), [0, 1])
    Path("s.csv").write_text("model,question,passage,em\na,b,c,1\n")
    assert "--reader model --query question --condition passage --score em" in cli("stability", "s.csv").err


@pytest.mark.parametrize(
    ("column", "role", "code"),
    [
        (np.arange(120) + 7, "features", "drift"),
        (np.array(["lost", "tied", "won"])[np.tile(list(DELTA.values()), 10) + 1], "features", "leak"),
        ([f"{'Aa'[at // 60]} question {at % 60}" for at in range(120)], "text", "repeats"),
    ],
)
def test_a_suspect_column_is_warned_of(column, role, code):
    frame = pd.concat([WIDE[["small", "large"]]] * 10).assign(x=column)
    result = snrfloor.audit(frame, base="small", costly="large", policies=[], **{role: "x"})
    assert (code, ("x",)) in [(each.code, each.columns) for each in result.cautions]


def test_rewards_on_two_scales_are_warned_of():
    assert "one scale" in str(
        snrfloor.audit(WIDE.assign(large=WIDE["large"] * 100), base="small", costly="large").notes.warnings
    )


def test_retrieval_helps_on_84_adarague_rows_and_harms_on_28(cli, real_data):
    command = shlex.split(cli("audit", real_data / "adarague/hotpotqa_test.csv").err.splitlines()[-1])[1:]
    assert command[2:] == ["--base", "no_retrieve", "--costly", "rag_one_retrieve", "--reference", "reference"]
    result = cli(*command, "--json").json
    assert (result["n"], result["mean_effect"]["helped"], result["mean_effect"]["harmed"]) == (500, 84, 28)


@pytest.mark.parametrize(
    ("pattern", "options", "size"),
    [
        ("lm-eval/gsm8k/*", [], 3),
        ("lm-eval/mmlu_pro_plus/samples*", ["--base", "gemma-3-12b-it-base", "--costly", "gemma3_12b_u2"], 9),
        ("trec-eval/out.*", ["--score", "map"], 3),
    ],
)
def test_tiny_real_samples_load_and_are_called_too_small(cli, real_data, pattern, options, size):
    assert f"a sample of {size} is too small" in cli("audit", *sorted(real_data.glob(pattern)), *options).err


def test_a_real_long_table_loads_directly(cli, real_data):
    path = real_data / "nq-readers/qa_baselines_gpt-4.1_per_example.csv"
    means = pd.read_csv(path).groupby("condition")["em_first_line"].mean()
    command = shlex.split(cli("audit", path).err.splitlines()[-1])[1:]
    assert cli(*command, "--json").json["mean_effect"]["estimate"] == pytest.approx(means["oracle"] - means.min())
