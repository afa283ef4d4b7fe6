"""`snrfloor.audit`: reads the data and runs the audit."""

from dataclasses import dataclass, replace

import numpy as np

from ...adapters.scores.read import ScoreData
from ...analyses.routing.family import check_varies
from ...core.commands import command_line, typed_files
from ...core.errors import InputError, listing
from ...core.progress import showing
from ...core.records import Provenance
from ...core.scores import BASE, COSTLY, ScoreTable
from ...core.settings import takes_settings
from ...core.verdict import Verdict
from ..pipeline import Study, load_table, naming_unscored, provenance_of
from .analysis import audit_table
from .pricing import priced_pair
from .result import AuditResult
from .settings import PAPER_NEEDS_BOTH, AuditSettings


@takes_settings(AuditSettings)
def audit(data: ScoreData, settings: AuditSettings) -> AuditResult:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do.

    `data` is a DataFrame, one or more paths (docs/reference/input.md), or a table from `load_scores` or
    `simulate`. Rows from files also have the column `file`. Without `system`, each file is one
    system, and of two files the first is the base.

    `policies` may be a list, or a dict by name, of built-in names, policies and scikit-learn regressors.

    Bad input raises `InputError`, with the cause and the remedy. No row is ever dropped silently.

    Here the large model helps only on hard prompts, so a router saves the other calls:

    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> hard = rng.random(400) < 0.5
    >>> small = rng.random(400) < np.where(hard, 0.3, 0.9)
    >>> rows = pd.DataFrame({"hard": hard, "small": small, "large": rng.random(400) < 0.85})
    >>> result = audit(rows, base="small", costly="large", features="hard", cost=0.2, policies="ridge")
    >>> result.verdict.action
    'route'
    >>> result.router.decide(pd.DataFrame({"hard": [True, False]})).tolist()
    [True, False]
    """
    return run_audit(data, settings)


def run_audit(data: ScoreData, settings: AuditSettings) -> AuditResult:
    """Read `data`, and audit it."""
    with showing(settings.progress):
        table = load_table(data, settings.as_layout(), settings.needs, settings.alpha, settings.seed)
        if table.estimated and settings.protocol == "paper":
            raise InputError(PAPER_NEEDS_BOTH)
        if settings.up_to is None and not table.estimated:  # otherwise the routing test makes no draws
            settings.check_draws()
        table = table.each_way(lambda own: prepared(own, settings))
        result = _Audit(settings.alpha, settings, provenance_of(table, settings)).run(table)
    return replace(result, verdict=replace(result.verdict, command=_next_command(data, settings, result)))


def prepared(table: ScoreTable, settings: AuditSettings) -> ScoreTable:
    """Return the table priced, and in the order of its content. With `--up-to` the rows stay as they came."""
    notes = table.notes
    if table.features.columns.empty and not settings.needs.known_before(settings.as_layout()):
        others = f" Unused columns: {listing(table.unnamed.columns)}." if len(table.unnamed.columns) else ""
        notes.remark(f"To test routing, name what is known before the call with --features or --text.{others}")
    if settings.up_to is not None and len(table) > settings.up_to:
        notes.remark(
            f"Only the first {settings.up_to:,} of {len(table):,} examples are used, since the error rates hold up to "
            "the size that was named in advance."
        )
        table = table.take(np.arange(settings.up_to))

    table = priced_pair(table, settings.cost, settings.worth)
    effect, cost = table.effect(), table.alone(COSTLY).cost
    size = max(table.summary(values).size for values in (table.alone(BASE).score, table.alone(COSTLY).score, cost))
    for values in (effect, effect - cost):
        with naming_unscored(notes):
            check_varies(np.array(table.summary(values).bounds), size)
    if settings.gate_rule is not None:  # the unsorted rows still know their lines, which a refusal names
        settings.gate_rule.holds(table.extra)
    return table.take(table.order() if settings.up_to is None else np.arange(len(table)))


@dataclass(frozen=True, eq=False)
class _Audit(Study[AuditResult]):
    settings: AuditSettings
    provenance: Provenance

    def analyse(self, table: ScoreTable) -> AuditResult:
        return audit_table(table, replace(self.settings, alpha=self.level(table)), self.provenance)

    def conclusion(self, result: AuditResult) -> str:
        return f"the verdict {result.verdict.action}"

    def conclusion_on(self, table: ScoreTable) -> str:
        return self.conclusion(replace(self, settings=replace(self.settings, controls=False)).analyse(table))

    def withheld(self, result: AuditResult, verdict: Verdict) -> AuditResult:
        return replace(result, verdict=verdict, router=None)


def _next_command(data: ScoreData, settings: AuditSettings, result: AuditResult) -> str | None:
    """Return the command to repeat while collecting, if there is one that can be typed."""
    files = typed_files(data)
    policies = settings.policies or []
    can_be_typed = isinstance(policies, str | list | tuple) and all(isinstance(each, str) for each in policies)
    if result.verdict.up_to is None or settings.up_to is not None or files is None or not can_be_typed:
        return None
    looking_again = replace(settings, up_to=result.verdict.up_to, controls=None, protocol="calibrated")
    return command_line("audit", files, looking_again)
