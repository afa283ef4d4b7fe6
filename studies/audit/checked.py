"""An audit with its checks, repeated under any grouping that they suspect."""

from dataclasses import replace

from ...analyses.checks.stage import check_scores
from ...core.cautions import Caution, SuspectedGroups, messages
from ...core.errors import InputError
from ...core.records import Provenance
from ..streaming.checks import check_streamed
from .analysis import audit_sample
from .result import AuditResult
from .sample import Sample
from .settings import AuditSettings

#: Fewer distinct prompts than this may well be kinds of request that will recur, and not copies of examples.
_LEAST_GROUPS = 10


def checked_audit(sample: Sample, settings: AuditSettings, provenance: Provenance) -> AuditResult:
    """Return the audit of the sample, with the cautions of its checks."""
    checks = check_scores(sample.table) if sample.streamed is None else check_streamed(sample.streamed)
    result = audit_sample(sample, settings, provenance)
    cautions = []
    for caution in checks:
        if isinstance(caution, SuspectedGroups) and not caution.minor:
            result, caution = _under_grouping(result, caution, sample, settings)
        cautions.append(caution)
    return replace(result, warnings=(*messages(cautions), *result.warnings), cautions=tuple(cautions))


def _under_grouping(
    result: AuditResult, caution: SuspectedGroups, sample: Sample, settings: AuditSettings
) -> tuple[AuditResult, Caution]:
    """Return the audit to report, and the caution with a sentence on whether the verdict survives the grouping."""
    too_few = _adding(caution, "Grouped that way, they are too few to check the verdict on.")
    if caution.groups.max() + 1 < _LEAST_GROUPS:
        return result, too_few
    grouped_sample = replace(sample, table=replace(sample.table, groups=caution.groups))
    try:
        grouped = audit_sample(grouped_sample, replace(settings, controls=False), result.provenance)
    except InputError:  # a side of the gate has too few groups
        return result, too_few

    action = result.verdict.action
    if grouped.verdict.action == action and action not in ("collect", "stop"):
        outcome = "The verdict survives that grouping, but the intervals shown are too narrow."
        return result, replace(_adding(caution, outcome), minor=True)
    if sample.table.groups is not None:  # the user's own grouping stands
        return result, _adding(caution, f"Grouped that way, the verdict would be {grouped.verdict.action}.")
    outcome = f"This audit groups them. Taken as independent, they would give the verdict {action}."
    return grouped, _adding(caution, outcome)


def _adding(caution: Caution, sentence: str) -> Caution:
    return Caution(caution.code, f"{caution.message} {sentence}", caution.columns)
