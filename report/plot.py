"""`snrfloor.plot`."""

from matplotlib.figure import Figure

from ..core.errors import InputError
from ..studies.audit_result import AuditResult
from ..studies.stability_result import ListStabilityResult, StabilityResult
from .audit_figures import overview
from .stability_figures import reliability_figure


def plot(result: AuditResult | StabilityResult | ListStabilityResult) -> Figure:
    """An audit's floors and gain curves, or reliability against its nulls. Save it with `savefig`."""
    if isinstance(result, AuditResult):
        return overview(result)
    if isinstance(result, StabilityResult | ListStabilityResult):
        return reliability_figure(result)
    raise InputError(f"Cannot plot a {type(result).__name__}. Pass the result of audit() or stability().")
