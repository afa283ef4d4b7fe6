"""What plan and validate write for a paper, and the commands that Python can call."""

from pathlib import Path

import pandas as pd
import pytest

import snrfloor

SIGNATURES = {".pdf": b"%PDF", ".png": b"\x89PNG", ".tex": rb"\begin{tabular}", ".bib": b"@misc"}


def written(folder):
    files = sorted(Path(folder).iterdir())
    for file in files:
        assert file.read_bytes().startswith(SIGNATURES.get(file.suffix, b"")) or file.name == "methods.tex"
    return {file.name for file in files} - {"report.html", "result.json", "methods.tex", "captions.txt"}


def test_a_plan_writes_its_figure_tables_and_methods(cli):
    plan = cli("plan", "mean", "--snr", 0.2, "--simulate", "--seed", 7, "--out", "out", "--json").json
    assert written("out") == {
        *("control.csv", "control.tex", "plan.csv", "plan.tex", "curves.csv", "curves.tex", "curves.pdf", "curves.png"),
        *("methods.txt", "references.bib"),
    }
    assert pd.read_csv("out/plan.csv")["n"].tolist() == [plan["n"]]
    methods = Path("out/methods.txt").read_text()
    assert all(
        part in methods
        for part in ("0.2 standard deviations", "random seed 7", "arXiv:2608.10441", f"{plan['n']} examples")
    )


def test_a_plan_for_labels_writes_its_table_and_methods(cli):
    snrfloor.simulate(snrfloor.SystemWorld(n=500, systems=2, labelled=0.2))[0].to_frame().to_csv("judged.csv")
    columns = ("--pilot", "judged.csv", "--label", "label", "--base", "s0", "--costly", "s1")
    assert cli("plan", "labels", *columns, "--effect", 0.03, "--out", "out").code == 0
    assert written("out") == {"plan.csv", "plan.tex", "control.csv", "control.tex", "methods.txt", "references.bib"}


def test_a_validation_writes_its_figures_tables_and_methods_with_names_kept_as_text(cli):
    Path("odd_name.py").write_text("def my_mean(data, seed):\n    return data.delta.mean()\n")
    options = ("--grid", "snr=0,0.1,0.2", "--grid", "n=50", "--trials", 20)
    assert cli("validate", "mean", "odd_name:my_mean", *options, "--out", "out").code == 0
    assert written("out") == {
        *("cells.csv", "cells.tex", "checks.pdf", "checks.png", "curves.pdf", "curves.png", "trials.csv"),
        *(f"{table}.{ending}" for table in ("worlds", "differences", "ranking-rmse") for ending in ("csv", "tex")),
        *("methods.txt", "references.bib"),
    }
    assert r"odd\_name:my\_mean & " in Path("out/cells.tex").read_text()
    assert "20 simulated data sets" in Path("out/methods.txt").read_text()


def test_no_file_of_the_users_is_replaced_unasked(cli):
    Path("out").mkdir()
    Path("out/methods.txt").write_text("mine")
    assert cli("plan", "mean", "--snr", 0.2, "--out", "out").code == 2
    assert Path("out/methods.txt").read_text() == "mine"


def test_run_returns_what_the_command_prints_and_resumes_its_folder(cli):
    Path("study.toml").write_text('schema_version = 1\n[sweep]\nmethods = ["mean"]\ntrials = 20')
    printed = cli("run", "study.toml", "--out", "out", "--json").json
    assert snrfloor.run("study.toml", out="out", dry_run=True).to_run == 0
    assert snrfloor.run(Path("study.toml"), out="other").to_dict() == printed
    assert written("other") == written("out")


@pytest.mark.parametrize(("name", "size"), [("mind", 50), ("rees46", 50), ("ramdocs", None), ("hotpotqa", None)])
def test_a_real_dataset_loads_as_a_table_of_what_qualifies(real_data, name, size):
    dataset = snrfloor.load_dataset(name, real_data, size=size)
    assert dataset.to_frame().iloc[:, 0].nunique() == (size or dataset.eligible)


def test_a_dataset_that_lacks_a_file_says_so(real_data):
    with pytest.raises(snrfloor.InputError, match="documents"):
        snrfloor.load_dataset("raguard", real_data)
