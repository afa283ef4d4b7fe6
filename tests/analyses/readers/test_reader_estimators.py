from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.metrics import dcg_score
from statsmodels.stats.anova import anova_lm

from snrfloor.adapters.readers.tensor import array_tensor
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.readers import decisions, nulls, rules, transfer, variance
from snrfloor.analyses.readers.arms import arm_difference
from snrfloor.analyses.readers.document_features import DocumentFeatures
from snrfloor.analyses.readers.heterogeneity import Resampling, resample_counts
from snrfloor.analyses.readers.lists import list_terms
from snrfloor.analyses.readers.reliability import balanced_reliability, split_reliability
from snrfloor.analyses.readers.retest import retest
from snrfloor.analyses.readers.splits import draw_halves, stratum_codes, whole_geometry
from snrfloor.analyses.readers.terms import GEOMETRIES, query_terms
from snrfloor.core.readers import TransferScores, pair_counts
from tests import reader_twins as twin

STRATA = np.arange(21) % 2
HALVES = draw_halves(STRATA, 30, 0)


@pytest.fixture
def utility(rng):
    """Ties, zeros, missing cells, and a reader that never moves."""
    scores = rng.choice([0, 0.1, 0.3, 0.5], size=(5, 21, 5))
    values = scores[..., :1] - scores[..., 1:]
    values[4] = 0
    return np.where(rng.random(values.shape) < 0.12, np.nan, values)


@pytest.mark.parametrize("aggregate", ["pooled", "median"])
@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_split_half_matches_its_twin(utility, geometry, aggregate):
    terms, slow = query_terms(utility, geometry), twin.query_distances(utility, geometry)
    whole = twin.aggregated(slow, [True] * 21, aggregate)
    assert whole_geometry(terms, aggregate) == pytest.approx(whole, abs=1e-6, nan_ok=True)

    ours, splits = split_reliability(terms, HALVES, aggregate, 5), twin.split_correlations(slow, HALVES, aggregate)
    assert ours.splits == pytest.approx(splits, abs=1e-5, nan_ok=True)
    assert (ours.split_range[0], ours.reliability) == pytest.approx(
        tuple(np.nanpercentile(splits, [2.5, 50])), abs=1e-5
    )
    assert ours.undefined_splits == np.isnan(splits).sum()
    kept = [twin.nearest_kept(*(twin.aggregated(slow, m, aggregate) for m in (h, ~h)), 5) for h in HALVES.T]
    assert ours.nearest_neighbour == pytest.approx(np.concatenate(kept).mean())


def test_label_balanced_matches_its_twin(utility):
    slow = twin.query_distances(utility, "activity")

    def balanced(half):
        return np.mean([twin.aggregated(slow, half & (stratum == STRATA), "pooled") for stratum in (0, 1)], axis=0)

    ours = balanced_reliability(query_terms(utility, "activity"), HALVES, STRATA, "pooled", 5)
    assert ours.splits == pytest.approx([twin.spearman(balanced(h), balanced(~h)) for h in HALVES.T], abs=1e-5)


def test_halves_balance_every_stratum_and_treat_queries_alike():
    strata = stratum_codes(np.array(list("aaaaabbbccccxyz"), dtype=object), 15)
    halves = draw_halves(strata, 4000, 0)
    for members in (strata == 0, strata == 1, strata == 2, strata == 3, strata >= 0):
        assert np.abs(2 * halves[members].sum(axis=0) - members.sum()).max() <= 1
    assert halves.mean(axis=1) == pytest.approx(0.5, abs=3.5 * 0.5 / 4000**0.5)


def test_shuffles_stay_in_their_class_and_reach_every_order(rng):
    drawn = nulls.shuffles(rng, np.array([1, 0, 1, 1]), 600)
    orders, counts = np.unique(drawn, axis=0, return_counts=True)
    assert orders.tolist() == [[a, 1, b, c] for a, b, c in permutations([0, 2, 3])]
    assert stats.chisquare(counts).pvalue > 0.001


def same_distribution(ours, theirs):
    return stats.mannwhitneyu(ours, np.array(theirs)[~np.isnan(theirs)]).pvalue > 0.001


