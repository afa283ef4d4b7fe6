"""Whether a method keeps its promises, and the sentence that says so."""

from collections.abc import Sequence
from dataclasses import replace

from scipy import stats

from ...core.wording import joined, signed
from .method import Method
from .result import Cell, Judgement
from .targets import TARGETS, interchangeable, no_mean, no_pattern

#: The chance that a method which keeps all its promises fails anyway, over all of its checks.
FALSE_FAILURE = 0.01
_MOST_BREACHES_SHOWN = 3
_PROMISE_WORDS = {"unbiased": "bias", "coverage": "coverage", "level": "false alarms"}
_NULLS: dict[object, str] = {
    no_mean: "the mean effect is zero",
    no_pattern: "the features do not predict the effect",
    interchangeable: "the readers are interchangeable",
}
_HOW_METHODS_ARE_CALLED = (
    "An estimator is called as f(data, seed). A policy is a class or object whose fit(features, delta) returns "
    "something with score(features)."
)


def judge(name: str, method: Method, cells: Sequence[Cell], alpha: float, keep: float) -> tuple[Judgement, list[Cell]]:
    """Return the verdict on a method, and its cells with the promises that each one breaks.

    Every check shares one error rate, by Bonferroni's rule. Any failed replicate fails the method.
    """
    p_values = [_p_values(cell, method.promises, alpha) for cell in cells]
    checks = sum(len(each) for each in p_values)
    level = FALSE_FAILURE / max(checks, 1)
    judged = []
    for cell, by_promise in zip(cells, p_values, strict=True):
        broken = [promise for promise, p_value in by_promise.items() if p_value <= level]
        if cell.first_failure:
            broken.append("completes")
        judged.append(replace(cell, broken=tuple(broken)))

    is_router = method.takes_target and any(cell.regret for cell in cells)
    about = "a router" if is_router else method.about
    if any(cell.missed for cell in cells):
        about = f"a router that is to keep {100 * keep:g}% of the best system's score"
    title = f"{name} ({about})"
    checked = [promise for promise in _PROMISE_WORDS if any(promise in each for each in p_values)]
    passed: bool | None
    if any(cell.broken for cell in judged):
        passed = False
        summary = _failure_summary(title, judged, alpha)
    elif checked:
        passed = True
        summary = _pass_summary(title, judged, checked, level, alpha)
    else:
        passed = None
        why = "Its promises cannot be checked here: add a world with nothing to find."
        summary = f"Not judged: {title}. {'It has a regret, and no promise to check.' if is_router else why}"
    estimand = method.estimand or (TARGETS[method.target].about if method.target in TARGETS else None)
    null = _NULLS.get(method.null, f"{estimand} is zero" if estimand else "there is nothing to find")
    judgement = Judgement(
        method=name,
        about=about,
        passed=passed,
        summary=summary,
        estimand=estimand if any(cell.bias or (cell.coverage and not cell.missed) for cell in cells) else None,
        null=null if any(cell.false_alarms or cell.power for cell in cells) else None,
        checked=tuple(checked),
    )
    return judgement, judged


def _p_values(cell: Cell, promises: Sequence[str], alpha: float) -> dict[str, float]:
    """Return, for each promise that can be checked in this cell, the chance of a miss this large if it were kept."""
    p_values = {}
    if "unbiased" in promises and cell.bias is not None:
        size = 0.0 if cell.truth is None else abs(cell.truth)
        rounding = 1e-6 * size + 1e-300  # single precision's, for an estimator that is exact
        p_values["unbiased"] = 2 * stats.t.sf(abs(cell.bias.value) / max(cell.bias.se, rounding), cell.bias.trials - 1)
    if "coverage" in promises and cell.coverage is not None:
        p_values["coverage"] = _error_rate_p_value(1 - cell.coverage.value, cell.coverage.trials, alpha)
    if "level" in promises and cell.false_alarms is not None:
        p_values["level"] = _error_rate_p_value(cell.false_alarms.value, cell.false_alarms.trials, alpha)
    return p_values


def _error_rate_p_value(rate: float, trials: int, alpha: float) -> float:
    """Return the binomial chance of at least this `rate` of errors, if their true rate is `alpha`."""
    return float(stats.binom.sf(round(trials * rate) - 1, trials, alpha))


def _failure_summary(title: str, cells: Sequence[Cell], alpha: float) -> str:
    breaches = [f"with {cell.world}, {_breach(cell, promise, alpha)}" for cell in cells for promise in cell.broken]
    shown = breaches[:_MOST_BREACHES_SHOWN]
    if len(breaches) > len(shown):
        shown.append(f"and {len(breaches) - len(shown)} more")
    summary = f"FAIL: {title}: {'; '.join(shown)}."
    if all(_failed_runs(cell) == cell.trials for cell in cells):
        summary += f" {_HOW_METHODS_ARE_CALLED}"
    return summary


def _breach(cell: Cell, promise: str, alpha: float) -> str:
    if promise == "unbiased" and cell.bias is not None:
        return f"its bias is {signed(cell.bias.value)} ± {cell.bias.se:.2g}"
    if promise == "coverage" and cell.missed is not None:
        return f"it misses its promise in {cell.missed.percent()} of trials, where {100 * alpha:g}% is allowed"
    if promise == "coverage" and cell.coverage is not None:
        return f"its {100 - 100 * alpha:g}% interval covers {cell.coverage.percent()}"
    if promise == "level" and cell.false_alarms is not None:
        return f"its {100 * alpha:g}% test raises {cell.false_alarms.percent()} false alarms"
    return f"{_failed_runs(cell):,} of {cell.trials:,} runs failed ({cell.first_failure})"


def _failed_runs(cell: Cell) -> int:
    return 0 if cell.failures is None else round(cell.failures.value * cell.trials)


def _pass_summary(title: str, cells: Sequence[Cell], checked: Sequence[str], level: float, alpha: float) -> str:
    """Return a pass, with how large a fault its checks at `level` could have missed."""
    trials = min(cell.trials for cell in cells)
    missable = []
    if "unbiased" in checked:
        missable.append(f"a bias under {stats.norm.isf(level / 2) / trials**0.5:.2g} of its standard deviation")
    if "coverage" in checked or "level" in checked:
        errors_to_fail = stats.binom.isf(level, trials, alpha) + 1
        missable.append(f"an error rate under {min(errors_to_fail / trials, 1):.1%}")
    words = _PROMISE_WORDS | ({"coverage": "missed promises"} if any(cell.missed for cell in cells) else {})
    promises = joined([words[promise] for promise in checked])
    summary = f"Pass: {title} was checked for {promises}. {trials:,} trials could miss {' or '.join(missable)}."
    powers = [cell.power.value for cell in cells if cell.power is not None]
    if powers:
        summary += f" Its best power, which is not judged, was {max(powers):.0%}."
    return summary
