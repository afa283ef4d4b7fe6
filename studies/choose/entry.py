"""`snrfloor.choose`: reads the data, checks it, and chooses."""

from dataclasses import replace

from ...adapters.tables.files import Tabular
from ...analyses.checks.confidence import reversed_confidence
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.features import router_features
from ...core.cautions import Caution, SuspectedGroups, in_doubt, messages
from ...core.designs import Design, PartialScores
from ...core.errors import InputError
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.rewards import LEAST_ROWS, too_small
from ...core.scores import ScoreTable
from ...core.settings import takes_settings
from ...core.verdict import Verdict
from ..designs.loading import as_table, systems_of
from ..designs.wording import NO_FIRM_VERDICT, design_sentences
from .analysis import Study
from .result import ChoiceResult
from .settings import ChooseSettings


@takes_settings(ChooseSettings)
def choose(data: ScoreTable | PartialScores | Tabular, settings: ChooseSettings) -> ChoiceResult:
    """Find the simplest way to use 2 to 50 priced systems that is shown to meet a goal, and say what it saves.

    `data` is a DataFrame or paths, long or wide (docs/how-to/choose.md), or a table from `simulate`. `price` may be
    a dict by system, and `prices` a dict of (input, output) prices. The result's `router` serves the plan.

    Here the small model is as good as the large one on easy prompts:

    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> hard = rng.random(2000) < 0.3
    >>> large = rng.random(2000) < 0.9
    >>> rows = pd.DataFrame({"hard": hard, "small": large & ~hard, "large": large})
    >>> result = choose(rows, systems=["small", "large"], price={"small": 0.001, "large": 0.01}, features="hard")
    >>> result.choice.kind, round(result.choice.saving.estimate, 1)
    ('router', 0.6)
    >>> result.router.decide({"hard": False})
    'small'
    """
    return run_choose(data, settings)


def run_choose(data: ScoreTable | PartialScores | Tabular, settings: ChooseSettings) -> ChoiceResult:
    """Read `data`, choose a plan, and add what reading and checking it showed to the result."""
    with showing(settings.progress):
        data, settings = as_table(data, settings)
        loaded = systems_of(data, settings, settings.alpha)
        provenance = Provenance(version(), settings.seed, settings.recorded(), loaded.sources)
        table = loaded.table
        if len(table) < LEAST_ROWS:
            raise too_small(len(table))
        if table.groups is not None and len(set(table.groups)) < 2:
            raise InputError("Every example is in the same group, so there is one observation. Check --group.")
        table = table.sorted()
        loaded = replace(loaded, table=table)
        # The checks would take dollars for units of score.
        checks = [*check_scores(replace(table, costs=None)), *reversed_confidence(table)]

        settings = replace(settings, lower_is_better=loaded.columns.lower_is_better)
        if loaded.design is not None:
            settings = replace(settings, alpha=loaded.design.alpha)
        study = Study(table, router_features(table, settings.embed), settings, provenance, loaded.layout)
        result = study.run()
        for at, caution in enumerate(checks):
            if isinstance(caution, SuspectedGroups) and not caution.minor:
                result, checks[at] = _under_grouping(study, result, caution)
            elif caution.code == "drift" and not caution.columns:
                checks[at] = _under_drift(study, result, caution)
    cautions = (*loaded.cautions, *checks)
    result = _under_design(result, loaded.design)
    return replace(
        result,
        verdict=replace(result.verdict, in_doubt=in_doubt(cautions)),
        warnings=(*loaded.warnings, *messages(checks), *result.warnings),
        cautions=cautions,
        dropped=loaded.dropped,
    )


def _under_design(result: ChoiceResult, design: Design | None) -> ChoiceResult:
    """Return the result with what it rests on. A log that is not sound gets no plan."""
    if design is not None and not design.is_sound:
        verdict = Verdict("collect", NO_FIRM_VERDICT, design_sentences(design))
        choice = replace(result.choice, meets_goal=False)
        return replace(
            result, design=design, verdict=verdict, choice=choice, alternatives=(), more_data=(), router=None
        )
    verdict = replace(result.verdict, details=(*result.verdict.details, *design_sentences(design)))
    return replace(result, design=design, verdict=verdict)


def _under_grouping(study: Study, result: ChoiceResult, suspected: SuspectedGroups) -> tuple[ChoiceResult, Caution]:
    """Return the choice under the suspected grouping, on which a promise is safer, and say whether that changed it."""
    outcome = "Grouped that way, they are too few for any verdict."
    survives = False
    if suspected.groups.max() > 0:
        grouped = replace(study, table=replace(study.table, groups=suspected.groups)).run()
        survives = grouped.choice.kind == result.choice.kind and set(grouped.choice.calls) == set(result.choice.calls)
        kind = "the same" if survives else "another"
        outcome = f"These figures group them. Taken as independent, they would give {kind} kind of plan."
        result = grouped
    return result, Caution(suspected.code, f"{suspected.message} {outcome}", suspected.columns, minor=survives)


def _under_drift(study: Study, result: ChoiceResult, drift: Caution) -> Caution:
    """Return the caution on drift down the rows. Among many systems it matters only if it touches the chosen plan."""
    if study.settings.goal[0] == "worth" or result.router is None:
        return drift
    if study.holds_at_both_ends(result.router):
        outcome = "The plan is not shown to miss its goal on the first or the last third of the rows."
        return replace(drift, message=f"{drift.message} {outcome}", minor=True)
    outcome = "The plan misses its goal on the first or the last third of the rows."
    return replace(drift, message=f"{drift.message} {outcome}", minor=False)
