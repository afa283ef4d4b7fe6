"""Judging the rules again without the readers and queries that look like copies."""

from dataclasses import dataclass, replace

import numpy as np

from ...analyses.checks.reader_copies import SuspectedCopies
from ...analyses.readers.decisions import DECISIONS, RuleGain, rule_gains
from ...analyses.readers.known import Known
from ...core.notes import Notes
from ...core.readers import UtilityTensor
from .settings import StabilitySettings
from .splitting import LEAST_QUERIES
from .verdict import READERS_FOR_A_RULE, SUPPORTED, statuses


@dataclass(frozen=True, eq=False)
class Judged:
    """The `gains` of each decision's rules, and the `tensor` that they were measured on, with what is `known` of it."""

    tensor: UtilityTensor
    known: Known
    gains: dict[str, tuple[RuleGain, ...]]

    @staticmethod
    def of(tensor: UtilityTensor, settings: StabilitySettings) -> "Judged":
        known = Known.of(tensor, settings.embed)
        gains = {decision: rule_gains(tensor, decision, settings.alpha, settings.seed, known) for decision in DECISIONS}
        return Judged(tensor, known, gains)

    @property
    def statuses(self) -> dict[str, str]:
        return statuses(self.gains, len(self.tensor.queries))

    def pays_without_peers(self, decision: str) -> bool:
        """Return whether the reader-specific rule that can be served is supported."""
        return self.statuses[decision] == SUPPORTED and self.gains[decision][0].gain.positive


def judged_without_copies(tensor: UtilityTensor, notes: Notes, settings: StabilitySettings) -> Judged:
    """Return the gains that the verdict is to rest on, and add to each caution of copies whether it survives them."""
    whole = Judged.of(tensor, settings)
    suspected = [each for each in notes.cautions if isinstance(each, SuspectedCopies) and not each.minor]
    if not suspected:
        return whole
    readers = np.arange(len(tensor.readers))
    queries = np.arange(len(tensor.queries))
    for caution in suspected:
        readers = np.intersect1d(readers, caution.readers)
        queries = np.intersect1d(queries, caution.queries)

    chosen = whole
    survives = False
    outcome = "Without the copies, too few remain for any verdict."
    if len(readers) >= READERS_FOR_A_RULE and len(queries) >= LEAST_QUERIES:
        distinct = Judged.of(tensor.take(readers, queries, np.arange(len(tensor.documents))), settings)
        survives = distinct.statuses == whole.statuses
        outcome = "The verdict is the same without the copies, but the other figures count them."
        if not survives:
            chosen = distinct
            outcome = "The copies would change the verdict, so it leaves them out. The geometries still count them."
    for caution in suspected:
        notes.reword(caution, replace(caution, message=f"{caution.message} {outcome}", minor=survives))
    return chosen
