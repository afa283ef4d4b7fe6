"""What a validation returns, and the verdict on each method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd
from scipy import stats

from ...core.records import Provenance, Record
from ...core.wording import signed
from .method import Method
from .tally import FALSE_FAILURE, Cell, evidence_against

SCHEMA_VERSION = 1
FIGURES = ("bias", "rmse", "coverage", "false_alarms", "power", "sign_errors", "true_gain", "regret", "failures")
_NEVER_RAN = (
    " An estimator is called as f(data, seed). A policy is a class or object whose fit(features, delta) returns "
    "something with score(features)."
)
_WORDS = {"unbiased": "no bias", "coverage": "coverage", "level": "false alarms"}


@dataclass(frozen=True, repr=False)
class Judgement(Record):
    """`passed` is None if these worlds and results let none of the method's promises be checked."""

    method: str
    about: str
    passed: bool | None
    summary: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation(Record):
    """Every figure is simulated. `passed` holds if a promise was checked and no method broke one."""

    schema_version: int = SCHEMA_VERSION
    passed: bool
    methods: tuple[Judgement, ...]
    cells: tuple[Cell, ...]
    provenance: Provenance

    def to_frame(self) -> pd.DataFrame:
        """One row per method and world, with each figure and its Monte Carlo error."""
        rows = []
        for cell in self.cells:
            row = {"method": cell.method, "world": cell.world, **cell.settings}
            row |= {"trials": cell.trials, "truth": cell.truth}
            for name in FIGURES:
                figure = getattr(cell, name)
                row |= {name: figure and figure.value, f"{name}_se": figure and figure.se}
            rows.append(row | {"broken": ", ".join(cell.broken)})
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"Validation(passed={self.passed}, cells={len(self.cells)}, summary={str(self)!r})"

    def __str__(self) -> str:
        return "\n".join(each.summary for each in self.methods)


def _breach(cell: Cell, promise: str, alpha: float) -> str:
    if promise == "unbiased" and cell.bias:
        said = f"its bias is {signed(cell.bias.value)} ± {cell.bias.se:.2g}"
    elif promise == "coverage" and cell.coverage:
        said = f"its {100 - 100 * alpha:g}% interval covers {cell.coverage.percent()}"
    elif promise == "level" and cell.false_alarms:
        said = f"its {100 * alpha:g}% test raises {cell.false_alarms.percent()} false alarms"
    else:
        said = f"{round(cell.failures.value * cell.trials) if cell.failures else 0:,} of {cell.trials:,} runs failed "
        said += f"({cell.first_failure})"
    return f"with {cell.world}, {said}"


def judge(name: str, method: Method, cells: Sequence[Cell], alpha: float) -> tuple[Judgement, list[Cell]]:
    """Every check shares one error rate, by Bonferroni's rule. Any failed replicate fails the method."""
    chances = [evidence_against(cell, method.promises, alpha) for cell in cells]
    level, judged = FALSE_FAILURE / max(sum(map(len, chances)), 1), []
    for cell, own in zip(cells, chances, strict=True):
        broken = [promise for promise, chance in own.items() if chance <= level]
        judged.append(replace(cell, broken=(*broken, *["completes"] * bool(cell.first_failure))))
    breaches = [_breach(cell, promise, alpha) for cell in judged for promise in cell.broken]
    checked = [word for promise, word in _WORDS.items() if any(promise in own for own in chances)]
    title = f"{name} ({method.about})"
    if breaches:
        more = f"; and {len(breaches) - 3} more" * (len(breaches) > 3)
        hint = _NEVER_RAN * all(cell.failures is not None and cell.failures.value == 1 for cell in cells)
        return Judgement(name, method.about, False, f"FAIL: {title}: {'; '.join(breaches[:3])}{more}.{hint}"), judged
    if not checked:
        summary = f"Not judged: {title}. Its promises cannot be checked here: add a world with nothing to find."
        return Judgement(name, method.about, None, summary), judged
    trials = min(cell.trials for cell in cells)
    limits = [f"a bias under {stats.norm.isf(level / 2) / trials**0.5:.2g} of its sd"] * ("no bias" in checked)
    if checked != ["no bias"]:
        limits.append(f"an error rate under {min((stats.binom.isf(level, trials, alpha) + 1) / trials, 1):.1%}")
    summary = (
        f"Pass: {title}, checked for {', '.join(checked)}. {trials:,} trials would let {' or '.join(limits)} pass."
    )
    if powers := [cell.power.value for cell in cells if cell.power]:
        summary += f" Its best power, which is not judged, was {max(powers):.0%}."
    return Judgement(name, method.about, True, summary), judged
