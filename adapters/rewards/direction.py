"""Whether lower scores are better. Such scores are negated on loading, so that every analysis sees gains."""

import numpy as np

from ...core.arrays import Floats


def negated(scores: Floats) -> Floats:
    """Return the scores, of any shape, with the opposite sign. A zero stays 0.0, and is never printed as -0.0."""
    return 0.0 - np.asarray(scores, dtype=np.float64)
