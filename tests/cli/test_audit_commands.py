import base64
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor

QUICK = ("--policies", "ridge", "--n-resamples", 99)


def test_simulate_audit_route(cli):
    made = cli("simulate", "rewards", "--heterogeneity", 0.6, "--out", "a.csv")
    audit = shlex.split(made.out.split("Next: snrfloor ")[1])
    result = cli(*audit, *QUICK, "--out", "out", "--json").json
    assert (result["n"], result["verdict"]["action"]) == (1000, "route")
    assert {"estimate", "ci", "p_value", "snr", "floor", "n_min"} <= set(result["mean_effect"])
    page = Path("out/report.html").read_text()
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 4

    truth = cli("simulate", "rewards", "--heterogeneity", 0.6, "--seed", 1, "--out", "b.parquet", "--json").json
    calls = pd.read_csv(io.StringIO(cli("route", "out/router.json", "b.parquet").out))["call"]
    assert np.array_equal(calls, snrfloor.load_router("out/router.json").decide(pd.read_parquet("b.parquet")))
    assert np.mean(truth["truth"]["effect"], where=calls.to_numpy()) > 0.5
    assert cli("route", "out/router.json", "b.parquet", "--json").json["calls"] == calls.sum()

    again = cli(*audit, "--out", "out")
    assert (again.code, "--force" in again.err, Path("out/report.html").read_text()) == (2, True, page)
    assert cli(*audit, *QUICK, "--cost", 9, "--out", "out", "--force").code == 0
    assert not Path("out/router.json").exists()


def test_file_names_and_true_false_rewards(cli, rng):
    for name, chance in (("easy", 0.2), ("hard", 0.9)):
        pd.DataFrame({"small": rng.random(200) < 0.4, "large": rng.random(200) < chance}).to_csv(f"{name}.csv")
    arguments = ("audit", "easy.csv", "hard.csv", "--base", "small", "--costly", "large", *QUICK)
    assert (
        "Gate: use large only where file == 'hard'"
        in cli(*arguments, "--features", "file", "--gate", "file == 'hard'", "--out", "r.html").out
    )
    assert cli("route", "r.router.json", "easy.csv", "hard.csv", "--out", "calls.csv").code == 0
    assert pd.read_csv("calls.csv")["call"].tolist() == [False] * 200 + [True] * 200


def test_users_text_stays_text(cli, rng):
    name = "<b>[red]$x^$"
    pd.DataFrame({"d": rng.normal(size=100), name: rng.normal(size=100)}).to_csv("a.csv")
    assert name in cli("audit", "a.csv", "--delta", "d", "--highest", name, "--out", "out").out
    page = Path("out/report.html").read_text()
    assert "<b>[red]" not in page
    assert b"[red]$x^$" in base64.b64decode(re.findall(r'base64,([^"]+)', page)[0])


def test_bad_input_exits_2_with_one_message(cli):
    for arguments in (
        ("audit", "none.csv", "--delta", "d"),
        ("simulate", "rewards", "--preset", "mnd", "--out", "a.csv"),
    ):
        run = cli(*arguments)
        assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
