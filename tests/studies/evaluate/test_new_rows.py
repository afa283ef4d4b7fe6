"""A router means the same on new rows, whichever way they come and whatever it is compared with."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

PAIR = {"base": "small", "costly": "large"}
SYSTEMS = ["small", "large"]
QUICK = {"controls": False, "policies": "ridge", "n_resamples": 99}


def wide(seed, n=800):
    """The small system fails where x is positive, and knows it."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    rows = pd.DataFrame({"id": [f"q{at}" for at in range(n)], "x": x, "user": np.arange(n) // 20})
    rows["small"] = 1.0 * (rng.random(n) < np.where(x > 0, 0.25, 0.85))
    rows["large"] = 1.0 * (rng.random(n) < 0.85)
    return rows.assign(small_cost=0.004, large_cost=0.02, small_sure=-x, large_sure=rng.normal(size=n))


def long(rows, systems=SYSTEMS):
    parts = [
        rows[["id", "x", "user"]].assign(
            system=name, score=rows[name], cost=rows[f"{name}_cost"], sure=rows[f"{name}_sure"]
        )
        for name in systems
    ]
    return pd.concat(parts, ignore_index=True)


def audited(data, **options):
    return snrfloor.audit(data, **QUICK, **options).router


def figures(evaluation):
    estimates = (evaluation.score, evaluation.cost, evaluation.gain)
    return [evaluation.groups or 0, *(end for each in estimates for end in each.ci)]


def losses(rows):
    return rows.assign(small=1 - rows["small"], large=1 - rows["large"])


@pytest.mark.parametrize(
    ("options", "loaded_with", "change"),
    [
        ({"features": "x", "worth": 0.08, "lower_is_better": True}, {}, losses),
        ({"features": "x", "worth": 0.08, "group": "user"}, {}, pd.DataFrame),
        ({"features": "x", "cost_col": "cost", "budget": 0.5}, {}, pd.DataFrame),
        ({"features": "x", "cost": 0.25}, {}, pd.DataFrame),
        ({"features": "x", "budget": 0.5}, {}, pd.DataFrame),
        ({"confidence": "sure", "cost": 0.25}, {"confidence": "sure"}, pd.DataFrame),
    ],
)
@pytest.mark.parametrize("laid_out", [pd.DataFrame, long])
def test_a_loaded_table_is_as_good_as_its_rows_for_fitting_and_for_judging(options, loaded_with, change, laid_out):
    old, new = (laid_out(change(wide(seed))) for seed in (0, 1))
    old_table, new_table = (
        snrfloor.load_scores(rows, base="large", costly="small", **loaded_with) for rows in (old, new)
    )
    from_rows, from_table = audited(old, **PAIR, **options), audited(old_table, **PAIR, **options)
    expected = snrfloor.evaluate(from_rows, new)
    assert expected.holds
    for router, data in [(from_rows, new_table), (from_table, new), (from_table, new_table)]:
        found = snrfloor.evaluate(router, data)
        assert (found.cost_unit, figures(found)) == (expected.cost_unit, pytest.approx(figures(expected)))


def test_prices_that_a_table_was_loaded_with_are_not_passed_over():
    table = snrfloor.load_scores(wide(0), **PAIR, price={"small": 0.002, "large": 0.02})
    with pytest.raises(snrfloor.InputError, match="--worth"):
        snrfloor.audit(table)
    assert snrfloor.audit(table, worth=0.09).systems[1].cost.estimate == pytest.approx(0.2)


def test_a_table_that_lacks_the_routers_costs_says_how_to_load_them():
    old, new = (wide(seed).drop(columns=["small_cost", "large_cost"]).assign(fee=0.25) for seed in (0, 1))
    router = audited(old, **PAIR, features="x", cost_col="fee")
    with pytest.raises(snrfloor.InputError, match=r"not read with 'cost_col'.*load_scores"):
        snrfloor.evaluate(router, snrfloor.load_scores(new, **PAIR))


