"""Every command that reads scores, set to run quickly. A new one is a function and a line of `COMMANDS`."""

import os
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cache
from tempfile import TemporaryDirectory
from unittest import mock

import snrfloor
from tests.contracts.layouts import FEATURES, LAYOUTS, sound_study

QUICK = {"policies": "ridge", "n_resamples": 19, "controls": False}
#: A routing plan for this gain checks its pilot, and simulates nothing. Its effect is the gain over the noise.
TINY_GAIN = 1e-6


def _names_systems(written):
    """Files that each hold one system are taken in their order."""
    return len(written.files) > 1 or not written.systems or bool({"systems", "base", "delta"} & set(written.options))


def _pair(written):
    names = {} if _names_systems(written) else dict(zip(("base", "costly"), written.systems, strict=True))
    return names | _worth(written)


def _worth(written):
    """A pair's dollars have to be weighed against its scores."""
    return {"worth": 1.0} if "prices" in written.options and "worth" not in written.options else {}


def audit(written, **settings):
    quick = QUICK if written.options.get("features") else {"controls": False}
    return snrfloor.audit(written.files, **_pair(written) | written.options | quick | settings)


def choose(written):
    named = {} if _names_systems(written) or "score" in written.options else {"systems": written.systems}
    costs = {} if {"price", "prices"} & set(written.options) else {"cost_col": "usd"}
    return snrfloor.choose(written.files, keep=0.9, **named | costs | written.options)


def plan_mean(written):
    return snrfloor.plan_mean(pilot=written.files, effect=0.05, **_pair(written) | written.options)


def plan_routing(written, gain=TINY_GAIN):
    options = _pair(written) | {"features": FEATURES} | written.options
    return snrfloor.plan_routing(pilot=written.files, gain=gain, policy="ridge", share=0, trials=100, **options)


def plan_labels(written):
    return snrfloor.plan_labels(written.files, effect=0.05, price=0.01, **_pair(written) | written.options)


def training_study():
    return replace(sound_study(n=1200, seed=1), options={"features": FEATURES})


@cache
def fitted(command, layout):
    """Return the router that the command fits on other rows of this layout, and the options that it read them with."""
    with TemporaryDirectory() as folder, chdir(folder):
        written = LAYOUTS[layout](training_study())
        result = audit(written, n_resamples=39) if command == "audit" else choose(written)
    assert len(set(result.router.decide([{"length": length, "topic": "law"} for length in (0.0, 1.0)]))) == 2
    return result.router, written.options | ({"cost_col": "usd"} if command == "choose" else {})


@dataclass(frozen=True)
class Command:
    """`figures` takes a result to the numbers that depend on the data, and `size` to any count of examples."""

    call: Callable
    figures: Callable
    size: Callable | None = lambda result: result.n
    router_from: str | None = None
    layouts: tuple = tuple(LAYOUTS)

    def run(self, study, layout):
        return self.run_on(LAYOUTS[layout](study), layout)

    def run_on(self, written, layout):
        router = () if self.router_from is None else fitted(self.router_from, layout)
        with mock.patch.dict(os.environ, written.environment):
            return self.call(written, *router)


def evaluate(written, router, saved_options):
    """Only what differs from the router's own layout is passed."""
    options = {name: value for name, value in written.options.items() if saved_options.get(name) != value}
    return snrfloor.evaluate(router, written.files, **options | ({} if router.promise else _worth(written)))


def _spread(*estimates):
    return [number for each in estimates for number in (each.estimate, *each.ci)]


def _of_choice(result):
    systems = sorted(result.systems, key=lambda system: system.name)
    return _spread(*(system.score for system in systems), result.choice.score, result.choice.cost)


def _of_evaluation(result):
    return _spread(result.score, result.cost, result.gain)


COMMANDS = {
    "audit": Command(audit, lambda result: _spread(result.mean_effect)),
    "choose": Command(choose, _of_choice),
    "evaluate_audit": Command(evaluate, _of_evaluation, router_from="audit"),
    "evaluate_choose": Command(evaluate, _of_evaluation, router_from="choose"),
    "plan_mean": Command(plan_mean, lambda plan: [plan.n, *_spread(plan.pilot)], lambda plan: plan.pilot.rows),
    "plan_routing": Command(plan_routing, lambda plan: [plan.effect / TINY_GAIN], size=None),
    "plan_labels": Command(plan_labels, lambda plan: [plan.n, plan.labels], size=None, layouts=("judged",)),
}
CELLS = [(name, layout) for name, command in COMMANDS.items() for layout in command.layouts]
