"""What a router remembers of the rows that it was fitted on, so that new rows can be compared with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from .stored import OPTIONAL, require, require_shape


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
        mean_scores, score_errors: (k,) each system's mean score, where higher is better, and its standard error. They
            are empty if only differences were known, or if the file does not have them.
        best_scores, mean_costs: (k,) each system's best score, likewise, and its mean cost. Either may be empty.
        least_gain: the lower limit of an audited router's gain over random calls, or 0 if that is not known.
        other_calls: (k,) each system's share of calls by a second measure: on an audit's own rows, or on a plan's
            held-out ones. Text encodes with more spread on the rows of the fit, so any share in between is expected.
        fitted_shares_above: (cuts,) likewise, `shares_above` on an audit's own rows. Either may be empty.
    """

    rows: float
    independent_rows: float
    budget: float
    call_share: float | None
    score_cuts: Floats
    shares_above: Floats
    unfamiliar_shares: Floats
    mean_scores: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)
    score_errors: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)
    best_scores: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)
    mean_costs: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)
    least_gain: float = field(default=0.0, metadata=OPTIONAL)
    other_calls: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)
    fitted_shares_above: Floats = field(default_factory=lambda: np.empty(0), metadata=OPTIONAL)

    def could_matter(self, systems: int) -> Bools:
        """Return which systems (k,) would beat every mix of the others at their cost, were they a little better.

        A little is three standard errors, with the others one worse. If the means are not known, all could.
        """
        scores, errors, costs = self.mean_scores, self.score_errors, self.mean_costs
        could = np.ones(systems, dtype=bool)
        if not (scores.size and costs.size):
            return could
        worse = scores - errors
        for at, cost in enumerate(costs):
            cheaper, dearer = (costs <= cost) & (np.arange(systems) != at), costs > cost
            share = (cost - costs[cheaper, None]) / (costs[dearer] - costs[cheaper, None])
            mixes = np.append((1 - share) * worse[cheaper, None] + share * worse[dearer], worse[cheaper])
            could[at] = (scores[at] + 3 * errors[at] >= mixes).all()
        return could

    def check(self, columns: int, systems: int) -> None:
        """Raise `DamagedError` if the fields, as read from a file, do not fit so many encoders and systems."""
        for name in ("mean_scores", "score_errors"):
            require_shape(name, getattr(self, name), systems if self.mean_scores.size else 0)
        require((self.score_errors >= 0).all(), "'score_errors' are negative")
        require(1 <= self.independent_rows <= self.rows, "'independent_rows' is not from 1 to 'rows'")
        require_shape("score_cuts", self.score_cuts, self.score_cuts.size)
        require((np.diff(self.score_cuts) > 0).all(), "'score_cuts' do not rise")
        require_shape("shares_above", self.shares_above, self.score_cuts.size)
        require_shape("unfamiliar_shares", self.unfamiliar_shares, columns)
        of_systems = dict.fromkeys(("best_scores", "mean_costs", "other_calls"), systems)
        for name, size in (of_systems | {"fitted_shares_above": self.score_cuts.size}).items():
            require_shape(name, getattr(self, name), size if getattr(self, name).size else 0)
        for name in ("budget", "call_share", "shares_above", "unfamiliar_shares", "other_calls", "fitted_shares_above"):
            shares = getattr(self, name)
            require(shares is None or np.all((shares >= 0) & (shares <= 1)), f"{name!r} is not a share from 0 to 1")


@dataclass(frozen=True)
class RowSketch:
    """A sample of hashes by which `evaluate` recognises the fitted rows. The fields are a stored format.

    Attributes:
        systems: those whose scores are hashed.
        keys: the columns that tell most rows apart. Each is hashed with the scores.
        plain: other columns, which are hashed with the scores all together. That is a row's content.
        rows, pairs: the number of rows, and of contents that stood exactly twice.
        checksum: a hash of all the contents, in any order. It is also the salt of the `hashes`.
        share: the share of the rows' hashes that are kept.
        hashes: (at most 1,024,) the smallest ones.
    """

    systems: tuple[str, ...]
    keys: tuple[str, ...]
    plain: tuple[str, ...]
    rows: float
    pairs: float
    checksum: float
    share: float
    hashes: Ints

    def check(self, systems: Sequence[str]) -> None:
        """Raise `DamagedError` if the fields, as read from a file, cannot describe the rows of these systems."""
        require(self.systems and set(self.systems) <= set(systems), "its 'fitted_rows' are of other systems")
        require(self.rows >= 1 and 0 <= self.pairs <= self.rows < 2**53, "its 'fitted_rows' are miscounted")
        require(0 <= self.checksum < 2**53, "its 'checksum' is out of range")
        require(0 < self.share <= 1, "'share' is not a share above 0")
        require_shape("hashes", self.hashes, self.hashes.size)
