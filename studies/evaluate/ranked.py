"""Judging a rule that `stability` saved, on new scored queries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...adapters.readers.layout import ReaderColumns
from ...adapters.readers.load import load_readers
from ...analyses.checks.readers import check_readers
from ...analyses.readers.decisions import DECISIONS, NO_RULE, gain_by_query, mean_utility
from ...core.amounts import change_between
from ...core.arrays import Floats
from ...core.cautions import Caution, in_doubt
from ...core.errors import InputError, listing
from ...core.readers import UtilityTensor
from ...core.records import Estimate, Provenance, Record, version
from ...core.settings import declared
from ...core.verdict import Verdict
from ...serving.ranker import POOLED, Ranker
from ...serving.rows import as_rows
from ..result import Result
from ..stability.splitting import scored_part
from ..stability.verdict import LEAST_QUERIES
from .promises import on_fitted_rows, promise_verdict
from .result import SCHEMA_VERSION, Check
from .settings import EvaluateSettings

#: The options of `evaluate` that readers' tables have too.
_OF_READERS = ("score", "repeat", "lower_is_better", "higher_is_better", "drop", "encoding")
_WITHOUT_A_RULE = {"ranking": "a random order", "inclusion": "including everything"}


@dataclass(frozen=True, repr=False)
class RuleValue(Record):
    """What one decision's rule gains in utility per document. `over_pooled` is None if it is itself the pooled one."""

    over_no_rule: Estimate
    over_pooled: Estimate | None


@dataclass(frozen=True, repr=False, kw_only=True)
class RankerEvaluation(Result):
    """What a saved reader rule does on `n` new queries. `holds` is False if it is shown to do worse than promised."""

    schema_version: int = SCHEMA_VERSION
    n: int
    holds: bool
    verdict: Verdict
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    decisions: Mapping[str, RuleValue]
    checks: tuple[Check, ...]
    provenance: Provenance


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
    notes = tensor.notes
    notes.add(check_readers(tensor))
    notes.add(on_fitted_rows(ranker.about, tuple(notes.sources)))
    if unseen := sorted(set(tensor.readers) - set(ranker.readers)):
        notes.remark(f"The study did not have the readers {listing(unseen)}, so they get its pooled rule.")

    judged = [decision for decision in DECISIONS if decision != "ranking" or len(tensor.documents) > 1]
    values = {decision: _value(ranker, tensor, decision, settings.alpha) for decision in judged}
    checks = tuple(check for decision, value in values.items() for check in _checks(decision, value))
    action, summary, details = promise_verdict(checks, f"{len(tensor.queries):,} queries")
    return RankerEvaluation(
        n=len(tensor.queries),
        holds=action != "broken",
        verdict=Verdict(action, summary, tuple(details), in_doubt=in_doubt(notes.cautions)),
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=values,
        checks=checks,
        provenance=Provenance(version(), 0, settings.recorded(), tuple(notes.sources)),
    )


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


def _value(ranker: Ranker, tensor: UtilityTensor, decision: str, alpha: float) -> RuleValue:
    rule = getattr(ranker, decision)
    utility = mean_utility(tensor)
    positions = np.tile(np.array(tensor.documents, dtype=object), len(tensor.queries))
    by_row = ranker.utilities(rule, as_rows(_candidates(ranker, tensor)), positions).reshape(-1, *utility.shape[1:])

    def value_of(predicted: Floats) -> Floats:
        return DECISIONS[decision](np.broadcast_to(predicted, utility.shape), utility)

    served = value_of(by_row[ranker.rows_for(rule, np.array(tensor.readers, dtype=object))])
    return RuleValue(
        over_no_rule=gain_by_query(served - value_of(NO_RULE), alpha),
        over_pooled=gain_by_query(served - value_of(by_row[POOLED]), alpha) if rule.is_specific else None,
    )


def _checks(decision: str, value: RuleValue) -> Iterator[Check]:
    yield _check(
        f"do as well as {_WITHOUT_A_RULE[decision]}", value.over_no_rule, is_kept=value.over_no_rule.ci[0] >= 0
    )
    if value.over_pooled is not None:
        yield _check(f"beat the pooled {decision} rule", value.over_pooled, is_kept=value.over_pooled.positive)


def _check(promise: str, gain: Estimate, *, is_kept: bool) -> Check:
    if gain.negative:
        return Check(promise, change_between(gain), "broken", gain)
    return Check(promise, change_between(gain), "kept" if is_kept else "open", gain)
