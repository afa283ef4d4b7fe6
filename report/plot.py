"""`snrfloor.plot`."""

from matplotlib.figure import Figure

from ..core.errors import InputError
from ..studies.audit_result import AuditResult
from .audit_figures import overview


def plot(result: AuditResult) -> Figure:
    """The result's main figure: for an audit, both floors and the gain curves. Save it with `savefig`."""
    if isinstance(result, AuditResult):
        return overview(result)
    raise InputError(f"Cannot plot a {type(result).__name__}. Pass the result of audit().")
