"""Routers that are evaluated on a growing file, in worlds that put them exactly on the line of their promise.

Both "kept" and "broken" are then errors, and each is allowed alpha / 2.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

import snrfloor

LOOKS = 20
SYSTEMS = ["small", "large"]
PRICES = {"small_cost": 0.001, "large_cost": 0.01}


def right_or_wrong(rng, n, small, large=0.9):
    return pd.DataFrame({"small": 1.0 * (rng.random(n) < small), "large": 1.0 * (rng.random(n) < large), **PRICES})


def grouped(rng, n, small):
    """Each user has five requests, and the small system suits some users far better than others."""
    rows = right_or_wrong(rng, n, rng.beta(4 * small, 4 * (1 - small), n // 5).repeat(5))
    return rows.assign(user=np.arange(n) // 5)


def skewed_scores(rng, n, small):
    return pd.DataFrame({"small": small * rng.exponential(size=n), "large": 0.9 * rng.exponential(size=n), **PRICES})


def skewed_costs(rng, n, cost):
    """Costs are lognormal, with a skewness of 6. The dearer system is no better, so the plan is the small one."""
    return right_or_wrong(rng, n, 0.9, 0.8).assign(small_cost=cost * rng.lognormal(-0.5, 1, n))


def gated(rng, n, gain):
    """The large system gains this much where the request is hard, and nothing elsewhere."""
    hard = rng.random(n) < 0.4
    return right_or_wrong(rng, n, 0.5, 0.5 + gain * hard)[SYSTEMS].assign(hard=hard)


@dataclass(frozen=True)
class Setting:
    """Rows are drawn with the level `fitted` for the fit, and with the level `on_the_line` afterwards."""

    draw: Callable
    fitted: float
    on_the_line: float
    options: dict = field(default_factory=dict)
    check: int = 0


SETTINGS = {
    "keep": Setting(right_or_wrong, 0.87, 0.81, {"keep": 0.9}),
    "keep, groups": Setting(grouped, 0.87, 0.81, {"keep": 0.9, "group": "user"}),
    "keep, skewed scores": Setting(skewed_scores, 0.87, 0.72, {"keep": 0.8}),
    "quality": Setting(right_or_wrong, 0.87, 0.8, {"quality": 0.8}),
    "spend, skewed costs": Setting(skewed_costs, 0.0015, 0.002, {"spend": 0.002}),
    "worth": Setting(right_or_wrong, 0.87, 0.81, {"worth": 0.1}),
    "an audit's gate": Setting(gated, 0.4, 0.1, {"gate": "hard == 1", "cost": 0.1}, check=1),
}


@cache
def router_of(name):
    setting = SETTINGS[name]
    rows = setting.draw(np.random.default_rng(0), 10_000, setting.fitted)
    if "gate" in setting.options:
        return snrfloor.audit(rows, base="small", costly="large", controls=False, **setting.options).router
    chosen = snrfloor.choose(rows, systems=SYSTEMS, of="large", **setting.options)
    assert chosen.choice.calls == {"small": 1}
    return chosen.router


def statuses(name, trial, final_rows, *, up_to, level=None):
    """The status of the promise at each look. A look that gives no verdict is "none"."""
    setting = SETTINGS[name]
    rows = setting.draw(np.random.default_rng([1, trial]), final_rows, level or setting.on_the_line)
    for look in range(1, LOOKS + 1):
        result = snrfloor.evaluate(router_of(name), rows[: final_rows * look // LOOKS], up_to=up_to)
        has_verdict = result.holds or result.verdict.action == "broken"
        yield result.checks[setting.check].status if has_verdict else "none"


def first_verdict(name, trial, final_rows, *, up_to, level=None):
    """What a user ends with who stops as soon as the promise is not open."""
    return next(
        (each for each in statuses(name, trial, final_rows, up_to=up_to, level=level) if each != "open"), "open"
    )
