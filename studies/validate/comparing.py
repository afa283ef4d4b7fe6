"""Paired differences between methods that saw the same data sets, and the ranking that those bear out."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Floats
from ...core.summary import summarise
from ...core.wording import joined
from .method import Method
from .result import FIGURES, RATES, Cell, Difference, Rank
from .trials import TrialValues

#: Single precision's rounding, as a share of the numbers compared. No smaller difference is real.
_ROUNDING = 1e-6
#: Sign errors are counted among each method's own significant results, and so cannot be paired.
_PAIRED = tuple(name for name in FIGURES if name != "sign_errors")
_MOST_PAIRS_TOLD = 6
#: Trials that lack the rare large values also show too little skew, which this factor makes up for.
_UNSEEN_SKEW = 3


class _Merit(NamedTuple):
    """A figure to rank by: its name in a sentence, 1 if higher is better, and the promise that it rests on."""

    words: str
    sign: int
    rests_on: str | None = None
    breach: str = ""


_RANKED = {
    "power": _Merit("power", 1, "level", "it raises too many false alarms"),
    "rmse": _Merit("root mean squared error", -1),
    "regret": _Merit("regret", -1, "coverage", "it misses its promise too often"),
}


class Entrant(NamedTuple):
    """One method's trials in one world."""

    method: Method
    cell: Cell
    values: TrialValues


def paired_differences(entrants: Sequence[Entrant], alpha: float) -> Iterator[Difference]:
    """Yield the differences in one world, of every two methods that answer the same question. None is `real` yet."""
    if len(entrants) < 2:
        return
    terms = [each.values.terms(alpha) for each in entrants]
    for (first, ours), (second, theirs) in combinations(zip(entrants, terms, strict=True), 2):
        if not first.method.answers_as(second.method):
            continue
        shared = min(first.values.count, second.values.count)
        for name in _figures_to_pair(first.cell, second.cell):
            both = np.stack([ours[name][:shared], theirs[name][:shared]])
            is_paired = ~np.isnan(both).any(axis=0)
            if is_paired.sum() < 2:
                continue
            difference, se, p_value = _paired_test(name, both[:, is_paired], abs(first.cell.truth or 0))
            yield Difference(
                world=first.cell.world,
                settings=first.cell.settings,
                method=first.cell.method,
                against=second.cell.method,
                figure=name,
                difference=difference,
                se=se,
                trials=int(is_paired.sum()),
                p_value=p_value,
                adjusted_p_value=1.0,
                real=False,
            )


def _figures_to_pair(first: Cell, second: Cell) -> list[str]:
    """Return the figures that both have, but for those that would say nothing or repeat another."""
    left_out = set() if first.first_failure or second.first_failure else {"failures"}
    if first.missed or second.missed:
        left_out.add("coverage")
    return [name for name in _PAIRED if name not in left_out and getattr(first, name) and getattr(second, name)]


def _paired_test(name: str, both: Floats, scale: float) -> tuple[float, float, float]:
    """Return a figure's difference, standard error and two-sided p-value, from two methods' terms (2, trials)."""
    ours, theirs = both
    changes = ours - theirs
    if name in RATES:  # McNemar's exact test
        wins, losses = int(np.sum(changes > 0)), int(np.sum(changes < 0))
        return (
            float(changes.mean()),
            _error_of(changes),
            min(2 * special.bdtr(min(wins, losses), wins + losses, 0.5), 1.0),
        )
    if name == "rmse":
        roots = math.sqrt(ours.mean()), math.sqrt(theirs.mean())
        difference, size = roots[0] - roots[1], max(roots)
        se = _error_of(ours / (2 * roots[0] or 1) - theirs / (2 * roots[1] or 1))
    else:
        difference, size, se = float(changes.mean()), float(np.abs(ours).mean()), _error_of(changes)
    rounding = _ROUNDING * (scale + size)
    if abs(difference) <= rounding or changes.mean() == 0:
        return 0.0, se if se > rounding else 0.0, 1.0
    return difference, se if se > _ROUNDING * abs(difference) else 0.0, _t_test(changes)


def _error_of(values: Floats) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values)))


def _t_test(changes: Floats) -> float:
    """Return the p-value of a zero mean, which has to hold far into the tail since many are tested.

    Squared errors are skewed, and trials that lack the rare large ones look too sure. So one more trial counts against
    the finding, at half the largest size, and any skew in its favour is taken out by the Cornish-Fisher term.
    """
    favoured = changes * np.sign(changes.mean())
    padded = np.append(favoured, -np.abs(changes).max() / 2)
    shift = _UNSEEN_SKEW * max(-summarise(favoured).skewness, 0) / (6 * math.sqrt(len(changes)))
    excess = max(float(padded.mean()) / _error_of(padded) - shift, 0)
    quantile = 2 * excess / (1 + math.sqrt(1 + 8 * shift * excess))  # solves t = q + shift (2 q^2 + 1)
    return float(2 * special.stdtr(len(changes) - 1, -quantile))


