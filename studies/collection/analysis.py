"""From an arm's scores to its readers' quality, their stability, and an audit of retrieval for each."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...adapters.models.model import OK, STATUSES
from ...adapters.rag.questions import Question
from ...core.errors import InputError
from ...core.progress import track
from ...core.readers import BASELINES, TOLERANCE
from ..audit.entry import audit
from ..audit.result import AuditResult
from ..stability.entry import stability
from ..stability.result import StabilityResult
from ..stability.splitting import LEAST_READERS
from .config import Collect
from .result import Arm, ReaderQuality

MOST_FALLBACKS = 0.25
LEAST_NONZERO = 0.05
#: What is known of a question before anything is retrieved.
FEATURES = ["words", "capitalised", "digits", "asks"]
_ASKS = ("who", "what", "which", "when", "where", "how")
_CLOSED = BASELINES["single"]


def question_features(questions: Sequence[Question]) -> pd.DataFrame:
    rows = []
    for each in questions:
        words = re.findall(r"\w+", each.text)
        asks = next((word.lower() for word in words if word.lower() in _ASKS), "other")
        counts = sum(word[0].isupper() for word in words[1:]), sum(map(str.isdigit, each.text))
        rows.append((each.id, len(words), *counts, asks))
    return pd.DataFrame(rows, columns=["query", *FEATURES])


def _by_condition(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.groupby(["reader", "query", "condition"], sort=False)["score"].mean().unstack()


def retrieval_rewards(scores: pd.DataFrame, features: pd.DataFrame, operator: str) -> pd.DataFrame:
    """A row for each reader and query that has every score it needs. Repeated runs are averaged."""
    wide = _by_condition(scores)
    helped = wide[BASELINES["loo"]] if operator == "loo" else wide.drop(columns=_CLOSED).mean(axis=1, skipna=False)
    rewards = pd.DataFrame({_CLOSED: wide[_CLOSED], "with_evidence": helped}).dropna().reset_index()
    return rewards.merge(features, on="query")


def audit_retrieval(rewards: pd.DataFrame, seed: int) -> AuditResult:
    """`rewards` are one reader's rows."""
    return audit(rewards, base=_CLOSED, costly="with_evidence", features=FEATURES, seed=seed)


def _mean(values: Any) -> float | None:
    return float(values.mean()) if len(values) else None


def reader_quality(name: str, scores: pd.DataFrame, rewards: pd.DataFrame, operator: str) -> ReaderQuality:
    """`scores` and `rewards` are this reader's rows."""
    wide = _by_condition(scores[scores["repeat"] == 1])
    changes = wide.drop(columns=list(BASELINES.values()), errors="ignore").sub(wide[BASELINES[operator]], axis=0)
    nonzero = _mean(changes.melt()["value"].dropna().abs() > TOLERANCE)
    fallbacks, reasons = _mean(scores["fallback"][scores["status"] == OK]), []
    if fallbacks is not None and fallbacks > MOST_FALLBACKS:
        reasons.append(f"parse fallbacks over {MOST_FALLBACKS:.0%}")
    if nonzero is None or nonzero < LEAST_NONZERO:
        reasons.append("no utilities" if nonzero is None else f"nonzero rate under {LEAST_NONZERO:.0%}")
    cells = {status: int((scores["status"] == status).sum()) for status in STATUSES}
    means = _mean(rewards[_CLOSED]), _mean(rewards["with_evidence"])
    return ReaderQuality(name, cells, fallbacks, nonzero, *means, " and ".join(reasons) or None)


def analyse_arm(
    arm: str,
    scores: pd.DataFrame,
    rewards: pd.DataFrame,
    config: Collect,
    notes: list[str],
    *,
    transfer: pd.DataFrame | None = None,
    compare: pd.DataFrame | None = None,
) -> Arm:
    names = list(dict.fromkeys(scores["reader"]))
    own = {name: rewards[rewards["reader"] == name] for name in names}
    readers = tuple(reader_quality(n, scores[scores["reader"] == n], own[n], config.operator) for n in names)

    def among(kept: list[str], title: str) -> StabilityResult | None:
        if len(kept) < LEAST_READERS:
            notes.append(
                f"{arm}: no stability analysis of {title}. That takes {LEAST_READERS} readers, not {len(kept)}."
            )
            return None
        moved = None if transfer is None else transfer[transfer["source"].isin(kept) & transfer["target"].isin(kept)]
        try:
            return stability(
                scores[scores["reader"].isin(kept)],
                operator=config.operator,
                transfer=moved,
                compare=None if compare is None else compare[compare["reader"].isin(kept)],
                n_resamples=config.n_resamples,
                seed=config.seed,
            )
        except InputError as error:
            notes.append(f"{arm}: no stability analysis of {title}. {error}")
            return None

    scored = [each.reader for each in readers if each.nonzero_rate is not None]
    kept = [each.reader for each in readers if not each.excluded]
    if silent := [name for name in names if name not in scored]:
        notes.append(f"{arm}: left out, with no utility at all: {', '.join(silent)}.")
    everyone = among(scored, "all readers")
    remaining = among(kept, "the readers that the exclusion rule keeps") if kept != scored else None
    audits, queries = {}, int(scores["query"].nunique())
    if short := [f"{name} {queries - len(rows):,}" for name, rows in own.items() if len(rows) < queries]:
        notes.append(f"{arm}: the audits leave out the queries that have a missing score: {', '.join(short)}.")
    for name in track(names, f"Auditing retrieval ({arm})"):
        try:
            audits[name] = audit_retrieval(own[name], config.seed)
        except InputError as error:
            notes.append(f"{arm}: no audit of {name}. {error}")
    return Arm(queries, readers, everyone, remaining, audits)
