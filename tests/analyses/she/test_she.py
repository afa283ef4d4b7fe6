"""Hypotheses' features, their quality, and what they add."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, ndcg_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import snrfloor
from property_tests.monte_carlo import SLACK
from property_tests.window_trials import arms_on, experiments_on, material_of
from snrfloor.adapters.recsys.prompts import FALLBACK
from snrfloor.adapters.recsys.rules import broken_rules
from snrfloor.analyses.she.blocks import she_block
from snrfloor.analyses.she.heads import RankingHead, window_folds
from snrfloor.analyses.she.metrics import auc_terms, ndcg
from snrfloor.analyses.she.quality import calibration, judge_quality, quality_table
from snrfloor.analyses.she.sequence import FittedBackbone, fit_backbone, latest, shuffled, unexplained
from snrfloor.analyses.she.training import Training
from snrfloor.sim.windows import WindowWorld, draw_windows


def overall(lifts):
    return {each.name: each.lift for each in lifts if each.slice == "all"}


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_ndcg_agrees_with_scikit_learn_ties_and_padding_included(rng, levels):
    scores, present = rng.integers(levels, size=(60, 25)) / 7, np.arange(25) < rng.integers(2, 26, size=(60, 1))
    chosen = present & ((rng.random((60, 25)) < 0.3) | (np.arange(25) == 0))
    wanted = [ndcg_score([c[p]], [s[p]], k=10) for s, c, p in zip(scores, chosen, present, strict=True)]
    assert ndcg(scores, chosen, present) == pytest.approx(wanted)
    assert ndcg(scores[:, ::-1], chosen[:, ::-1], present[:, ::-1]) == pytest.approx(wanted)


def test_auc_agrees_with_scikit_learn_and_its_error_with_the_bootstrap(rng):
    outcome = rng.random(400) < 0.15
    scores = (rng.normal(size=400) + outcome).round()
    terms = auc_terms(scores, outcome)
    assert terms.mean() == pytest.approx(roc_auc_score(outcome, scores))
    again = [roc_auc_score(outcome[rows], scores[rows]) for rows in rng.integers(400, size=(300, 400))]
    assert stats.sem(terms) == pytest.approx(np.std(again), rel=3.5 / 600**0.5)


def test_the_she_block_on_a_worked_example():
    block = she_block(np.array([[[0.5, 0.8, -0.1]]]), np.array([[0.9, 0.5, 0.2]]))
    assert block[0, 0] == pytest.approx([0.8, 0.45, 0.4, 0.5])


def test_the_ranker_agrees_with_a_scikit_learn_pipeline_and_keeps_users_in_one_fold(rng):
    windows = replace(draw_windows(WindowWorld(n=90), 0)[0], users=np.arange(90) // 2)
    folds, block = window_folds(windows, 0), rng.normal(size=(90, 20, 3)) + windows.chosen[..., None]
    assert (folds[::2] == folds[1::2]).all()
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-9))
    split = PredefinedSplit(folds.repeat(20))
    scores = cross_val_predict(
        model, block.reshape(-1, 3), windows.chosen.ravel(), cv=split, method="decision_function"
    )
    wanted = ndcg_score(windows.chosen, scores.reshape(90, 20), k=10)
    assert RankingHead(windows, folds).rewards(block).mean() == pytest.approx(wanted)


@pytest.mark.parametrize(("candidates", "n"), [(20, 600), (0, 4000)])
def test_informative_hypotheses_give_a_lift_and_useless_ones_give_none(candidates, n):
    """The purchase probe keeps eight components of all three hypotheses, so it needs far more windows."""
    useful, useless = (
        overall(experiments_on(WindowWorld(n=n, candidates=candidates, insight=insight, novelty=0.8), 0)["schemes"])
        for insight in (1.0, 0.0)
    )
    for name in ("B over the base", "B over no-model B"):
        assert useful[name].estimate > SLACK * useful[name].se
    for name in ("B over the base", "A over the base"):
        assert useless[name].estimate < SLACK * useless[name].se


def test_lift_grows_as_the_base_is_degraded_and_is_largest_on_the_weakest_rung():
    run = experiments_on(WindowWorld(novelty=0.0), 0, control_only=True)
    noise, ladder = overall(run["degradation"]), overall(run["ladder"])
    assert noise["4"].ci[0] > noise["0"].ci[1]
    assert ladder["L0 subcategory popularity"].ci[0] > ladder["L3 mean-pooled text"].ci[1]


def test_the_audit_finds_where_planted_hypotheses_help():
    arms, _, informed = arms_on(WindowWorld(n=800, insight=0.5, novelty=0.8), 0)
    assert snrfloor.routing_test(informed, arms["base + SHE"] - arms["base"], n_resamples=99).p_value == 0.01


@pytest.mark.parametrize("kind", ["GRU", "SASRec"])
def test_an_ordered_backbone_learns_order_and_loses_it_when_shuffled(kind, rng):
    space = material_of(WindowWorld(n=1600), 0)[0].space
    history, slate = rng.integers(300, size=(1600, 4)), rng.integers(300, size=(1600, 12))
    slate[:, 0] = history[:, -1] // 25 * 25 + rng.integers(25, size=1600)  # the topic of the last event
    chosen = np.tile(np.arange(12) == 0, (1600, 1))
    space = replace(space, windows=replace(space.windows, history=history, slate=slate, chosen=chosen))
    ordered, mixed = (
        ndcg(fit_backbone(kind, space, past, np.arange(1600) % 2, Training(), 0).scores[..., 0], chosen, slate >= 0)
        for past in (history, shuffled(history, 0))
    )
    assert stats.ttest_rel(ordered, mixed, alternative="greater").pvalue < 0.001


def test_a_backbones_score_for_a_fold_never_sees_that_folds_labels():
    space, folds = material_of(WindowWorld(n=60), 0)[0].space, np.arange(60) % 2
    flipped = np.where(folds[:, None] == 0, space.windows.chosen[:, ::-1], space.windows.chosen)
    one, other = (
        fit_backbone("GRU", each, each.windows.history, folds, Training(epochs=2), 0).scores
        for each in (space, replace(space, windows=replace(space.windows, chosen=flipped)))
    )
    assert np.array_equal(one[::2], other[::2])
    assert not np.allclose(one[1::2], other[1::2])
    assert latest(np.array([[1, 2, 3], [4, -1, -1]]), 2).tolist() == [[2, 3], [4, -1]]


def test_the_residual_loses_what_the_state_holds_and_keeps_the_rest(rng):
    state, own = rng.normal(size=(200, 3)), rng.normal(size=(200, 5))
    block = np.stack([np.tile(state[:, :1], 5), own], axis=-1)
    fitted = FittedBackbone(rng.normal(size=(200, 5, 1)), np.stack([state, -state]))
    rest = unexplained(block, fitted, np.ones((200, 5), dtype=bool), np.arange(200) % 2)
    assert rest[..., 0].std() < 0.01
    assert np.corrcoef(rest[..., 1].ravel(), own.ravel())[0, 1] > 0.98


def test_faithfulness_matches_a_loop_and_tells_real_citations_from_random_ones():
    material = material_of(WindowWorld(), 0)[0]
    space, folds = material.space, np.arange(400) % 5
    real, random = (quality_table(space, each, 0.25) for each in (material.control, material.embedded))
    at, found = int(space.windows.lengths.argmax()), material.control
    cosines = [space.items[space.windows.history[at]] @ facet for facet in found.facets[at]]
    gaps = [c[cited].mean() - c[~cited].mean() for c, cited in zip(cosines, found.hypotheses.cited[at], strict=True)]
    assert real["faithfulness"][at] == pytest.approx(np.mean(gaps))
    assert real["distinctiveness"][at] == pytest.approx(1 - ((found.facets[at] @ found.facets[at].T).sum() - 3) / 6)
    assert judge_quality(real, space.windows.users, folds, 0.001).faithfulness.positive
    low, high = judge_quality(random, space.windows.users, folds, 0.001).faithfulness.ci
    assert low < 0 < high


def test_isotonic_calibration_mends_overconfidence_and_beats_a_constant_only_with_signal(rng):
    assert calibration(np.array([0.9] * 6 + [0.2] * 2), np.array([1, 1, 1, 0, 0, 0, 0, 0])).ece == pytest.approx(0.35)
    said, rows = rng.random(3000), np.arange(3000)
    for chance, informs in ((said / 2, True), (0.25, False)):
        table = pd.DataFrame({"confidence": said, "outcome": (rng.random(3000) < chance).astype(int)})
        found = judge_quality(
            table.assign(faithfulness=np.nan, distinctiveness=1.0, unknown_words=0.0), rows, rows % 5, 0.05
        )
        assert found.raw.brier == pytest.approx(brier_score_loss(table["outcome"], said))
        assert found.isotonic.ece < 0.05 < 0.2 < found.raw.ece
        assert (found.isotonic.brier < found.constant_brier) == informs
        assert found.faithfulness is None


def test_each_boundary_rule_is_counted_where_it_applies():
    windows, found, _ = draw_windows(WindowWorld(n=4, candidates=0), 0)
    windows.actions[2:, 0] = "cart"
    found.texts[:] = [["a", "b", FALLBACK["shopping"]], ["a", "a young woman", "c"], ["a", "b", "c"], ["a", "A", "c"]]
    found.confidence[:] = [[0.4, 0.3, 0.1], [0.8, 0.3, 0.1], [0.9, 0.8, 0.1], [0.1, 0.2, 0.1]]
    counts = [(rule.applies, rule.broken) for rule in broken_rules(windows, found)]
    assert counts == [(2, 1), (2, 1), (2, 0), (2, 1), (2, 1), (4, 1), (4, 1)]
