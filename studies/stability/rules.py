"""The rules of a stability study: judged without readers and queries that look like copies, then fitted to serve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.readers.layout import ReaderColumns
from ...analyses.checks.reader_copies import SuspectedCopies
from ...analyses.features.fitted_rows import ScoredRows, sketch_of
from ...analyses.readers.decisions import DECISIONS, RuleGain, prepared, rule_gains
from ...analyses.readers.document_features import DocumentFeatures
from ...analyses.readers.rules import Profile
from ...core.arrays import Ints
from ...core.notes import Notes
from ...core.readers import UtilityTensor
from ...core.records import plain
from ...serving.ranker import NAMED_PARTS, Kinds, Ranker, UtilityRule
from .settings import StabilitySettings
from .splitting import LEAST_QUERIES
from .verdict import READERS_FOR_A_RULE, SUPPORTED, statuses


@dataclass(frozen=True, eq=False)
class RuleGains:
    """The `gains` of each decision's rules, and the `tensor` that they were measured on, with what is `known` of it."""

    tensor: UtilityTensor
    known: DocumentFeatures
    gains: dict[str, tuple[RuleGain, ...]]

    @staticmethod
    def of(tensor: UtilityTensor, settings: StabilitySettings) -> "RuleGains":
        known = DocumentFeatures.of(tensor, settings.embed)
        gains = {decision: rule_gains(tensor, decision, settings.alpha, settings.seed, known) for decision in DECISIONS}
        return RuleGains(tensor, known, gains)

    @property
    def statuses(self) -> dict[str, str]:
        return statuses(self.gains, len(self.tensor.queries))

    def pays_without_peers(self, decision: str) -> bool:
        """Return whether the reader-specific rule that can be served is supported."""
        return self.statuses[decision] == SUPPORTED and self.gains[decision][0].gain.positive


def judged_without_copies(tensor: UtilityTensor, notes: Notes, settings: StabilitySettings) -> RuleGains:
    """Return the gains that the verdict is to rest on, and add to each caution of copies whether it survives them."""
    whole = RuleGains.of(tensor, settings)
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
        distinct = RuleGains.of(tensor.take(readers, queries, np.arange(len(tensor.documents))), settings)
        survives = distinct.statuses == whole.statuses
        outcome = "The verdict is the same without the copies, but the other figures count them."
        if not survives:
            chosen = distinct
            outcome = "The copies would change the verdict, so it leaves them out. The geometries still count them."
    for caution in suspected:
        notes.reword(caution, replace(caution, message=f"{caution.message} {outcome}", minor=survives))
    return chosen


def fit_ranker(judged: RuleGains, columns: ReaderColumns, documents: Sequence[str], about: Mapping[str, Any]) -> Ranker:
    """Return, for each decision, the reader-specific rule if it is shown to pay, and otherwise the pooled one.

    Only the basis that needs no other reader's scores can be served. `documents` are in the order that was given.
    """
    tensor = judged.tensor
    _, first_cells = np.unique(judged.known.layers[-1].kinds, return_index=True)
    query, document = np.divmod(first_cells, len(tensor.documents))
    unused = [""] * len(first_cells)
    kinds = Kinds(
        positions=tuple(tensor.documents[at] for at in document),
        types=tuple(unused if tensor.evidence_types is None else tensor.evidence_types[query, document]),
        strata=tuple(tensor.strata[query] if tensor.strata is not None and judged.known.uses_strata else unused),
    )
    layout = _layout(tensor, columns)
    return Ranker(
        about=plain(about),
        readers=tensor.readers,
        documents=tuple(label for label in documents if label in tensor.documents),
        kinds=kinds,
        columns=judged.known.columns,
        ranking=_rule(judged, "ranking", query, document),
        inclusion=_rule(judged, "inclusion", query, document),
        names={part: str(layout.get(part, part)) for part in NAMED_PARTS},
        label_columns=tuple(columns.item_columns),
        layout=plain(layout),
        fitted_rows=sketch_of(ScoredRows.of_tensor(tensor, [min(tensor.readers)])),
    )


def _layout(tensor: UtilityTensor, columns: ReaderColumns) -> dict[str, Any]:
    """Return the options that read a table like the study's. A tensor's table is the one that its `to_frame` gives."""
    layout = {name: value for name, value in columns.given().items() if name not in ("drop", "encoding")}
    for part in NAMED_PARTS:
        if not isinstance(layout.get(part, ""), str):  # an array's labels name no column
            del layout[part]
    if tensor.scores is not None:
        layout["operator"] = tensor.operator
    if tensor.features is not None:
        layout["features"] = [name for name in tensor.features if name not in tensor.text]
        layout["text"] = tensor.text
    return layout


def _rule(judged: RuleGains, decision: str, query: Ints, document: Ints) -> UtilityRule:
    """Return one decision's rule. `query` and `document` (kinds,) give a cell of each kind."""
    utility, known, scale = prepared(judged.tensor, judged.known, decision)
    fitted = Profile(utility, known, np.zeros(utility.shape[1], dtype=np.int64)).fit(1, shrink=True)
    kinds = known.layers[-1].kinds[query, document]
    by_kind = fitted.pooled[:, kinds]
    weights = fitted.weights
    if judged.pays_without_peers(decision):
        by_kind = np.vstack([by_kind, fitted.specific[:, kinds]])
        weights = np.vstack([weights, weights + fitted.own_weights])
    return UtilityRule(by_kind=by_kind * scale, weights=weights * scale)
