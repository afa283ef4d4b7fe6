"""`snrfloor.choose`: reads the data, checks it, and chooses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...adapters.scores.layout import Layout, Needs, given
from ...adapters.scores.read import ScoreData
from ...analyses.choosing.features import router_features
from ...analyses.choosing.goals import GOALS, least_limit
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.policies.base import Policy
from ...analyses.policies.views import View
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.plans import Outcomes, outcomes
from ...core.progress import showing
from ...core.records import Provenance
from ...core.scores import PartialScores, ScoreTable
from ...core.settings import takes_settings
from ...core.verdict import Verdict
from ...core.wording import joined
from ...serving.router import Router
from ...serving.rows import as_rows
from ...serving.rules import Mix
from ..pipeline import Study, load_table, provenance_of
from .analysis import ChoiceAnalysis
from .goal import allowed_systems, goal_on
from .learners import own_policies
from .result import ChoiceResult
from .settings import ChooseSettings

_NEEDS = Needs(command="snrfloor choose", costs="required", fills_gaps=True)


@takes_settings(ChooseSettings)
def choose(data: ScoreData, settings: ChooseSettings) -> ChoiceResult:
    """Find the simplest way to use 2 to 50 priced systems that is shown to meet a goal, and say what it saves.

    `data` is a DataFrame or paths, long or wide (docs/how-to/choose.md), or a table from `load_scores` or
    `simulate`. `price` may be a dict by system, and `prices` a dict of (input, output) prices. The result's
    `router` serves the plan.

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


def run_choose(data: ScoreData, settings: ChooseSettings) -> ChoiceResult:
    """Read `data`, and choose a plan."""
    with showing(settings.progress):
        policies = own_policies(settings)
        table = priced_table(data, settings)
        if settings.embed is not None and not table.text:
            raise InputError("--embed needs a text to embed. Name the prompt's column with --text.")
        table = table.each_way(ScoreTable.sorted)
        features = router_features(table, settings.embed)
        if policies and features is None:
            raise InputError("--policies predict from the request. Name what they read, with --features or --text.")
        return _Choice(settings.alpha, features, policies, settings, provenance_of(table, settings)).run(table)


def priced_table(data: ScoreData, settings: ChooseSettings, needs: Needs = _NEEDS) -> ScoreTable:
    """Return the table that a plan is chosen on, in the order that it came in."""
    table = load_table(
        data, _layout(data, settings), needs, settings.alpha, scores=settings.scores, since=settings.since
    )
    if table.relative:
        raise InputError("A plan is judged by the systems' own scores, which a difference lacks. Name both.")
    return table.each_way(lambda own: replace(own, costs_in_dollars=True))


def _layout(data: ScoreData, settings: ChooseSettings) -> Layout:
    """Return the options that read the table. Slices and segments are categories like any other."""
    layout = settings.as_layout()
    table = data.table if isinstance(data, PartialScores) else data
    if isinstance(table, ScoreTable) and settings.segments in table.features and not layout.all_features:
        return layout  # to name one of a table's own features would drop the others
    return replace(layout, categorical=[*layout.categorical, *layout.slices, *given(settings.segments)], slices=())


@dataclass(frozen=True, eq=False)
class _Choice(Study[ChoiceResult]):
    features: View | None
    policies: Mapping[str, Policy]
    settings: ChooseSettings
    provenance: Provenance

    def analyse(self, table: ScoreTable) -> ChoiceResult:
        settings = replace(self.settings, alpha=self.level(table))
        return ChoiceAnalysis(table, self.features, self.policies, settings, self.provenance).run()

    def conclusion(self, result: ChoiceResult) -> str:
        systems = joined(sorted(result.choice.calls))
        return f"{systems} alone" if result.choice.kind == "single" else f"a {result.choice.kind} of {systems}"

    def withheld(self, result: ChoiceResult, verdict: Verdict) -> ChoiceResult:
        choice = replace(result.choice, meets_goal=False)
        return replace(
            result, verdict=verdict, choice=choice, unproven=None, alternatives=(), more_data=(), limits=(), router=None
        )

    def survives(self, result: ChoiceResult, table: ScoreTable) -> bool:
        """A plan that promises a quality has to be shown to keep it still. Any other has to be chosen again."""
        if result.goal.name not in ("keep", "quality") or result.router is None or not result.choice.meets_goal:
            return Study.survives(replace(self, features=router_features(table, self.settings.embed)), result, table)
        priced = allowed_systems(table, self.settings)
        margins = goal_on(priced, self.settings).own_margins(priced, _outcomes(priced, result.router))
        return least_limit(margins, self.level(table)) >= 0

    def weighed(self, caution: Caution, table: ScoreTable, result: ChoiceResult) -> Caution:
        """Among many systems, drift down the rows matters only if it touches the chosen plan."""
        router = result.router
        if caution.code != "drift" or caution.columns or router is None:
            return caution
        asked = result.goal
        goal = GOALS[asked.name](asked.target, table.systems.index(asked.reference), asked.lower_is_better)
        in_order = np.argsort(table.arrival)
        third = len(in_order) // 3
        for rows in (in_order[:third], in_order[-third:]):
            part = PricedSystems(table.take(rows))
            if goal.margin(part, _outcomes(part, router), self.level(table)).negative:
                outcome = "The plan misses its goal on the first or the last third of the rows."
                return replace(caution, message=f"{caution.message} {outcome}", minor=False)
        outcome = "The plan is not shown to miss its goal on the first or the last third of the rows."
        return replace(caution, message=f"{caution.message} {outcome}", minor=True)


def _outcomes(priced: PricedSystems, router: Router) -> Outcomes:
    if isinstance(router.rule, Mix):
        return priced.mixed(router.rule.shares)
    table = priced.table
    return outcomes(table, router.plan(as_rows(table.features.reindex(range(len(table)))), table.signals))