def median_reliability(utility, geometry):
    return split_reliability(query_terms(utility, geometry), HALVES, "pooled", None).reliability


def test_label_null_matches_shuffling_the_tensor_itself(utility, rng):
    present = ~np.isnan(utility).all(axis=2).T
    ours = nulls.interchangeable(query_terms(utility, "activity"), present, HALVES, "pooled", 199, 0)
    shuffled = (np.stack([rng.permutation(utility[:, q]) for q in range(21)], axis=1) for _ in range(200))
    assert same_distribution(ours.null_distribution, [median_reliability(each, "activity") for each in shuffled])
    assert ours.observed == pytest.approx(median_reliability(utility, "activity"))
    assert ours.p_value == (1 + np.sum(ours.null_distribution >= ours.observed - 1e-6)) / 200


def test_type_null_matches_swapping_by_hand_and_sees_only_order_within_a_type(rng):
    taste = rng.normal(size=(2, 21, 4))[[0, 0, 0, 1, 1]] * [3, 3, 0, 0] + rng.normal(size=(5, 21, 4))
    types = np.array([["s", "s", "m", "n"]] * 21, dtype=object)
    ours = nulls.within_type(taste, types, HALVES, "pooled", 199, 0)
    swapped = (np.where(rng.random((5, 21, 1)) < 0.5, taste, taste[..., [1, 0, 2, 3]]) for _ in range(200))
    assert same_distribution(ours.null_distribution, [median_reliability(each, "ordinal") for each in swapped])
    assert nulls.within_type(taste[..., [0, 0, 1, 2]], types, HALVES, "pooled", 199, 0).p_value == 1


@pytest.mark.parametrize("variant", nulls.STABLE_WORLDS)
def test_stable_worlds_keep_the_mask_and_have_the_stated_rates(utility, rng, variant):
    terms = query_terms(utility, "signed")
    drawn = nulls._stable_conflicts(utility, terms, variant, rng)(4000)
    assert (drawn <= terms.weight).all()
    conflicts, shared = terms.amount.sum(axis=0), terms.weight.sum(axis=0)
    rates = conflicts / np.maximum(shared, 1)
    if variant.startswith("pair"):
        assert (drawn.sum(axis=1) == conflicts).all()
    elif variant != "raw rates":
        a, b = nulls.fit_beta(conflicts.astype(float), shared.astype(float))
        rates = (a + conflicts) / (a + b + shared)
    expected = terms.weight * rates[None, :]
    if variant == "pair x position":
        products = [np.sign(np.nan_to_num(a * b)) for a, b in combinations(utility, 2)]
        own = [(p != 0) @ ((p < 0).sum(axis=0) / np.maximum((p != 0).sum(axis=0), 1)) for p in products]
        expected = np.transpose(own)
    assert drawn.mean(axis=0) == pytest.approx(expected, abs=4.5 / 4000**0.5)  # no count has an sd above 1


def test_beta_fit_recovers_a_planted_one(rng):
    shared = rng.integers(40, 140, 20_000)
    conflicts = rng.binomial(shared, rng.beta(21.0, 42.1, len(shared)))
    assert nulls.fit_beta(conflicts * 1.0, shared * 1.0) == pytest.approx((21.0, 42.1), rel=0.08)


@pytest.mark.parametrize(("queries", "published"), [(20, 0.104), (100, 0.373), (200, 0.548)])
def test_stable_world_curve_is_near_the_published_one(queries, published):
    """The paper reused its own sparsity mask, which is unpublished. docs/methods/reader-calibration.md has both."""
    ours = nulls.stable_world_expectation(queries, (21.0, 42.1), 32.06, 36, 400)
    assert ours.mean() == pytest.approx(published, abs=3.5 * 2**0.5 * stats.sem(ours))


