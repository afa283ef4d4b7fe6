"""`snrfloor.audit`: reads the data and runs the audit."""

from dataclasses import replace

from ...adapters.rewards.load import load_rewards
from ...adapters.tables.files import Tabular
from ...core.errors import listing
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.rewards import RewardTable
from ...core.settings import takes_settings
from .result import AuditResult
from .settings import AuditSettings
from .table import audit_table, in_order


@takes_settings(AuditSettings)
def audit(data: RewardTable | Tabular, settings: AuditSettings) -> AuditResult:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do."""
    return run_audit(data, settings)


def run_audit(data: RewardTable | Tabular, settings: AuditSettings) -> AuditResult:
    """Read `data` and audit it."""
    with showing(settings.progress):
        loaded = load_rewards(data, settings)
        notes = list(loaded.warnings)
        if not isinstance(data, RewardTable) and not settings.cheap:
            others = f" Unused columns: {listing(loaded.unused)}." if loaded.unused else ""
            notes.append(f"To test routing, name what is known before the call with --features or --text.{others}")
        id_column = settings.id
        if isinstance(data, RewardTable) and data.ids is not None:
            id_column = "id"
        provenance = Provenance(version(), settings.seed, settings.recorded(), loaded.sources)
        rows = in_order(loaded.table, settings)
        dropped = loaded.dropped
        del loaded  # it holds a second copy of the table
        result = audit_table(rows, settings, provenance, notes, id_column)
    return replace(result, dropped=dropped)
