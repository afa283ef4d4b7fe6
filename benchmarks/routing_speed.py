"""routing_test beside scikit-learn's permutation_test_score. Run: python -m benchmarks.routing_speed"""

from statistics import median

from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, permutation_test_score

import snrfloor
from benchmarks.common import hardware, table, timed

DRAWS = 999


def main():
    data, _ = snrfloor.simulate(snrfloor.RewardWorld(n=1263, features=8, heterogeneity=0.109))
    features, delta, routing_test = data.features.to_numpy(), data.delta, snrfloor.routing_test

    def ours():
        return routing_test(features, delta, n_resamples=DRAWS).p_value

    def theirs(folds, jobs):
        splits = KFold(folds, shuffle=True, random_state=0)
        return permutation_test_score(Ridge(), features, delta, cv=splits, n_permutations=DRAWS, n_jobs=jobs)[2]

    cold, p_value = timed(ours)
    warm = median(timed(ours)[0] for _ in range(15))
    rows = [("`routing_test`, 10 folds", f"{warm * 1000 / (DRAWS + 1):.3f}", "", p_value)]
    for folds, jobs in ((10, 1), (5, 1), (10, 2)):
        seconds, p_value = timed(lambda folds=folds, jobs=jobs: theirs(folds, jobs))
        name = f"`permutation_test_score`, {folds} folds, n_jobs={jobs}"
        rows.append((name, f"{seconds * 1000 / (DRAWS + 1):.1f}", f"{seconds / warm:.0f}x", p_value))
    print(hardware())
    title = f"Ridge, N = 1,263, 8 features, {DRAWS} permutations, whole calls. Compiling took {cold - warm:.1f} s more."
    table(title, ("Test", "ms per refit", "Ours is faster by", "p-value"), rows)


if __name__ == "__main__":
    main()