def test_an_audits_systems_are_found_by_name_before_their_order(tmp_path):
    files = {}
    for seed in (0, 1):
        (tmp_path / str(seed)).mkdir()
        files[seed] = [tmp_path / str(seed) / f"{name}.csv" for name in SYSTEMS]
        for name, path in zip(SYSTEMS, files[seed], strict=True):
            long(wide(seed), [name]).drop(columns="system").to_csv(path, index=False)
    router = audited(files[0], features="x", cost=0.25)
    new = wide(1)
    score = np.where(router.decide(new), new["large"], new["small"]).mean()
    for data, options in [(files[1], {}), (files[1][::-1], {}), (new, {}), (new, {"systems": SYSTEMS[::-1]})]:
        assert snrfloor.evaluate(router, data, **options).score.estimate == pytest.approx(score)
    with pytest.raises(snrfloor.InputError, match="base is 'small'"):
        snrfloor.evaluate(router, new, base="large", costly="small")


@pytest.mark.parametrize("laid_out", [pd.DataFrame, long])
def test_whoever_reads_the_bases_confidence_pays_for_the_base_in_every_comparison(laid_out):
    worth = 0.08
    old, new = laid_out(wide(0)), wide(1)
    plain = audited(old, **PAIR, features="x", worth=worth)
    unsure = audited(old, **PAIR, confidence="sure", cost=0.25)
    cascade = snrfloor.choose(old, systems=SYSTEMS, confidence="sure", keep=0.9).router
    assert cascade.rule.open_routes

    requests = new.assign(sure=new["small_sure"])
    goes_on = [cascade.step_chances({}, {"small": {"confidence": each}}).get("large", 0) for each in requests["sure"]]
    dollars = {
        plain: 0.004 + 0.016 * plain.decide(requests).mean(),
        unsure: 0.004 + 0.02 * unsure.decide(requests).mean(),
        cascade: 0.004 + 0.02 * np.mean(goes_on),
    }
    for ours in dollars:
        for theirs in dollars:
            found = snrfloor.evaluate(ours, laid_out(new), against=theirs, worth=None if ours is cascade else worth)
            in_dollars = found.against.cost.estimate * (1 if ours is cascade else worth)
            assert in_dollars == pytest.approx(dollars[ours] - dollars[theirs], abs=0.02 / len(new))  # one tie
            assert "pairing" not in [caution.code for caution in found.cautions]


def test_an_audit_does_not_weigh_a_cascade_whose_base_costs_something():
    with pytest.raises(snrfloor.InputError, match="choose --confidence --worth"):
        audited(wide(0), **PAIR, confidence="sure", worth=0.08)
    free_base = snrfloor.audit(wide(0).assign(small_cost=0), **PAIR, **QUICK, confidence="sure", worth=0.08)
    assert (free_base.verdict.action, free_base.cost) == ("route", pytest.approx(0.25))


def test_route_reads_the_bases_confidence_in_a_long_table(cli):
    router = audited(long(wide(0)), **PAIR, confidence="sure", cost=0.25)
    router.save("router.json")
    new = wide(1)
    long(new, SYSTEMS[::-1]).to_csv("new.csv", index=False)
    decided = pd.DataFrame(cli("route", "router.json", "new.csv", "--json").json["decisions"])
    assert decided["id"].tolist() == new["id"].tolist()
    assert decided["call"].tolist() == router.decide(new.assign(sure=new["small_sure"])).tolist()

    long(new).drop(index=3).to_csv("lacking.csv", index=False)
    assert "has no row for 'small'" in cli("route", "router.json", "lacking.csv").err


def test_a_worth_prices_the_new_rows_in_place_of_the_routers_one_cost():
    router, new = audited(wide(0), **PAIR, features="x", cost=0.25), wide(1)
    found = snrfloor.evaluate(router, new, worth=0.04)
    assert found.cost.estimate == pytest.approx(router.decide(new).mean() * 0.016 / 0.04)
