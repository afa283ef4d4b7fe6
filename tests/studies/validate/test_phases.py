"""Phase diagrams, with their contours and floors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import snrfloor
from snrfloor import ReaderWorld, RewardWorld
from snrfloor.analyses.readers.terms import query_terms
from snrfloor.studies.run.entry import load_study
from snrfloor.studies.validate.phases import _queries_needed
from snrfloor.studies.validate.sweep import SweepTasks


def z_test(data, seed):
    return {"p_value": 2 * stats.norm.sf(abs(data.delta.sum()) / len(data) ** 0.5)}


def chi_square(data, seed):
    products = np.linalg.qr(data.encoded_features())[0].T @ data.delta
    return {"p_value": stats.chi2.sf(products @ products / data.delta.var(), len(products))}


@pytest.mark.parametrize(
    ("test", "target", "floor"),
    [(z_test, "snr", snrfloor.floor), (chi_square, "heterogeneity", lambda n: snrfloor.routing_floor(n, 2))],
)
def test_the_contour_of_the_test_that_a_floor_describes_lies_on_it(test, target, floor):
    grid = {target: [0, 0.1, 0.2, 0.3], "n": [400, 25, 200]}
    result = snrfloor.validate(test, RewardWorld(features=2), target=target, grid=grid, trials=300)
    (diagram,) = result.diagrams
    assert (diagram.x, diagram.y, diagram.x_values) == ("n", target, (25, 200, 400))
    assert diagram.contour[0] is None
    assert diagram.contour[1:] == pytest.approx([floor(200), floor(400)], rel=0.12)
    assert all(y == pytest.approx(floor(x)) for x, y in diagram.floor)

    axes = snrfloor.plot(result).axes[0]
    assert axes.collections[0].get_array()[2, 1] == diagram.rates[2][1].value
    assert [line.get_label().split()[0] for line in axes.lines] == ["Floor:", "Measured"]


def test_the_readers_floor_is_where_its_chi_square_test_has_its_power():
    world = ReaderWorld(readers=3, documents=4, signed_stability=0.7)
    queries = round(_queries_needed(world, "signed", 0.05))
    terms = query_terms(world.fresh_utility(200 * queries, "a test"), "signed")
    amount, weight = np.array(terms, float).reshape(2, 200, queries, 3)
    distances = amount.sum(axis=1) / weight.sum(axis=1)
    contrasts = np.diff(distances)
    squares = np.einsum("ti,ij,tj->t", contrasts, np.linalg.inv(np.cov(contrasts.T)), contrasts)
    assert np.mean(squares > stats.chi2.isf(0.05, 2)) == pytest.approx(0.8, abs=0.12)


def test_any_two_settings_give_a_diagram_for_each_value_of_a_third():
    def world(seed, noise=1.0, rows=20, sign="up"):
        return np.random.default_rng(seed).normal(1 if sign == "up" else -1, noise, rows), 1 if sign == "up" else -1

    grid = {"noise": [0.5, 2, 8], "rows": [20, 40], "sign": ["up", "down"]}
    diagrams = snrfloor.validate("mean", world, grid=grid, trials=20).diagrams
    assert [(each.others, each.floor) for each in diagrams] == [({"sign": "up"}, ()), ({"sign": "down"}, ())]
    assert all(0.5 < noise < 8 for each in diagrams for noise in each.contour)


def test_several_grids_share_their_common_worlds():
    grids = [{"n": [20, 40], name: [0, 0.3]} for name in ("snr", "heterogeneity")]
    result = snrfloor.validate(z_test, RewardWorld(features=1), grid=grids, trials=20)
    assert len(result.cells) == 6
    assert [(each.y, bool(each.floor)) for each in result.diagrams] == [("snr", True), ("heterogeneity", False)]


@pytest.mark.parametrize(("config", "cells"), [("floors", 2 * 4 * 10), ("reader-floor", 5 * 7)])
def test_the_shipped_configs_have_one_world_for_each_point(config, cells):
    sweep = replace(load_study(config), trials=20)
    assert sum(map(len, SweepTasks(sweep)._cells.values())) == cells
