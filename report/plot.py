"""`snrfloor.plot`."""

from matplotlib.figure import Figure

from ..core.errors import InputError
from ..studies.audit.result import AuditResult
from ..studies.choose.result import ChoiceResult
from ..studies.plan.result import StudyPlan
from ..studies.stability.result import ListStabilityResult, StabilityResult
from ..studies.validate.result import Validation
from .audit_options import options_figure
from .choose_figures import frontier_figure
from .plan_figures import curves_figure
from .stability_figures import gains_figure, reliability_figure
from .validate_figures import checks_figure


def plot(result: AuditResult | ChoiceResult | StabilityResult | ListStabilityResult | StudyPlan | Validation) -> Figure:
    """Return a result's main figure, as a Matplotlib `Figure`. Save it with its `savefig`.

    An audit and a choice show quality against cost, a stability result what a rule for each reader gains, preference
    lists their reliabilities, a plan its power curves, and a validation its checks.

    >>> import io, snrfloor
    >>> figure = plot(snrfloor.plan_mean(snr=0.1))
    >>> image = io.BytesIO()
    >>> figure.savefig(image, format="png")
    >>> image.getvalue()[1:4]
    b'PNG'
    """
    if isinstance(result, AuditResult):
        return options_figure(result)
    if isinstance(result, ChoiceResult):
        return frontier_figure(result)
    if isinstance(result, StabilityResult):
        return gains_figure(result)
    if isinstance(result, ListStabilityResult):
        return reliability_figure(result)
    if isinstance(result, StudyPlan):
        return curves_figure(result)
    if isinstance(result, Validation):
        return checks_figure(result)
    raise InputError(
        f"Cannot plot a {type(result).__name__}. Pass the result of audit, choose, stability, validate or a plan."
    )
