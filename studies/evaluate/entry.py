"""`snrfloor.evaluate`: reads new scored rows, and holds a router to its promise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...adapters.tables.files import Tabular
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.values import value_beside
from ...analyses.inference.intervals import mean_interval
from ...core.amounts import change_between
from ...core.cautions import Caution, SuspectedGroups, in_doubt, messages
from ...core.designs import PartialScores
from ...core.errors import InputError
from ...core.plans import outcomes
from ...core.records import Estimate, Provenance, version
from ...core.rewards import LEAST_ROWS, RewardTable, too_small
from ...core.score_columns import OutcomeValues, ScoreColumns
from ...core.scores import ScoreTable
from ...core.settings import takes_settings
from ...core.storage import PathLike
from ...core.verdict import Verdict
from ...serving.chooser import Chooser
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ..designs.wording import NO_FIRM_VERDICT, design_sentences
from ..streaming.checks import check_streamed, from_sample, streaming_note
from .audited import audited_trial
from .chosen import chosen_trial
from .ranked import RankerEvaluation, evaluate_ranker
from .result import CallShare, Check, Evaluation, Rivalry
from .rivals import plan_in_column, rivalry
from .settings import EvaluateSettings
from .streamed import OURS, RIVAL
from .trial import Trial
from .verdict import on_fitted_rows, promise_verdict

AnyRouter = Router | Chooser


@takes_settings(EvaluateSettings)
def evaluate(
    router: AnyRouter | Ranker | PathLike, data: Any, settings: EvaluateSettings
) -> Evaluation | RankerEvaluation:
    """Judge a router from `choose`, `audit` or `stability` on new scored rows: does it do what was promised?

    `router` is the object or its file. `data` is a DataFrame or paths, laid out like the rows that it was fitted on.
    The result's `holds` is False only if the promise is shown to be broken.

    >>> import snrfloor
    >>> world = snrfloor.SystemWorld(n=1000, systems=3, features=1)
    >>> router = snrfloor.choose(snrfloor.simulate(world)[0], keep=0.9).router
    >>> new_rows = snrfloor.simulate(world, seed=1)[0].to_frame()
    >>> evaluate(router, new_rows).holds
    True
    >>> new_rows.loc[new_rows["system"] != "s2", "score"] *= 0.5
    >>> evaluate(router, new_rows).holds
    False
    """
    return run_evaluation(router, data, settings)


def run_evaluation(
    given: AnyRouter | Ranker | PathLike, data: Any, settings: EvaluateSettings
) -> Evaluation | RankerEvaluation:
    """Return the evaluation of the router on `data`."""
    router, name = _loaded(given, "The router")
    if isinstance(router, Ranker):
        return evaluate_ranker(router, data, settings)
    rival, rival_name = (None, "") if settings.against is None else _loaded(settings.against, "the other router")
    if isinstance(rival, Ranker):
        raise InputError(
            f"{rival_name} ranks documents, and picks no system. Compare with a router from choose or audit."
        )
    trial = _trial(
        router,
        name,
        data.to_frame() if isinstance(data, RewardTable | ScoreTable | PartialScores) else data,
        settings,
        rival,
    )
    n = len(trial.market.columns)
    if n < LEAST_ROWS:
        raise too_small(n)
    trial, checked = _checked(trial)

    market = trial.market
    alpha = settings.alpha if trial.design is None else trial.design.alpha
    plan, ours = trial.followed(router, OURS)
    value = value_beside(ours, market.columns.alone(trial.goal.reference), trial.goal, alpha)
    gain = mean_interval(market.over_best_mix(ours), None, alpha)
    checks = trial.checks(plan, ours, value, gain, alpha)
    if trial.design is not None and not trial.design.is_sound:
        checks = [replace(check, status="open") for check in checks]
    against = _against(trial, ours, rival, rival_name, replace(settings, alpha=alpha))

    # These rows are scored, so what they show stands however unlike the old ones they are.
    drift = [replace(caution, minor=True) for caution in trial.drift(plan)]
    if len(trial.table) < n:
        drift = [from_sample(caution) for caution in drift]
    cautions = (*trial.cautions, *checked, *drift)
    verdict = _verdict(checks, gain, against, cautions, n)
    verdict = replace(verdict, details=(*verdict.details, *design_sentences(trial.design)))
    if trial.design is not None and not trial.design.is_sound:
        verdict = Verdict("open", NO_FIRM_VERDICT, design_sentences(trial.design), in_doubt=True)
    shares = zip(trial.table.systems, [calls.mean for calls in plan.calls], trial.expected_calls, strict=True)
    return Evaluation(
        **vars(value),
        n=n,
        groups=market.columns.groups,
        dropped=trial.dropped,
        holds=verdict.action != "broken",
        verdict=verdict,
        warnings=(*trial.warnings, *messages([*checked, *drift])),
        cautions=cautions,
        reference=trial.table.systems[trial.goal.reference],
        cost_unit=trial.cost_unit,
        gain=gain,
        promised=trial.promised,
        checks=tuple(checks),
        calls=tuple(CallShare(system, share, expected) for system, share, expected in shares if share or expected),
        against=against,
        design=trial.design,
        provenance=Provenance(version(), 0, settings.recorded(), trial.sources),
    )


def _loaded(given: AnyRouter | Ranker | PathLike, name: str) -> tuple[AnyRouter | Ranker, str]:
    """Return the router, and what messages call it."""
    if isinstance(given, Router | Chooser | Ranker):
        return given, name
    return load_router(given), str(given)


def _trial(router: AnyRouter, name: str, data: Tabular, settings: EvaluateSettings, rival: AnyRouter | None) -> Trial:
    wanted = [*router.needs, *(() if rival is None else rival.needs)]
    if settings.against_col is not None:
        wanted.append(settings.against_col)
    if isinstance(router, Chooser):
        trial: Trial = chosen_trial(router, name, data, settings, rival=rival, wanted=wanted)
    else:
        trial = audited_trial(router, name, data, settings, rival=rival, wanted=wanted)
    if trial.streamed is not None:
        note = streaming_note(len(trial.market.columns), len(trial.table), "the checks for repeats, scales and drift")
        trial = replace(trial, warnings=(*trial.warnings, note))
    leak = on_fitted_rows(router.about, trial.sources)
    return replace(trial, warnings=(*trial.warnings, *messages(leak)), cautions=(*trial.cautions, *leak))


def _checked(trial: Trial) -> tuple[Trial, list[Caution]]:
    """Return the trial with any suspected copies grouped, and the cautions that its scores give cause for."""
    table = trial.table
    if trial.streamed is not None:
        return trial, list(check_streamed(replace(trial.streamed, sample=replace(table, costs=None))))
    unnamed = table.unnamed.reindex(range(len(table))).assign(
        **{str(name): cells.to_numpy() for name, cells in table.extra.items()}
    )
    cautions = list(check_scores(replace(table, costs=None, extra=table.features, unnamed=unnamed)))
    for at, caution in enumerate(cautions):
        if isinstance(caution, SuspectedGroups) and not caution.minor and caution.groups.max() >= LEAST_ROWS:
            grouped = ScoreColumns.of(replace(table, groups=caution.groups))
            trial = replace(trial, market=replace(trial.market, columns=grouped))
            cautions[at] = Caution(
                caution.code, f"{caution.message} These figures group them.", caution.columns, minor=True
            )
    return trial, cautions


def _against(
    trial: Trial, ours: OutcomeValues, rival: AnyRouter | None, name: str, settings: EvaluateSettings
) -> Rivalry | None:
    market = trial.market
    if rival is not None:
        _, theirs = trial.followed(rival, RIVAL)
    elif settings.against_col is not None:
        name = settings.against_col
        table = trial.table
        assert table.costs is not None
        plan = plan_in_column(market, table.costs, table.extra[name], ours.cost.mean)
        theirs = OutcomeValues.held(market.columns.parts, outcomes(table, plan))
    else:
        return None
    return rivalry(market, ours, theirs, name, settings.alpha, lower_is_better=trial.goal.lower_is_better)


def _verdict(
    checks: Sequence[Check], gain: Estimate, against: Rivalry | None, cautions: Sequence[Caution], n: int
) -> Verdict:
    action, summary, details = promise_verdict(checks, f"{n:,} examples")
    details.append(f"At equal spend it {_standing(gain)} the best fixed mix: {change_between(gain)} in score.")
    if against is not None:
        details.append(f"At equal spend it {_standing(against.gain)} {against.name}: {change_between(against.gain)}.")
    return Verdict(action, summary, tuple(details), in_doubt=in_doubt(cautions))


def _standing(gain: Estimate) -> str:
    if gain.positive:
        return "beats"
    return "loses to" if gain.negative else "is not shown to differ from"
