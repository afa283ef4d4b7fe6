"""The routing test on plain arrays."""

from typing import Any

import numpy as np

from ...adapters.scores.features import array_table
from ...analyses.inference.folds import make_folds
from ...analyses.policies import as_policy
from ...analyses.policies.candidates import Candidate
from ...analyses.policies.views import Views
from ...analyses.routing.family import METHODS, RoutingTest, check_varies, run_family, why_untestable
from ...core.errors import InputError, check_choice, check_whole


def routing_test(
    features: Any,
    delta: Any,
    groups: Any = None,
    n_resamples: int = 999,
    seed: int = 0,
    *,
    policy: Any = "ridge",
    method: str = "auto",
) -> RoutingTest:
    """Test whether a policy can learn where the call helps more. The null: features do not predict the effect.

    The policy is cross-fitted on ten folds, and refitted on each shuffle of the effects. With independent
    rows the test is exact when the effect is independent of the features, and approximate when only its
    variance depends on them. The mean effect, and the order of the rows and of named columns, change nothing.

    Args:
        features: (n, d) array or DataFrame of what is known before the call. Columns are standardised, and
            a DataFrame's text columns become categories.
        delta: (n,) reward with the call minus reward without.
        groups: (n,) labels of rows that are not independent. A group stays in one fold.
        n_resamples: null draws. The smallest possible p-value is 1 / (n_resamples + 1).
        policy: a built-in policy or its name, a scikit-learn regressor, an EconML learner, or any object with fit
            and score.
        method: "refit", "sequential" (no refits, less power), or "auto", which refits built-in policies on
            up to 50,000 rows.

    >>> x = np.random.default_rng(0).normal(size=(500, 3))
    >>> routing_test(x[:, :2], x[:, 0] + x[:, 2]).p_value
    0.001
    """
    check_whole("n_resamples", n_resamples, 1)
    check_choice("method", method, METHODS)
    table = array_table(features, delta, groups).sorted()
    effects = table.effects[:, 0]
    codes = table.group_codes()
    if reason := why_untestable(len(table), codes):
        raise InputError(reason)
    check_varies(effects, float(np.abs(effects).max()))
    name = policy if isinstance(policy, str) else type(policy).__name__
    learner = as_policy(policy, seed)
    view = Views.of(table).features_for(learner)
    assert view is not None  # `array_table` refuses a table with no features
    candidate = Candidate(name, learner, view)
    folds = make_folds(len(table), codes, seed=seed)
    (test,) = run_family([candidate], effects, folds, n_resamples=n_resamples, seed=seed, method=method)
    return test
