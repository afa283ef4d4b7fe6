import pandas as pd
import pytest
from econml.dml import CausalForestDML, LinearDML
from econml.dr import LinearDRLearner
from econml.grf import CausalForest
from econml.iv.dml import OrthoIV
from econml.metalearners import TLearner, XLearner
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

import snrfloor
from snrfloor.analyses.policies import as_policy

NUISANCES = {"model_y": LinearRegression(), "model_t": DummyClassifier(), "discrete_treatment": True}
LINEAR = [
    LinearDML(**NUISANCES),
    LinearDRLearner(model_regression=LinearRegression(), model_propensity=DummyClassifier()),
    TLearner(models=LinearRegression()),
    XLearner(models=LinearRegression(), propensity_model=DummyClassifier()),
]
FORESTS = [
    CausalForestDML(**NUISANCES, n_estimators=20, drate=False, n_jobs=1),
    CausalForest(20, n_jobs=1),
    TLearner(models=RandomForestRegressor(10, min_samples_leaf=10)),
]


def name(learner):
    return type(learner).__name__


@pytest.fixture
def features(rng):
    return rng.normal(size=(400, 2))


@pytest.mark.parametrize("learner", LINEAR, ids=name)
def test_a_linear_econml_learner_gives_least_squares_of_the_effect(features, rng, learner):
    delta = 2 + features[:, 0] + rng.normal(size=400)
    wanted = LinearRegression().fit(features, delta).predict(features)
    assert as_policy(learner).fit(features, delta).score(features) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("learner", FORESTS, ids=name)
def test_an_econml_forest_finds_a_u_and_not_noise_and_is_seeded(features, rng, learner):
    def run(delta):
        return snrfloor.routing_test(features, delta, policy=learner)

    noise = rng.normal(size=400)
    assert run(features[:, 0] ** 2 + noise).p_value < 1e-3
    assert run(noise) == run(noise)
    assert run(noise).p_value > 0.01


def test_an_econml_learner_is_audited_and_validated(features, rng):
    rows = pd.DataFrame({"x": features[:, 0], "d": features[:, 0] + rng.normal(size=400)})
    result = snrfloor.audit(rows, delta="d", features="x", policies=LINEAR[0], cost=0.1)
    assert result.verdict.policy == "LinearDML"
    assert result.router.decide([{"x": -1}, {"x": 1}]).tolist() == [False, True]
    world = snrfloor.RewardWorld(n=300, features=2, heterogeneity=0.8)
    (cell,) = snrfloor.validate(LINEAR[2], world, trials=20).cells
    assert (cell.failures.value, cell.power.value) == (0, 1)


def test_a_learner_that_needs_an_instrument_is_refused(features):
    with pytest.raises(snrfloor.InputError, match=r"OrthoIV\.fit needs Z"):
        snrfloor.routing_test(features, features[:, 0], policy=OrthoIV())
