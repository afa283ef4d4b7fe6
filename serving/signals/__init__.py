"""What a reply shows, by which a plan stops or goes on. A built-in signal is a file here, named in `SIGNALS`."""

from . import agreement, confidence, length
from .signal import Signal

SIGNALS = {each.name: each for each in (confidence.SIGNAL, length.SIGNAL, agreement.SIGNAL)}


def signal_named(name: str) -> Signal:
    """Return the built-in signal, or else that of a number which the user supplies."""
    return SIGNALS.get(name) or Signal(name)
