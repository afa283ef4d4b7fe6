"""What keeps the commands quick must not change an answer. Speed itself is measured in benchmarks/speed."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy import stats

import snrfloor
from benchmarks.speed.peers import studentised
from property_tests.monte_carlo import SLACK
from snrfloor.analyses.inference.bootstrap import resampled_means
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies import POLICIES
from snrfloor.analyses.readers.splits import correlate
from snrfloor.analyses.readers.terms import query_terms
from snrfloor.analyses.routing import null_draws, refit_test
from snrfloor.core.readers import apply_operator
from snrfloor.studies.plan.routing_trials import RoutingTrials
from tests.policy_twins import plain_refit


@contextmanager
def compilations():
    """Kernels that are lowered, whether they are then compiled or fetched from the cache on disk."""
    seen = []

    def listener(event, *_, **__):
        seen.extend([event] * event.endswith("jaxpr_to_mlir_module_duration"))

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)


@pytest.mark.parametrize("policy", ["ridge", "kmeans-4", "tree"])
@pytest.mark.parametrize(
    ("level", "scale", "apart"), [(1e6, 1.0, 1.0), (0.0, 1e-6, 1.0), (1e6, 1e-6, 1.0), (0.0, 1.0, 1e-5)]
)
def test_single_precision_gives_the_statistic_of_double(policy, level, scale, apart, rng):
    features, folds = rng.normal(size=(400, 3)), make_folds(400)
    delta = level + scale * (0.3 * features[:, 0] + rng.normal(size=400))
    features[:, 1] = features[:, 0] + apart * features[:, 1]
    single = refit_test.refit_statistics([POLICIES[policy].prepare(features, folds)], delta, folds, 19, 0)[0]
    standard = (delta - delta.mean()) / delta.std()
    places = np.asarray(next(null_draws.resampled(np.arange(400.0), folds, 19, 0, "")))
    for draw, order in enumerate(folds.by_row(places).argsort(axis=0).argsort(axis=0).T[:3]):
        scores = plain_refit(POLICIES[policy], features, standard[order], folds)
        assert single[draw] == pytest.approx(studentised(scores, standard[order], folds.labels), abs=1e-3)


def test_reader_distances_match_double_precision_on_tiny_utilities_of_large_scores(rng):
    utility = apply_operator(1e6 + 1e-6 * rng.normal(size=(2, 30, 6)), "loo")
    amount, _ = query_terms(utility, "ordinal")
    assert amount[:, 0] == pytest.approx(
        [1 - stats.spearmanr(a, b).statistic for a, b in zip(*utility, strict=True)], abs=1e-6
    )
    assert query_terms(utility, "signed").amount.sum() == np.sum(utility[0] * utility[1] < 0)


def test_many_pairs_are_ranked_as_scipy_does(rng):
    a, b = rng.integers(20, size=(2, 300, 3)) / 20
    a[:30, 0] = np.nan
    wanted = [stats.spearmanr(x, y, nan_policy="omit").statistic for x, y in zip(a.T, b.T, strict=True)]
    assert correlate(a, b) == pytest.approx(wanted, abs=1e-5)


def test_kept_permutations_and_the_ridges_short_way_change_no_draw(rng, monkeypatch):
    features, delta, folds = rng.normal(size=(400, 3)), rng.normal(size=400), make_folds(400)
    ridge = POLICIES["ridge"].prepare(features, folds)
    quick = refit_test.refit_statistics([ridge], delta, folds, 19, 0)
    monkeypatch.setattr(null_draws, "_KEPT_CELLS", 0)
    assert quick == pytest.approx(refit_test.refit_statistics([ridge.__call__], delta, folds, 19, 0), abs=1e-4)


def test_the_long_bootstrap_has_the_exact_distribution_in_every_part_of_the_table():
    """With one row that is not zero, a resample's sum is binomial. It lies in a first block, a last or the rest."""
    n, draws = 9000, 2000
    for row in (0, 8959, 8999):
        sums = n * resampled_means((np.arange(n) == row)[None] * 1.0, draws, np.random.default_rng(row))[:, 0]
        counts = np.bincount(np.minimum(sums.round().astype(int), 4))
        chances = np.diff([0, *stats.binom.cdf(range(4), n, 1 / n), 1])
        assert np.all(np.abs(counts - draws * chances) < SLACK * np.sqrt(draws * chances))
    assert resampled_means(np.ones((1, n)), 50, np.random.default_rng(0)) == pytest.approx(1)


