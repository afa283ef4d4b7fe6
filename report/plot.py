"""`snrfloor.plot`."""

from matplotlib.figure import Figure

from ..core.errors import InputError
from ..studies.audit.result import AuditResult
from ..studies.planning.plan import Plan
from ..studies.stability.result import ListStabilityResult, StabilityResult
from ..studies.validation.result import Validation
from .audit_figures import overview
from .plan import curves_figure
from .stability_figures import reliability_figure
from .validation import checks_figure


def plot(result: AuditResult | StabilityResult | ListStabilityResult | Plan | Validation) -> Figure:
    """A result's main figure: floors and gains, reliability, power curves or checks. Save it with `savefig`."""
    if isinstance(result, AuditResult):
        return overview(result)
    if isinstance(result, StabilityResult | ListStabilityResult):
        return reliability_figure(result)
    if isinstance(result, Plan):
        return curves_figure(result)
    if isinstance(result, Validation):
        return checks_figure(result)
    raise InputError(f"Cannot plot a {type(result).__name__}. Pass the result of audit, stability, validate or a plan.")