def test_conflict_and_asymmetry_match_counting_and_scipys_bootstrap(utility, rng):
    cells = np.array([[a, b] for a, b in combinations(np.sign(utility), 2)]).transpose(1, 2, 0, 3).reshape(2, 21, -1)
    product, moved = cells[0] * cells[1], np.abs(cells).sum(axis=0)
    counted = [(product < 0).sum(axis=1), (moved == 2).sum(axis=1), (moved == 1).sum(axis=1)]
    assert np.array_equal(pair_counts(utility), counted)
    ours = Resampling.of(21, 0.05, 0, paper=True).ratio(counted[0], counted[1])
    theirs = stats.bootstrap(counted[:2], lambda a, b: a.sum() / b.sum(), paired=True, method="percentile", rng=rng)
    assert ours.estimate == counted[0].sum() / counted[1].sum()
    assert ours.ci == pytest.approx(tuple(theirs.confidence_interval), abs=0.35 * theirs.standard_error)


def long_table(utility):
    index = pd.MultiIndex.from_product(map(range, utility.shape), names=["r", "q", "d"])
    return pd.DataFrame({"u": utility.ravel()}, index=index).reset_index().dropna()


def test_variance_split_matches_statsmodels_on_a_resample(utility):
    values, counts = np.nan_to_num(utility), resample_counts(21, 0)[1]
    resample = long_table(np.repeat(values, counts.astype(int), axis=1))
    squares = anova_lm(smf.ols("u ~ (C(r) + C(q) + C(d)) ** 2", resample).fit())["sum_sq"]
    order = ["C(d)", "C(q)", "C(q):C(d)", "C(r)", "C(r):C(d)", "C(r):C(q)", "Residual"]
    assert variance.variance_shares(values, counts[None])[0] == pytest.approx(squares[order] / squares.sum(), abs=1e-5)


def test_variance_split_with_missing_cells_matches_pandas(utility):
    rows, squares = long_table(utility), []
    rest = rows["u"] - rows["u"].mean()
    for keys in ("d", "q", "qd", "r", "rd", "rq"):
        effect = rest.groupby([rows[key] for key in keys]).transform("mean")
        rest, squares = rest - effect, [*squares, (effect**2).sum()]
    shares = np.array([*squares, (rest**2).sum()]) / (rows["u"].var() * (len(rows) - 1))
    assert variance.variance_shares(utility, np.ones((1, 21)))[0] == pytest.approx(shares, abs=1e-5)


def test_score_shuffle_matches_a_loop(rng):
    scores = rng.normal(size=(5, 21, 5))

    def share(values):
        utility = values[..., :1] - values[..., 1:]
        means = utility.mean(axis=2)
        effect = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
        return np.mean(effect**2) / utility.var()

    ours = variance.shuffle_tests(scores, "loo", 199, 0)["reader_query"]
    assert ours.observed == pytest.approx(share(scores), abs=1e-5)
    assert same_distribution(ours.null_distribution, [share(rng.permuted(scores, axis=0)) for _ in range(200)])


def test_repeat_test_matches_a_t_test_on_double_centred_means(rng):
    runs = rng.normal(size=(2, 5, 21, 4)) + 0.3 * rng.normal(size=(5, 21, 1))
    means = runs.mean(axis=3)
    means -= means.mean(axis=1, keepdims=True)
    means -= means.mean(axis=2, keepdims=True)
    theirs = stats.ttest_1samp((means[0] * means[1]).mean(axis=0), 0, alternative="greater")
    assert variance.repeat_test(runs) == pytest.approx(theirs.pvalue, rel=1e-3)
    assert variance.repeat_test(runs[:1]) is None
    assert variance.repeat_test(runs[[0, 0]]) is None


def test_repeat_test_does_not_read_skill_and_missing_queries_as_interaction(rng):
    runs = rng.normal(size=(2, 6, 200, 4)) + 3 * np.arange(6)[:, None, None]
    assert variance.repeat_test(np.where(rng.random((6, 200, 1)) < 0.3, np.nan, runs)) > 0.01


def test_retest_recomputes_the_published_attenuation():
    """The paper's counts: of 122 cells nonzero in either run, 107 keep their sign, 2 flip and 13 meet a zero."""
    first = np.array([1.0] * 122 + [0] * 677 + [np.nan])
    second = np.array([1.0] * 107 + [-1] * 2 + [0] * 690 + [1])
    runs = np.stack([first, second]).reshape(2, 1, 100, 8)
    result = retest(replace(array_tensor(runs[0]), runs=runs), 0.138)
    assert (result.cells, result.sign_kept) == (122, 107 / 109)
    assert [round(x, 3) for x in (result.sign_change, result.attenuation)] == [0.123, 0.569]
    assert result.signed_cap == pytest.approx(0.242, abs=0.001)
    assert result.correlation == pytest.approx(stats.pearsonr(first[:-1], second[:-1]).statistic)


