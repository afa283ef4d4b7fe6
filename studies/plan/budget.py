"""What `collect` would spend of a budget, and what it can expect to save, going by a pilot."""

from dataclasses import replace

import numpy as np

from ...core.amounts import dollars, requests
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.progress import showing, track
from ...core.records import Estimate
from ...core.scores import ScoreTable
from ...core.seeds import stream
from ...core.wording import joined, rounded
from ..choose.entry import priced_table, run_choose
from ..choose.result import ChoiceResult
from ..collect.race import BATCH, replay
from .result import BudgetPlan, Curve, noted
from .settings import ChoicePlanSettings

_MOST_QUESTIONS = 50_000
#: Of the `trials`, one in this many is a whole replayed study.
_TRIALS_A_STUDY = 4
_CURVE_POINTS = 40
#: A study that spends less than this share of its budget was stopped by something else.
_MOST_OF_IT = 0.9


def run_budget_plan(settings: ChoicePlanSettings) -> BudgetPlan:
    """Replay studies on the pilot's examples, drawn again and again, and read the saving off its outlook."""
    assert settings.budget is not None
    with showing(settings.progress):
        pilot = run_choose(settings.pilot, settings)
        table = priced_table(settings.pilot, settings)
        notes = pilot.notes
        notes.sources += pilot.provenance.inputs
        if table.observed is not None:
            if table.observed.kind != "partial":
                raise InputError("A pilot for a budget has each system's own scores. Leave out --logged and --label.")
            is_full = np.asarray(table.observed.is_seen.all(axis=0))
            if is_full.sum() < 2:
                raise InputError("Fewer than two systems have all of the pilot's examples. Run two on all of them.")
            thin = [name for name, has_all in zip(table.systems, is_full, strict=True) if not has_all]
            notes.remark(f"The pilot stopped asking {joined(thin)}, and so does this study.")
            full = table.observed.of_systems(np.flatnonzero(is_full).tolist())
            assert isinstance(full, ScoreTable)
            table = full
        studies = [_study(table, settings, at) for at in track(range(settings.trials // _TRIALS_A_STUDY), "Replaying")]
    sizes, calls, bills = np.transpose(studies)
    n, cost = rounded(float(np.median(sizes))), float(np.median(bills))
    if n <= pilot.n and cost < _MOST_OF_IT * settings.budget:
        raise InputError(
            f"More than the pilot's {pilot.n:,} questions would not pay {requests(settings.volume)}. Run choose on the "
            "pilot, or raise --volume or --n."
        )
    if n < max(pilot.n, BATCH):
        raise InputError(
            f"{dollars(settings.budget)} pays for about {n:,} questions, and the pilot has {pilot.n:,}. Raise --budget."
        )
    saving, shown = float(_savings(pilot, np.array([n]))[0]), float(_savings(pilot, np.array([pilot.n]))[0])
    reference = next(each.cost for each in pilot.systems if each.name == pilot.goal.reference)
    assert isinstance(reference, Estimate)
    bill = reference.estimate * settings.volume
    axis = np.linspace(pilot.n, 2 * n, _CURVE_POINTS)
    values = tuple(_savings(pilot, axis).tolist())
    return BudgetPlan(
        kind="budget",
        solved_for="n",
        reachable=True,
        n=n,
        effect=saving,
        power=None,
        answer_range=(float(sizes.min()), float(sizes.max())),
        calls=rounded(float(np.median(calls))),
        cost=cost,
        pilots_saving=shown,
        dollars_saved=saving * bill,
        summary=(
            f"A study of about {n:,} questions would cost {dollars(cost)}, and can expect to save {saving:.0%} of "
            f"{pilot.goal.reference}'s cost, or {dollars(saving * bill)} {requests(settings.volume)}."
        ),
        details=(
            f"The pilot's {pilot.n:,} examples already show a saving of {shown:.0%}. The larger one assumes that their "
            "estimates hold, so its luck carries over. What a router would learn from more is left out.",
            f"{len(studies)} studies were replayed on those examples, dropping systems and stopping as collect does. "
            f"To put {n:,} questions to all {len(table.systems)} systems would cost "
            f"{dollars(n * float(np.mean(np.asarray(table.costs).sum(axis=1))))}.",
        ),
        curves=(
            Curve("choose", "examples", "expected saving", tuple(axis.tolist()), values, (0.0,) * len(axis), answer=n),
        ),
        **noted(settings, notes),
    )


def _study(pilot: ScoreTable, settings: ChoicePlanSettings, number: int) -> tuple[int, int, float]:
    """Return the questions, calls and bill of one study on examples, or groups, drawn from the pilot's."""
    groups = pilot.group_codes()
    units = np.arange(len(pilot)) if groups is None else groups
    members = np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])
    most = settings.n or _MOST_QUESTIONS
    drawn = stream(settings.seed, f"study {number}").integers(len(members), size=-(-most * len(members) // len(pilot)))
    table = pilot.take(np.concatenate([members[at] for at in drawn])[:most])
    if groups is not None:
        table = replace(table, groups=np.repeat(np.arange(len(drawn)), np.bincount(units)[drawn])[:most])
    counts = replay(table, settings, budget=float(settings.budget or 0))
    bill = np.sum(np.asarray(table.costs), where=np.arange(len(table))[:, None] < counts)
    return int(counts.max()), int(counts.sum()), float(bill)


def _savings(pilot: ChoiceResult, sizes: Floats) -> Floats:
    """Return the savings that so many examples would show. Within the outlook, they go as 1 / sqrt(n)."""
    now = pilot.choice.saving.estimate if pilot.choice.meets_goal and pilot.choice.saving else 0.0
    points = [
        (pilot.n, now),
        *((pilot.n + each.more_rows, each.meets_goal * (each.saving or 0)) for each in pilot.more_data),
    ]
    known, savings = np.transpose(points)
    return np.asarray(np.interp(-(sizes**-0.5), -(known**-0.5), savings))
