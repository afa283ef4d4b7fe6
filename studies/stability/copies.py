"""Judging the rules again without the readers and queries that look like copies."""

from dataclasses import dataclass, replace

import numpy as np

from ...analyses.checks.reader_copies import SuspectedCopies
from ...analyses.readers.decisions import DECISIONS, RuleGain, rule_gains
from ...core.notes import Notes
from ...core.readers import UtilityTensor
from .splitting import LEAST_QUERIES, LEAST_READERS
from .verdict import statuses


@dataclass(frozen=True, eq=False)
class Judged:
    """The `gains` of each decision's rules, and the `tensor` that they were measured on."""

    tensor: UtilityTensor
    gains: dict[str, tuple[RuleGain, ...]]

    @staticmethod
    def of(tensor: UtilityTensor, alpha: float, seed: int) -> "Judged":
        return Judged(tensor, {decision: rule_gains(tensor, decision, alpha, seed) for decision in DECISIONS})

    @property
    def statuses(self) -> dict[str, str]:
        return statuses(self.gains, len(self.tensor.queries))


def judged_without_copies(tensor: UtilityTensor, notes: Notes, alpha: float, seed: int) -> Judged:
    """Return the gains that the verdict is to rest on, and add to each caution of copies whether it survives them."""
    whole = Judged.of(tensor, alpha, seed)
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
    if len(readers) >= LEAST_READERS and len(queries) >= LEAST_QUERIES:
        distinct = Judged.of(tensor.take(readers, queries, np.arange(len(tensor.documents))), alpha, seed)
        survives = distinct.statuses == whole.statuses
        outcome = "The verdict is the same without the copies, but the other figures count them."
        if not survives:
            chosen = distinct
            outcome = "The copies would change the verdict, so it leaves them out. The geometries still count them."
    for caution in suspected:
        notes.reword(caution, replace(caution, message=f"{caution.message} {outcome}", minor=survives))
    return chosen