def test_rule_values_match_scikit_learns_dcg_and_a_sum(utility, rng):
    predicted, seen = rng.integers(-1, 2, utility.shape) * 1.0, ~np.isnan(utility)

    def ranked(u, p):
        return u[0] if len(u) == 1 else dcg_score([u], [p]) / dcg_score([np.ones(len(u))], [p])

    slow = [
        np.mean(
            [
                ranked(u[at], p[at])
                for u, p, at in zip(utility[:, q], predicted[:, q], seen[:, q], strict=True)
                if at.any()
            ]
        )
        for q in range(21)
    ]
    assert decisions.ranking_value(predicted, utility) == pytest.approx(slow)
    kept = [utility[:, q][seen[:, q] & (predicted[:, q] > 0)].sum() / seen[:, q].sum() for q in range(21)]
    assert decisions.inclusion_value(predicted, utility) == pytest.approx(kept)


def predicted(basis, utility, known, train, *, shrink):
    return rules.BASES[basis](utility, known, np.where(train, 0, 1)).predict(1, train | True, shrink=shrink)


def consensus_of(excess):
    """Of cells (readers, cells) that are also the training cells."""
    values, seen = np.nan_to_num(excess), 1.0 - np.isnan(excess)
    return rules.consensus(values, seen, values @ values.T, seen @ seen.T)


def test_unshrunk_rules_match_plain_means_and_least_squares(rng):
    utility, train = rng.normal(size=(4, 21, 3)), np.arange(21) < 15
    kinds = DocumentFeatures.of(array_tensor(utility))
    pooled, specific = predicted("profile", utility, kinds, train, shrink=False)
    assert pooled[2, 20] == pytest.approx(utility[:, train].mean(axis=(0, 1)))
    assert specific[:, 20] == pytest.approx(utility[:, train].mean(axis=1))

    excess = (utility - pooled)[:, train].reshape(4, -1).T
    agreed = consensus_of(excess.T)
    stacked = np.vstack([np.column_stack([excess * (np.arange(4) != r), agreed[r], np.ones(45)]) for r in range(4)])
    shared = stacked @ np.linalg.lstsq(stacked, excess.T.ravel())[0]
    design = np.column_stack([np.ones(45), excess[:, 1:]])
    together, own = (
        (each - pooled)[:, train].reshape(4, -1) for each in predicted("peers", utility, kinds, train, shrink=False)
    )
    assert together.ravel() == pytest.approx(shared)
    assert own[0] == pytest.approx(design @ np.linalg.lstsq(design, excess[:, 0])[0], abs=1e-5)


def test_consensus_is_the_normal_conditional_mean(rng):
    noise = np.array([0.5, 1, 2, 1])
    excess = rng.normal(size=(1, 20_000, 4)) + rng.normal(size=(4, 20_000, 4)) * noise[:, None, None]
    excess[3, 0, 0] = np.nan
    weights = np.linalg.solve(1 + np.diag(noise[1:3] ** 2), np.ones(2))
    ours = consensus_of(excess.reshape(4, -1))
    assert ours[0, 0] == pytest.approx(weights @ excess[1:3, 0, 0], abs=0.03)


def test_no_rule_sees_the_cell_it_predicts(utility):
    kinds, train = DocumentFeatures.of(array_tensor(utility)), make_folds(21).labels < 6
    changed = utility.copy()
    changed[0, ~train] += 5
    for basis in rules.BASES:
        before, after = (np.array(predicted(basis, each, kinds, train, shrink=True)) for each in (utility, changed))
        assert after[:, 0] == pytest.approx(before[:, 0])


def test_preference_sets_take_helpful_documents_first_then_pad_by_rank():
    utility = np.array([[[-1, 0, np.nan, 2, 1], [1, 1, 9, 9, 0]]])
    assert transfer.preference_sets(utility, 3).astype(int).tolist() == [[[1, 0, 0, 1, 1], [1, 1, 1, 0, 0]]]


