"""What a router remembers of the rows that it was fitted on, so that new rows can be compared with them."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats
from .stored import require, require_shape


@dataclass(frozen=True)
class TrainingProfile:
    """What to expect of new rows from the audited population. The fields are a stored format.

    Attributes:
        rows: the number of audited rows.
        independent_rows: how many they are worth, when each group counts as one.
        budget: the largest share of rows that it was to call on, which is 1 if there was no limit.
        call_share: the share of rows that get an audit's costly call, if that is known.
        score_cuts: (cuts,) some scores, in rising order.
        shares_above: (cuts,) the share of rows that score above each.
        unfamiliar_shares: (columns,) the share of cells that are unfamiliar, for each of the router's encoders.
    """

    rows: float
    independent_rows: float
    budget: float
    call_share: float | None
    score_cuts: Floats
    shares_above: Floats
    unfamiliar_shares: Floats

    def check(self, columns: int) -> None:
        """Raise `DamagedError` if the fields, as read from a file, cannot describe a router of `columns` encoders."""
        require(1 <= self.independent_rows <= self.rows, "'independent_rows' is not from 1 to 'rows'")
        require_shape("score_cuts", self.score_cuts, self.score_cuts.size)
        require((np.diff(self.score_cuts) > 0).all(), "'score_cuts' do not rise")
        require_shape("shares_above", self.shares_above, self.score_cuts.size)
        require_shape("unfamiliar_shares", self.unfamiliar_shares, columns)
        for name in ("budget", "call_share", "shares_above", "unfamiliar_shares"):
            shares = getattr(self, name)
            require(shares is None or np.all((shares >= 0) & (shares <= 1)), f"{name!r} is not a share from 0 to 1")