def with_allowance(differences: Sequence[Difference], alpha: float) -> list[Difference]:
    """Return the differences with Holm's adjustment: the chance that any is wrongly called real is at most alpha."""
    p_values = np.array([each.p_value for each in differences])
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return [
        replace(each, p_value=float(each.p_value), adjusted_p_value=p_value, real=p_value <= alpha)
        for each, p_value in zip(differences, adjusted.tolist(), strict=True)
    ]


def ranks(cells: Sequence[Cell], differences: Sequence[Difference], on_one_target: Collection[str]) -> list[Rank]:
    """Return each method's rank in each world, by each figure of merit in which it was compared.

    Only the methods `on_one_target` are ranked by RMSE: a policy estimates its own gain, which is not another's.
    """
    by_place = {(cell.world, cell.method): cell for cell in cells}
    barred = _barred(cells)
    contests: dict[tuple[str, str], list[Difference]] = defaultdict(list)
    for each in differences:
        truths = (by_place[each.world, name].truth or 0 for name in (each.method, each.against))
        is_one_target = {each.method, each.against} <= {*on_one_target} and math.isclose(*truths)
        if each.figure in _RANKED and (each.figure != "rmse" or is_one_target):
            contests[each.world, each.figure].append(each)

    found = []
    for (world, figure), pairs in contests.items():
        sign = _RANKED[figure].sign
        wins = [
            (each.method, each.against)[:: 1 if sign * each.difference > 0 else -1]
            for each in pairs
            if each.real and (each.method, figure) not in barred and (each.against, figure) not in barred
        ]
        own = []
        for method in dict.fromkeys(name for each in pairs for name in (each.method, each.against)):
            cell = by_place[world, method]
            unranked = barred.get((method, figure))
            own.append(
                Rank(
                    world=world,
                    settings=cell.settings,
                    figure=figure,
                    method=method,
                    value=getattr(cell, figure).value,
                    se=getattr(cell, figure).se,
                    rank=None if unranked else 1 + sum(loser == method for _, loser in wins),
                    beats=tuple(loser for winner, loser in wins if winner == method),
                    unranked=unranked,
                )
            )
        found += sorted(own, key=lambda each: (each.rank or math.inf, -sign * each.value))
    return found


def _barred(cells: Sequence[Cell]) -> dict[tuple[str, str], str]:
    """Return why a method has no rank by a figure, in any world, since it broke what that figure rests on in one."""
    barred = {}
    for cell in cells:
        for figure, merit in _RANKED.items():
            if "completes" in cell.broken:
                barred[cell.method, figure] = "some of its runs failed"
            elif merit.rests_on in cell.broken and (figure != "regret" or cell.missed):
                barred[cell.method, figure] = merit.breach
    return barred


def standings(found: Sequence[Rank], cells: Sequence[Cell], names: Collection[str]) -> list[str]:
    """Return the ranking over all the worlds in sentences, one or two for each figure."""
    if len(names) > 1 and not found:
        return ["Nothing is ranked: no two methods have a power, an error or a regret for one target in one world."]
    sentences = []
    for figure, merit in _RANKED.items():
        own = [each for each in found if each.figure == figure]
        if not own:
            continue
        parts = [f"By {merit.words}, {_wins_in_words(own)}."] if len({e.method for e in own if e.rank}) > 1 else []
        unranked = {each.method: each.unranked for each in own if each.unranked}
        parts += [f"{method} is not ranked by {merit.words}, since {why}." for method, why in unranked.items()]
        unchecked = {each.method for each in own} - {cell.method for cell in cells if cell.false_alarms}
        if figure == "power" and unchecked:
            parts.append("Power can come from false alarms, which no world here checks: add one with nothing to find.")
        sentences.append(" ".join(parts))
    return sentences


def _wins_in_words(found: Sequence[Rank]) -> str:
    wins = Counter((each.method, loser) for each in found for loser in each.beats)
    if not wins:
        return "no difference is shown to be real, and more trials could show one"
    worlds: Mapping[str, set[str]] = defaultdict(set)
    for each in found:
        worlds[each.method].add(each.world)
    told = []
    for (winner, loser), count in wins.most_common(_MOST_PAIRS_TOLD):
        shared = len(worlds[winner] & worlds[loser])
        told.append(f"{winner} beats {loser}" + (f" in {count} of {shared} worlds" if shared > 1 else ""))
    if len(wins) > len(told):
        return f"{', '.join(told)}, and {len(wins) - len(told)} more pairs differ"
    return f"{joined(told)}; no other difference is shown to be real"