def test_transfer_matches_loops_and_exact_enumeration(rng):
    scores, names = rng.random((5, 5, 21)).round(1), tuple("abcde")
    scores[0, 1, :3] = np.nan
    distance = np.abs(np.subtract.outer(*[np.array([0, 1, 2, 4, 8.0])] * 2))
    data = TransferScores(scores=scores, readers=names, queries=tuple(map(str, range(21))))
    ours = transfer.transfer(
        data, np.full(len(data.queries), "", dtype=object), lambda _: {"given": distance}, 30, 4999, 0.05, 0
    )
    regret = {(s, t): scores[t, t] - scores[s, t] for s, t in permutations(range(5), 2)}
    assert ours.t == pytest.approx(stats.ttest_1samp(np.nanmean(list(regret.values()), axis=0), 0).statistic)
    assert ours.regret[0][1] == pytest.approx(np.nanmean(regret[0, 1]))

    per_query = [[None if np.isnan(value) else (value, 1) for value in each] for each in regret.values()]
    halves = draw_halves(np.zeros(21, dtype=int), 30, 0)
    assert ours.reliability.splits == pytest.approx(twin.split_correlations(per_query, halves, "pooled"), abs=1e-5)

    both = np.array([np.nanmean(regret[a, b]) + np.nanmean(regret[b, a]) for a, b in combinations(range(5), 2)])
    every = [
        twin.spearman([distance[who[a], who[b]] for a, b in combinations(range(5), 2)], both)
        for who in permutations(range(5))
    ]
    test = ours.distances["given"]
    assert test.correlation == pytest.approx(every[0], abs=1e-5)
    assert test.p_value == pytest.approx(np.mean(np.abs(every) >= abs(every[0]) - 1e-9), abs=3.5 * 0.5 / 5000**0.5)

    def lead(target, q):
        sources = [s for s in range(5) if s != target and not np.isnan(regret[s, target][q])]
        nearest = [s for s in sources if distance[s, target] == min(distance[sources, target])]
        return np.mean([regret[s, target][q] for s in nearest]) - np.mean([regret[s, target][q] for s in sources])

    assert test.nearest_minus_random.estimate == pytest.approx(
        np.mean([lead(t, q) for t in range(5) for q in range(21)])
    )


def test_set_overlap_by_hand():
    overlap = transfer.set_overlap(np.array([["a|b"], ["a|b"], ["b|c"]], dtype=object))
    assert tuple(vars(overlap).values()) == pytest.approx((1 / 3, 1 / 3, 2, 2))


def test_list_distances_match_their_twins(rng):
    chosen = [[list(rng.permutation(6)[: rng.integers(5)]) for _ in range(21)] for _ in range(4)]
    lists = np.array([[each + [-1] * (4 - len(each)) for each in reader] for reader in chosen])
    for measure, slow in (("rbo", twin.rbo), ("jaccard", lambda a, b: len({*a} & {*b}) / len({*a, *b}))):
        terms = list_terms(lists, measure)
        expected = [
            [1 - slow(a, b) if a and b else np.nan for a, b in zip(x, y, strict=True)]
            for x, y in combinations(chosen, 2)
        ]
        assert (
            pytest.approx(np.array(expected), abs=1e-6, nan_ok=True)
            == np.where(terms.weight > 0, terms.amount, np.nan).T
        )


def test_arms_differ_split_by_split(utility, rng):
    other = rng.normal(size=(2, 21, 4))[[0, 0, 0, 1, 1]] + 0.3 * rng.normal(size=(5, 21, 4))
    first, second = (query_terms(each, "ordinal") for each in (utility, other))
    slow = [
        twin.split_correlations(twin.query_distances(each, "ordinal"), HALVES, "pooled") for each in (utility, other)
    ]
    ours = arm_difference(first, second, HALVES, HALVES, "pooled", 199, 0)
    assert ours.difference.median == pytest.approx(np.nanmedian(slow[1] - slow[0]), abs=1e-5)
    assert arm_difference(first, first, HALVES, HALVES, "pooled", 199, 0).p_value == 1
