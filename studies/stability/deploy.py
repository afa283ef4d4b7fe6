"""The rule that a stability study justifies, fitted on all its queries and ready to save."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...adapters.readers.layout import ReaderColumns
from ...analyses.readers.decisions import prepared
from ...analyses.readers.rules import fit_profile
from ...core.arrays import Ints
from ...core.readers import UtilityTensor
from ...core.records import plain
from ...serving.ranker import NAMED_PARTS, Kinds, Ranker, UtilityRule
from .copies import Judged


def fit_ranker(judged: Judged, columns: ReaderColumns, documents: Sequence[str], about: Mapping[str, Any]) -> Ranker:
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


def _rule(judged: Judged, decision: str, query: Ints, document: Ints) -> UtilityRule:
    """Return one decision's rule. `query` and `document` (kinds,) give a cell of each kind."""
    utility, known, scale = prepared(judged.tensor, judged.known, decision)
    fitted = fit_profile(utility, known, np.ones(utility.shape[1], dtype=bool), shrink=True)
    by_kind = fitted.by_kind.pooled[:1, query, document]
    weights = fitted.weights
    if judged.pays_without_peers(decision):
        by_kind = np.vstack([by_kind, fitted.by_kind.specific[:, query, document]])
        weights = np.vstack([weights, weights + fitted.own_weights])
    return UtilityRule(by_kind=by_kind * scale, weights=weights * scale)
