"""Judging a rule that `stability` saved, on new scored queries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...adapters.readers.layout import ReaderColumns
from ...adapters.readers.load import load_readers
from ...analyses.checks.readers import check_readers
from ...analyses.features.fitted_rows import ScoredRows
from ...analyses.readers.decisions import DECISIONS, NO_RULE, gain_by_query, mean_utility
from ...core.amounts import change_between
from ...core.arrays import Floats
from ...core.errors import InputError, listing
from ...core.readers import UtilityTensor
from ...core.records import Estimate, Provenance, Record, version
from ...core.settings import declared
from ...serving.ranker import POOLED, Ranker
from ...serving.rows import as_rows
from ..stability.splitting import scored_part
from ..stability.verdict import LEAST_QUERIES
from .promises import beats, reaches
from .result import Check, Judgement
from .settings import EvaluateSettings
from .verdict import Sample, on_fitted_rows, promise_verdict, unless_trusted, without_verdict

#: The options of `evaluate` that readers' tables have too.
_OF_READERS = ("score", "repeat", "lower_is_better", "higher_is_better", "drop", "encoding")
_WITHOUT_A_RULE = {"ranking": "a random order", "inclusion": "including everything"}


@dataclass(frozen=True, repr=False)
class RuleValue(Record):
    """What one decision's rule gains in utility per document. `over_pooled` is None if it is itself the pooled one."""

    over_no_rule: Estimate
    over_pooled: Estimate | None


@dataclass(frozen=True, repr=False, kw_only=True)
class RankerEvaluation(Judgement):
    """What a saved reader rule does on new queries."""

    decisions: Mapping[str, RuleValue]


def evaluate_ranker(ranker: Ranker, data: Any, settings: EvaluateSettings) -> RankerEvaluation:
    """Return the evaluation on a table laid out like the study's, or on a tensor."""
    asked = {name: value for name, value in settings.overrides.items() if name not in _OF_READERS}
    if asked or settings.against is not None or settings.against_col is not None:
        raise InputError(
            "A rule from stability is judged alone, on a table like its study's. Leave out the other options."
        )
    tensor = scored_part(load_readers(data, _columns(ranker, data, settings))).without_rounding()
    if len(tensor.queries) < LEAST_QUERIES:
        raise InputError(f"{len(tensor.queries)} queries are too few to judge a rule. Bring {LEAST_QUERIES} or more.")
    sample = Sample(len(tensor.queries), "queries", settings.up_to)
    sample.check_within_limit()
    notes = tensor.notes
    notes.add(check_readers(tensor))
    sketch = ranker.fitted_rows
    has_readers = sketch is not None and set(sketch.systems) <= set(tensor.readers)
    rows = ScoredRows.of_tensor(tensor, sketch.systems) if sketch and has_readers else None
    fitted = on_fitted_rows(ranker, rows, notes.sources)
    notes.add(fitted)
    if unseen := sorted(set(tensor.readers) - set(ranker.readers)):
        notes.remark(f"The study did not have the readers {listing(unseen)}, so they get its pooled rule.")

    judged = [decision for decision in DECISIONS if decision != "ranking" or len(tensor.documents) > 1]
    values = {decision: _value(ranker, tensor, decision, settings.alpha, sample.share_seen) for decision in judged}
    checks = tuple(check for decision, value in values.items() for check in _checks(decision, value))
    verdict = replace(promise_verdict(checks, sample), in_doubt=notes.in_doubt)
    result = RankerEvaluation(
        n=sample.n,
        holds=verdict.action != "broken",
        verdict=verdict,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=values,
        checks=checks,
        provenance=Provenance(version(), 0, settings.recorded(), tuple(notes.sources)),
    )
    if not np.nan_to_num(tensor.runs).any():
        return without_verdict(result, "No verdict: no document changes any score. Check the scoring.")
    return unless_trusted(result, fitted, result.cautions)


def _columns(ranker: Ranker, data: Any, settings: EvaluateSettings) -> ReaderColumns:
    if isinstance(data, UtilityTensor | np.ndarray):
        return ReaderColumns(lower_is_better=ranker.layout.get("lower_is_better", False))
    options = {each.name for each in declared(ReaderColumns)}
    if strange := sorted(set(ranker.layout) - options):
        raise InputError(f"The rule's layout is damaged: it has {listing(strange)}. Save it again.")
    return ReaderColumns(**{**ranker.layout, **settings.overrides})


def _candidates(ranker: Ranker, tensor: UtilityTensor) -> pd.DataFrame:
    """Return a row for each query and document, with the columns that the rule reads."""
    documents = len(tensor.documents)
    frame = pd.DataFrame(index=range(len(tensor.queries) * documents)) if tensor.features is None else tensor.features
    if tensor.evidence_types is not None:
        frame = frame.assign(**{ranker.names["evidence_type"]: tensor.evidence_types.ravel()})
    if tensor.strata is not None:
        frame = frame.assign(**{ranker.names["stratum"]: tensor.strata.repeat(documents)})
    return frame


def _value(ranker: Ranker, tensor: UtilityTensor, decision: str, alpha: float, share_seen: float | None) -> RuleValue:
    rule = getattr(ranker, decision)
    utility = mean_utility(tensor)
    positions = np.tile(np.array(tensor.documents, dtype=object), len(tensor.queries))
    by_row = ranker.utilities(rule, as_rows(_candidates(ranker, tensor)), positions).reshape(-1, *utility.shape[1:])

    def value_of(predicted: Floats) -> Floats:
        return DECISIONS[decision](np.broadcast_to(predicted, utility.shape), utility)

    served = value_of(by_row[ranker.rows_for(rule, np.array(tensor.readers, dtype=object))])
    return RuleValue(
        over_no_rule=gain_by_query(served - value_of(NO_RULE), alpha, share_seen),
        over_pooled=gain_by_query(served - value_of(by_row[POOLED]), alpha, share_seen) if rule.is_specific else None,
    )


def _checks(decision: str, value: RuleValue) -> Iterator[Check]:
    gain = value.over_no_rule
    yield Check(f"do as well as {_WITHOUT_A_RULE[decision]}", change_between(gain), reaches(gain), gain)
    if (more := value.over_pooled) is not None:
        yield Check(f"beat the pooled {decision} rule", change_between(more), beats(more), more)
