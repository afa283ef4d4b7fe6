"""The claim ledger. `make release-check` runs the whole of `reproduce --quick`."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from property_tests.monte_carlo import SLACK
from snrfloor.adapters.runs import packaged
from snrfloor.studies.reproduce import entry, simulations
from snrfloor.studies.reproduce.claims import KEY_CLAIMS, Exhibit, Requirements, arithmetic
from snrfloor.studies.reproduce.entry import EXHIBITS
from snrfloor.studies.reproduce.evidence import PAPER_DATASETS
from snrfloor.studies.reproduce.measured import Measured, jackknifed
from snrfloor.studies.reproduce.origin import origin_of
from snrfloor.studies.reproduce.rules import DETECTED, POSITIVE, UNDETECTED, Between, Outcome, near_share
from snrfloor.studies.reproduce.settings import ReproductionSettings
from snrfloor.studies.reproduce.statuses import LACKING
from snrfloor.studies.worlds.loading import load_world, simulate
from tests.rag_files import prism_row, write_lines

CLAIMS = [claim for exhibit in entry.EXHIBITS for claim in exhibit.claims]
HOLDS, FAILS, OPEN = Outcome


def reproduce(*only, results=()):
    return entry.run_reproduction(ReproductionSettings(results=results, only=only, quick=True))


def rows(*only, results=()):
    return {row.id: row for row in reproduce(*only, results=results).claims}


def own_copy(run, folder):
    return Path(shutil.copytree(packaged(run).path, folder))


def edit_record(folder, change):
    record = json.loads((folder / "provenance.json").read_text())
    change(record)
    (folder / "provenance.json").write_text(json.dumps(record))


def test_each_paper_has_its_claims_and_each_claim_its_place():
    assert len({claim.id for claim in CLAIMS}) == len(CLAIMS)
    assert min(sum(claim.id.startswith(f"{paper}-") for claim in CLAIMS) for paper in "ab") >= 60
    assert all(claim.where and claim.published and claim.statement for claim in CLAIMS)


@pytest.mark.parametrize(
    ("rule", "found", "full", "small"),
    [
        (POSITIVE, Measured(2, (1, 3)), HOLDS, HOLDS),
        (POSITIVE, Measured(-2, (-3, -1)), FAILS, FAILS),
        (POSITIVE, Measured(2, (-1, 5)), OPEN, OPEN),
        (POSITIVE, Measured(2), OPEN, OPEN),
        (Between(high=0.5, needs_full_size=True), Measured(0.1, (0, 0.2)), HOLDS, OPEN),
        (near_share(0.5), Measured(0.7, (0.67, 0.8)), FAILS, FAILS),
        (UNDETECTED, Measured(0, (-1, 1)), HOLDS, OPEN),
        (UNDETECTED, Measured(2, (1, 3)), FAILS, FAILS),
        (UNDETECTED, Measured(2, (1, 3), p_value=0.3), HOLDS, OPEN),
        (DETECTED, Measured(0, p_value=0.05), HOLDS, HOLDS),
        (DETECTED, Measured(0, p_value=0.9), OPEN, OPEN),
    ],
)
def test_a_rule_claims_no_more_than_the_measurement_shows(rule, found, full, small):
    assert (rule.judge(found, full_size=True), rule.judge(found, full_size=False)) == (full, small)


@pytest.mark.parametrize(
    ("published", "status"),
    [("0.33", "recomputed exactly"), ("0.34", "recomputed within rounding"), ("0.40", "recomputed, and differs")],
)
def test_changing_a_published_figure_changes_its_status(monkeypatch, published, status):
    claim = arithmetic("a-third", "Section 1", "A third", published=published, formula=lambda x: 1 / x, inputs=["3.0"])
    monkeypatch.setattr(entry, "EXHIBITS", [Exhibit("Thirds", "", (claim,))])
    assert rows("a-third")["a-third"].status == status


def test_the_jackknife_agrees_with_the_t_interval_of_groups(rng):
    values = rng.normal(size=(20, 5))
    found = jackknifed(lambda kept: values.ravel()[kept].mean(), np.arange(20).repeat(5))
    assert found.interval == pytest.approx(tuple(stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()))


def test_the_papers_control_finds_a_planted_signal_and_seldom_an_absent_one():
    data = simulate("mind")[0]
    absent, planted = (simulations.paper_recovery(data.to_scores(), strength, 100, 0) for strength in (0.0, 0.4))
    assert absent.value < 0.05 + SLACK * (0.05 * 0.95 / 100) ** 0.5
    assert planted.value > 0.9


def test_attenuation_is_none_without_flips_and_total_with_fair_ones():
    world = simulations.ReaderWorld(signed_stability=1)
    settings = ReproductionSettings(quick=True, seed=0)
    assert simulations.attenuation(world, 0.0, settings).value == 1
    low, high = simulations.attenuation(world, 0.5, settings).interval
    assert abs(low + high) / 2 < SLACK * (high - low) / 4


def test_no_claim_is_checked_on_a_preset_that_was_fitted_to_reliabilities():
    fitted = [load_world(name) for name in ("leave-one-out", "ramdocs", "raguard")]
    worlds = [
        each
        for claim in CLAIMS
        for each in getattr(claim.measure, "args", ())
        if claim.needs is Requirements.SIMULATION
    ]
    assert any(isinstance(each, simulations.ReaderWorld) for each in worlds)
    assert not any(each in fitted for each in worlds)


def test_kinds_of_evidence_are_kept_apart_and_each_row_gives_its_command(cli):
    wanted = {
        "a-floor-mind": "recomputed exactly",
        "a-sim-placebo": "holds in simulation",
        "a-sim-placebo-proof": "contradicted in simulation",
        "a-gru-mind": "same direction on real data with no model",
        "a-faithful-mind": "same direction on real data with small models",
        "a-ladder-l3": "inconclusive on real data with small models",
        "a-ece-raw": LACKING,
        "b-prism-rbo": LACKING,
    }
    result = cli("reproduce", "--quick", "--only", ",".join(wanted), "--out", "out", "--json").json
    claims, table = {each["id"]: each for each in result["claims"]}, pd.read_csv("out/ledger.csv", index_col="id")
    assert {name: each["status"] for name, each in claims.items()} == table["status"].to_dict() == wanted
    assert (claims["a-ece-raw"]["measured"], claims["a-ece-raw"]["beside"][:12]) == (None, "small models")

    arms, users = packaged("mind-local").table("arms"), packaged("mind-local").table("rewards")["group"]
    lift, row = arms["base + SHE"] - arms["base"], claims["a-ladder-l3"]
    assert (row["published"], row["measured"]) == (0.0094, pytest.approx(lift.mean()))
    assert row["high"] - row["measured"] == pytest.approx(1.97 * stats.sem(lift.groupby(users).mean()), rel=0.05)
    assert cli(*shlex.split(row["command"])[1:], "--json").json["claims"] == [row]


@pytest.mark.parametrize(("shift", "status"), [(0.1, "same direction"), (-0.1, "different direction")])
def test_a_users_run_takes_the_rows_over_and_its_numbers_decide_them(tmp_path, shift, status):
    folder = own_copy("mind-local", tmp_path / "mine")
    assert rows("a-oracle", results=[folder])["a-oracle"].beside.startswith("your local models")
    edit_record(folder, lambda it: it["provenance"]["settings"]["generator"].update(base_url="https://models.test/v1"))
    arms = pd.read_csv(folder / "arms.csv")
    arms = arms.assign(**{"L1 + SHE": arms["L1 + SHE"] + shift}, remarks="checked").rename(columns=str.lower)
    arms.to_csv(folder / "arms.csv", index=False, sep=";", decimal=",")  # as a spreadsheet might leave it
    before, after = (rows("a-ladder-l1", "a-oracle", "a-lift-rees46", results=given) for given in ([], [folder]))
    assert before["a-ladder-l1"].status == "inconclusive on real data with small models"
    assert after["a-ladder-l1"].status == f"{status} on real data in your run"
    assert after["a-ladder-l1"].measured == pytest.approx(before["a-ladder-l1"].measured + shift)
    assert (before["a-oracle"].status, after["a-oracle"].evidence) == (LACKING, "real data in your run")
    assert after["a-lift-rees46"] == before["a-lift-rees46"]


def test_each_published_value_would_pass_its_own_rule():
    for claim in (each for each in CLAIMS if isinstance(each.rule, Between) and each.published[-1].isdigit()):
        value = float(claim.published)
        assert claim.rule.judge(Measured(value, (value, value)), full_size=True) is HOLDS, claim.id


def test_few_purchases_and_a_setting_of_our_own_decide_nothing():
    found = rows("a-auc-rees46", "a-history-rees46", "a-ece-falls", "a-faithful-rees46")
    assert found["a-auc-rees46"].low > 0
    assert [row.status.split()[0] for row in found.values()] == ["inconclusive"] * 4
    assert all(row.note for row in found.values())


def test_only_a_users_own_run_that_decides_nothing_raises_a_caution(tmp_path):
    assert reproduce("a-auc-rees46").cautions == ()
    result = reproduce("a-auc-rees46", results=[own_copy("rees46-local", tmp_path / "mine")])
    assert [caution.code for caution in result.cautions] == ["undecided"]
    assert result.warnings == (result.cautions[0].message,)


def test_a_users_run_that_is_too_small_to_show_an_absence_raises_a_caution(tmp_path):
    result = reproduce("a-lift-amazon", results=[own_copy("amazon-local", tmp_path / "mine")])
    assert [caution.code for caution in result.cautions] == ["small_sample"]


def test_each_packaged_run_is_listed_under_its_own_dataset_and_kind():
    for name, dataset in PAPER_DATASETS.items():
        for listed in dataset.packaged:
            assert origin_of(packaged(listed.name), yours=False).role == (name, listed.is_control)


def test_a_run_is_only_as_large_as_its_usable_cells(tmp_path):
    folder = own_copy("hotpotqa", tmp_path / "mine")
    scores = pd.read_csv(folder / "scores-open.csv")
    lost = ~scores["query"].isin(scores["query"].unique()[:20])
    scores.assign(score=scores["score"].mask(lost)).to_csv(folder / "scores-open.csv", index=False)
    assert "and 20 queries" in rows("b-gain", results=[folder])["b-gain"].source


def test_a_run_with_no_model_decides_no_claim_about_one(tmp_path):
    found = rows("a-ladder-l0", "a-history-mind", results=[own_copy("mind-no-model", tmp_path / "mine")])
    assert found["a-ladder-l0"].evidence == "real data with small models"
    assert found["a-ladder-l0"].beside.startswith("your run with no model")
    assert found["a-history-mind"].evidence == "real data in your run"


def test_amazons_backbones_are_judged_only_on_slates_of_the_papers_size(tmp_path):
    for name, evidence in (("amazon-no-model", "with no model"), ("amazon-no-model-20", "in your run")):
        found = rows("a-ndcg-amazon-pool", results=[own_copy(name, tmp_path / name)])["a-ndcg-amazon-pool"]
        assert found.evidence == f"real data {evidence}"
        assert found.measured == pytest.approx(packaged("amazon-no-model-20").table("arms")["base"].mean())


def test_the_share_of_a_slice_follows_the_papers_thresholds_and_not_a_runs(tmp_path):
    folder = own_copy("mind-no-model", tmp_path / "mine")
    windows = pd.read_csv(folder / "rewards.csv")
    windows.assign(sparse=windows["long"], multi_intent=windows["diverse"]).to_csv(folder / "rewards.csv", index=False)
    found = rows("a-sparse-mind", "a-multi-intent-mind", results=[folder])
    assert [row.measured for row in found.values()] == pytest.approx(list(windows[["sparse", "multi_intent"]].mean()))


def test_readers_that_the_papers_rule_excludes_decide_nothing(tmp_path):
    claims = ("b-ordinal-forced", "b-ordinal-ramdocs", "b-format", "b-signed-forced", "b-signed-ramdocs")
    found = rows(*claims, results=[own_copy("ramdocs", tmp_path / "extractive")])
    assert min(found["b-ordinal-forced"].low, found["b-ordinal-ramdocs"].low) > 0
    assert found["b-ordinal-ramdocs"].status.startswith("same direction")
    assert found["b-ordinal-forced"].status.startswith("inconclusive")
    assert "keeps only 2 of these 6" in found["b-ordinal-forced"].note
    difference = found["b-signed-forced"].measured - found["b-signed-ramdocs"].measured
    assert found["b-format"].measured == pytest.approx(difference, abs=0.1)


def test_a_prism_run_fills_its_rows(cli, rng):
    tastes = {f"m{at}": [0, 1, 2] if at < 2 else [3, 4, 5] if at < 4 else [0, 1, 5] for at in range(6)}
    lists = [(name, query, rng.permutation(own).tolist()) for query in range(40) for name, own in tastes.items()]
    write_lines(Path("data/prism/rows.jsonl"), (prism_row(name, query, range(6), own) for name, query, own in lists))
    Path("prism.toml").write_text('schema_version = 1\n[lists]\ndataset = "prism"\nn_resamples = 19\n')
    run = cli("run", "prism.toml", "--out", "run", "--json").json
    found = rows("b-prism-rbo", results=[Path("run")])["b-prism-rbo"]
    assert found.measured == run["geometries"]["rbo"]["reliability"]
    assert found.status == "same direction on real data in your run"


def drop_column(folder):
    pd.read_csv(folder / "arms.csv").drop(columns="L2").to_csv(folder / "arms.csv", index=False)


def drop_row(folder):
    pd.read_csv(folder / "arms.csv")[1:].to_csv(folder / "arms.csv", index=False)


@pytest.mark.parametrize(
    ("run", "damage", "message"),
    [
        ("mind-local", lambda folder: (folder / "provenance.json").unlink(), "There is no result.json in mine"),
        ("mind-local", lambda folder: (folder / "provenance.json").write_text('{"schema'), "is cut short"),
        ("mind-local", lambda folder: (folder / "quality.csv").unlink(), "Cannot read mine/quality.csv"),
        ("mind-local", drop_column, "has no column 'L2'"),
        ("mind-local", drop_row, "do not hold the same windows"),
        ("mind-local", lambda folder: edit_record(folder, lambda it: it.update(schema_version=2)), "Upgrade snrfloor"),
        ("mind-local", lambda folder: edit_record(folder, lambda it: it.pop("provenance")), "see its provenance"),
        (
            "mind-local",
            lambda folder: edit_record(folder, lambda it: it["provenance"]["inputs"][0].update(simulated=True)),
            "is from a rehearsal",
        ),
        ("raguard-smoke", lambda folder: None, "is a smoke test"),
        ("scorecard", lambda folder: None, "not a run of a dataset that the papers use"),
    ],
)
def test_a_folder_that_cannot_stand_behind_a_claim_is_refused(cli, run, damage, message):
    damage(own_copy(run, "mine"))
    done = cli("reproduce", "--results", "mine")
    assert (done.code, message in done.err, Path("snrfloor-reproduction").exists()) == (2, True, False), done.err


def test_two_runs_of_one_setting_and_an_unknown_claim_are_refused(cli):
    folders = [part for name in "ab" for part in ("--results", own_copy("mind-local", name))]
    assert "both runs of mind" in cli("reproduce", *folders).err
    assert "Did you mean 'a-floor-mind'" in cli("reproduce", "--only", "a-flor-mind").err


def test_an_interval_that_leaves_out_the_published_value_says_so_and_arithmetic_stands_apart(cli):
    run = cli("reproduce", "--quick", "--only", "a-gru-amazon,a-ndcg-amazon,a-floor,a-gru-mind", "--out", "out")
    statuses = pd.read_csv("out/ledger.csv").set_index("id")["status"]
    excluded = ["a-gru-amazon", "a-ndcg-amazon-pool", "a-ndcg-amazon-gru"]
    assert set(statuses[excluded]) == {"published value excluded on real data with no model"}
    assert "Of 4 claims that take evidence" in run.out


def test_every_key_claim_has_its_row():
    assert set(KEY_CLAIMS) <= {claim.id for exhibit in EXHIBITS for claim in exhibit.claims}
