"""`snrfloor.plot`."""

from matplotlib.figure import Figure

from ..core.errors import InputError
from ..studies.result import Result
from .register import entry_of, report_of


def plot(result: Result) -> Figure:
    """Return a result's main figure, as a Matplotlib `Figure`. Save it with its `savefig`.

    An audit and a choice show quality against cost, a stability result what a rule for each reader gains, preference
    lists their reliabilities, a plan its power curves, and a validation its phase diagrams or else its checks. The
    evaluation of a served plan's log shows its quality and saving over time.

    >>> import io, snrfloor
    >>> figure = plot(snrfloor.plan_mean(snr=0.1))
    >>> image = io.BytesIO()
    >>> figure.savefig(image, format="png")
    >>> image.getvalue()[1:4]
    b'PNG'
    """
    draw = report_of(result).figure if entry_of(type(result)) else None
    if draw is None:
        raise InputError(
            f"Cannot plot a {type(result).__name__}. Pass the result of audit, choose, stability, validate or a plan."
        )
    return draw(result)