def test_new_effects_and_sizes_within_a_doubling_compile_nothing():
    world = snrfloor.RewardWorld(features=5)
    trials = RoutingTrials(world, ["ridge"], 4096, 80, 0.05, 0)
    with compilations() as first:
        trials.power(330, 0.1, 0, "auto")
        snrfloor.simulate(replace(world, n=77))
    with compilations() as later:
        for n, size in ((390, 0.2), (500, 0.05)):
            trials.power(n, size, 0, "auto")
            snrfloor.simulate(replace(world, n=77, snr=size, heterogeneity=size))
    assert (bool(first), later) == (True, [])


def test_a_second_command_finds_its_kernels_and_a_closed_form_plan_needs_no_jax(tmp_path):
    variables = {name: value for name, value in os.environ.items() if "JAX" not in name} | {
        "XDG_CACHE_HOME": str(tmp_path)
    }
    code = (
        "import sys; from snrfloor.cli.main import main\ntry: main(['plan', 'mean', '--snr', '0.048'])\n"
        "except SystemExit: print('jax' in sys.modules or 'matplotlib' in sys.modules)\n"
        "import jax; jax.monitoring.register_event_listener(print); jax.jit(abs)(1.0)"
    )
    first, second = (subprocess.check_output([sys.executable, "-c", code], env=variables, text=True) for _ in range(2))
    assert "\nFalse\n" in first
    assert ("cache_hits" in first, "cache_hits" in second) == (False, True)


LIGHT = {
    "a refusal": "audit rewards.csv --features x0,typo",
    "the mean": "audit rewards.csv",
    "features": "audit rewards.csv --features x0,x1",
    "text": "audit rewards.csv --text prompt",
    "choose": "choose runs.csv",
    "evaluate": "evaluate router.json runs.csv",
    "stability": "stability readers.csv --operator loo --no-controls --n-resamples 99",
    "a plan": "plan mean --pilot rewards.csv",
}


def test_small_work_loads_no_heavy_library(tmp_path, rng):
    prompts = [" ".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(300)]
    rewards = snrfloor.simulate(snrfloor.RewardWorld(n=300, features=2))[0].to_frame().assign(prompt=prompts)
    rewards.to_csv(tmp_path / "rewards.csv", index=False)
    runs = snrfloor.simulate(snrfloor.SystemWorld(n=300, systems=3))[0]
    runs.to_frame().to_csv(tmp_path / "runs.csv", index=False)
    snrfloor.choose(snrfloor.simulate(snrfloor.SystemWorld(n=300, systems=3), seed=1)[0]).save(tmp_path)
    snrfloor.simulate("leave-one-out")[0].to_frame().to_csv(tmp_path / "readers.csv", index=False)
    code = f"""
import sys
from snrfloor.cli.main import main
for name, command in {LIGHT}.items():
    try:
        main(command.split())
    except SystemExit as stop:
        heavy = {{"jax", "sklearn", "scipy.stats", "matplotlib"}} & set(sys.modules)
        print("FOUND", name, stop.code, sorted(heavy))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    found = [line for line in printed.splitlines() if line.startswith("FOUND")]
    assert found == [f"FOUND {name} {2 if name == 'a refusal' else 0} []" for name in LIGHT]


@pytest.mark.skipif(not jax.__version__.startswith("0.10."), reason="the flags are kept to this release")
@pytest.mark.parametrize("given", ["", "--xla_dump_to="])
def test_quick_compiling_is_set_before_jax_loads_unless_the_user_has_flags(given):
    variables = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    code = (
        "import os; from snrfloor.cli import main, startup; startup.compile_quickly()\n"
        "import jax; print(jax.jit(abs)(-2), os.environ['XLA_FLAGS'])"
    )
    own = {"XLA_FLAGS": given} if given else {}
    shown = subprocess.check_output([sys.executable, "-c", code], env=variables | own, text=True)
    assert shown.startswith("2 ")
    assert given in shown
    assert ("optimization" in shown) == (not given)


@pytest.mark.parametrize("ones", [(1, 1, 1), (1, 6), (1, 100)])
def test_the_ridges_short_way_ignores_a_fold_whose_scores_are_constant(ones, rng):
    flags = np.column_stack([rng.permutation(200) < count for count in ones]).astype(float)
    folds, features = make_folds(200), (flags - flags.mean(axis=0)) / flags.std(axis=0)
    ridge = POLICIES["ridge"].prepare(features, folds)
    outcomes = next(null_draws.resampled(rng.normal(size=200), folds, 99, 0, ""))
    by_scores = refit_test.statistic_of_scores(folds)(ridge(outcomes), outcomes)
    assert np.asarray(ridge.statistic(outcomes)) == pytest.approx(np.asarray(by_scores), abs=1e-3)
