"""Tables in which each system was scored on a random part of the examples."""

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError, SystemWorld

PRICE = {"old": 0.01, "new": 0.002}


@pytest.fixture(scope="module")
def rows():
    """An old model on 1,000 examples, and a new one that is as good on a random 300."""
    rng = np.random.default_rng(0)
    old = (rng.random(1000) < 0.8).astype(float)
    new = np.where(rng.random(1000) < 0.7, old, rng.random(1000) < 0.8)
    wide = pd.DataFrame({"id": np.arange(1000), "old": old, "new": new, "topic": rng.choice(list("abc"), 1000)})
    return wide.assign(new=wide["new"].where(rng.permutation(1000) < 300))


def long(rows):
    return rows.melt(["id", "topic"], var_name="system", value_name="score")


def test_every_layout_of_the_gaps_gives_one_answer_from_every_score(cli, rows):
    skipped = long(rows).assign(status=lambda frame: np.where(frame["score"].isna(), "skipped", "ok"))
    long(rows).dropna().to_csv("absent.csv", index=False)
    for name in PRICE:
        rows[["id", name]].dropna().rename(columns={name: "score"}).to_csv(f"{name}.csv", index=False)
    results = [
        snrfloor.choose(skipped, price=PRICE, keep=0.9, of="old"),
        snrfloor.choose(rows, systems=list(PRICE), price=PRICE, keep=0.9, of="old", partial=True),
        *(
            snrfloor.choose(each, price=PRICE, keep=0.9, of="old", partial=True)
            for each in (long(rows), "absent.csv", ["new.csv", "old.csv"])
        ),
    ]
    # The regression estimator of a mean (Cochran, Sampling Techniques, chapter 12)
    seen = rows.dropna()
    expected = np.polyval(np.polyfit(seen["old"], seen["new"], 1), rows["old"].mean())
    for result in results:
        assert (result.n, result.design.scored, result.cautions) == (1000, {"old": 1000, "new": 300}, ())
        assert result.choice.calls == {"new": 1.0}
        assert result.choice.score.estimate == pytest.approx(expected, abs=0.002)
    assert results[0].choice.score.se < 0.9 * seen["new"].sem()
    assert snrfloor.evaluate(results[0].router, skipped).n == 1000


def test_gaps_are_refused_unless_they_are_said_to_be_random(rows):
    with pytest.raises(InputError, match="--partial"):
        snrfloor.choose(long(rows).dropna(), price=PRICE)
    with pytest.raises(InputError, match="--partial"):
        snrfloor.choose(rows, systems=list(PRICE), price=PRICE)


@pytest.mark.parametrize(("kept", "cause"), [("old == 1", "scores"), ("topic != 'a'", "'topic'")])
def test_gaps_that_something_predicts_get_no_verdict(cli, rows, kept, cause):
    uneven = long(rows.assign(new=rows["new"].where(rows.eval(kept)), old=rows["old"].where(rows["id"] > 0)))
    result = snrfloor.choose(uneven, price=PRICE, keep=0.9, of="old", partial=True)
    assert result.router is None
    assert [cause in each.message for each in result.cautions if each.code == "sampling"] == [True]
    result.save("page")


def test_gaps_at_the_end_of_the_file_put_the_verdict_in_doubt(rows):
    result = snrfloor.choose(long(rows.sort_values("new", key=pd.isna, kind="stable")), price=PRICE, partial=True)
    assert result.verdict.in_doubt


def test_a_system_with_too_few_scores_is_left_out_whatever_its_failures(rows):
    status = np.select([rows["id"] < 19, rows["id"] == 19], ["ok", "cut_off"], "skipped")
    thin = rows[["id", "topic"]].assign(system="thin", score=np.where(status == "ok", 1.0, np.nan), status=status)
    frame = pd.concat([long(rows).dropna().assign(status="ok"), thin])
    result = snrfloor.choose(frame, price=PRICE | {"thin": 0.001}, keep=0.9, of="old", partial=True)
    assert [each.name for each in result.systems] == ["new", "old"]
    assert result.verdict.in_doubt


def test_a_short_perfect_run_is_not_taken_for_a_perfect_system():
    frame = pd.DataFrame({"old": 1.0, "new": np.where(np.arange(2000) % 80 == 0, 1.0, np.nan)})
    result = snrfloor.choose(frame, systems=list(PRICE), price=PRICE, keep=0.95, of="old", partial=True)
    assert result.choice.calls["new"] * (1 - 0.05 ** (1 / 25)) <= 0.05  # Clopper and Pearson's limit for 25 of 25


def test_a_cascade_is_judged_only_where_the_replies_that_it_reads_are():
    table, _ = snrfloor.simulate(SystemWorld(n=600, systems=2, features=1, confidence=0.9))
    frame = table.to_frame()[["id", "system", "score", "cost", "confidence"]]
    router = snrfloor.choose(frame, confidence="confidence", keep=0.95).router
    assert router.rule.open_routes
    is_cheap, is_even = frame["system"] == table.systems[0], frame["id"] % 2 == 0
    with_gaps = snrfloor.evaluate(router, frame[~is_cheap | is_even], partial=True)
    assert with_gaps.score == snrfloor.evaluate(router, frame[is_even]).score
    assert snrfloor.evaluate(router, frame[is_cheap | is_even], partial=True).n == 600
