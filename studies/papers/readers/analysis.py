"""From an arm's scores to its readers' quality, their stability, and an audit of retrieval for each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ....adapters.own.parts import OwnPartError
from ....adapters.rag.questions import RagQuestion
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.progress import track
from ....core.readers import BASELINES, TOLERANCE
from ....core.statuses import OK, STATUSES
from ...audit.entry import audit
from ...audit.result import AuditResult
from ...stability.entry import stability
from ...stability.result import StabilityResult
from ...stability.splitting import LEAST_READERS
from ...stability.verdict import READERS_FOR_A_RULE
from ..own_policies import OwnPolicies
from .config import Collect
from .result import FEATURES, WITH_EVIDENCE, Arm, ReaderQuality
from .scoring import CLOSED_BOOK, FULL_CONTEXT

# The paper's rule excludes a reader with more parse fallbacks, or fewer nonzero utilities, than these shares.
MOST_FALLBACKS = 0.25
LEAST_NONZERO = 0.05
_QUESTION_WORDS = ("who", "what", "which", "when", "where", "how")


@dataclass(frozen=True, eq=False)
class ArmScores:
    """One arm's tables.

    Attributes:
        rewards: each reader's score on each query without and with evidence, from `retrieval_rewards`.
        transfer: the transfer experiment's scores, if the run has one.
        compare: the scores of another arm to set against these.
    """

    name: str
    scores: pd.DataFrame
    rewards: pd.DataFrame
    transfer: pd.DataFrame | None
    compare: pd.DataFrame | None


def question_features(questions: Sequence[RagQuestion]) -> pd.DataFrame:
    """Return a row for each question, with its id as "query" and its `FEATURES`."""
    rows = []
    for question in questions:
        words = re.findall(r"\w+", question.text)
        capitalised = sum(word[0].isupper() for word in words[1:])
        digits = sum(character.isdigit() for character in question.text)
        asks = next((word.lower() for word in words if word.lower() in _QUESTION_WORDS), "other")
        rows.append((question.id, len(words), capitalised, digits, asks))
    return pd.DataFrame(rows, columns=["query", *FEATURES])


def _by_condition(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the mean scores with a row for each reader and query, and a column for each condition."""
    return scores.groupby(["reader", "query", "condition"], sort=False)["score"].mean().unstack()


def _of_readers(table: pd.DataFrame, readers: Sequence[str]) -> pd.DataFrame:
    return table[table["reader"].isin(readers)]


def retrieval_rewards(scores: pd.DataFrame, features: pd.DataFrame, operator: str) -> pd.DataFrame:
    """Return the scores without and with evidence, for each reader and query that has every score it needs.

    Evidence is the full context, or one document on average. Repeated runs are averaged.
    """
    wide = _by_condition(scores)
    if operator == "loo":
        with_evidence = wide[FULL_CONTEXT]
    else:
        with_evidence = wide.drop(columns=CLOSED_BOOK).mean(axis=1, skipna=False)
    rewards = pd.DataFrame({CLOSED_BOOK: wide[CLOSED_BOOK], WITH_EVIDENCE: with_evidence})
    return rewards.dropna().reset_index().merge(features, on="query")


def audit_retrieval(rewards: pd.DataFrame, seed: int, **options: Any) -> AuditResult:
    """Audit whether evidence helps one reader, given its rows of `retrieval_rewards` and other options of `audit`."""
    return audit(rewards, base=CLOSED_BOOK, costly=WITH_EVIDENCE, features=FEATURES, seed=seed, **options)


def _mean(values: "pd.Series[Any]") -> float | None:
    return None if values.empty else float(values.mean())


def _nonzero_rate(scores: pd.DataFrame, operator: str) -> float | None:
    """Return the share of documents that changed the score in the first run, or None if none can be judged."""
    wide = _by_condition(scores[scores["repeat"] == 1])
    documents = wide.drop(columns=list(BASELINES.values()), errors="ignore")
    changes = documents.sub(wide[BASELINES[operator]], axis=0).melt()["value"].dropna()
    return _mean(changes.abs() > TOLERANCE)


def _why_excluded(fallback_rate: float | None, nonzero_rate: float | None) -> str | None:
    reasons = []
    if fallback_rate is not None and fallback_rate > MOST_FALLBACKS:
        reasons.append(f"parse fallbacks over {MOST_FALLBACKS:.0%}")
    if nonzero_rate is None:
        reasons.append("no utilities")
    elif nonzero_rate < LEAST_NONZERO:
        reasons.append(f"nonzero rate under {LEAST_NONZERO:.0%}")
    return " and ".join(reasons) if reasons else None


def reader_quality(name: str, scores: pd.DataFrame, rewards: pd.DataFrame, operator: str) -> ReaderQuality:
    """Sum up one reader from its own rows of `scores` and `rewards`, and apply the exclusion rule."""
    nonzero_rate = _nonzero_rate(scores, operator)
    fallback_rate = _mean(scores["fallback"][scores["status"] == OK])
    return ReaderQuality(
        reader=name,
        cells={status: int((scores["status"] == status).sum()) for status in STATUSES},
        fallback_rate=fallback_rate,
        nonzero_rate=nonzero_rate,
        closed_book=_mean(rewards[CLOSED_BOOK]),
        with_evidence=_mean(rewards[WITH_EVIDENCE]),
        excluded=_why_excluded(fallback_rate, nonzero_rate),
    )


def _stability_among(
    readers: list[str], title: str, arm: ArmScores, config: Collect, notes: Notes
) -> StabilityResult | None:
    """Return the stability of these readers' differences, or note why there is none."""
    lacking = f"{arm.name}: no stability analysis of {title}."
    if len(readers) < READERS_FOR_A_RULE:
        notes.remark(f"{lacking} That takes {READERS_FOR_A_RULE} readers, not {len(readers)}.")
        return None
    has_geometry = len(readers) >= LEAST_READERS
    transfer = arm.transfer if has_geometry else None
    compare = arm.compare if has_geometry else None
    if transfer is not None:
        transfer = transfer[transfer["source"].isin(readers) & transfer["target"].isin(readers)]
    try:
        return stability(
            _of_readers(arm.scores, readers),
            operator=config.operator,
            transfer=transfer,
            compare=None if compare is None else _of_readers(compare, readers),
            scale={name: group for name, group in config.scales.items() if name in readers},
            n_resamples=config.n_resamples,
            seed=config.seed,
        )
    except InputError as error:
        notes.remark(f"{lacking} {error}")
        return None


def _audits(
    arm: str, rewards: Mapping[str, pd.DataFrame], queries: int, policies: OwnPolicies, seed: int, notes: Notes
) -> dict[str, AuditResult]:
    """Return the audit of each reader whose `rewards` allow one, and note why the others have none."""
    short = [f"{reader} {queries - len(rows):,}" for reader, rows in rewards.items() if len(rows) < queries]
    if short:
        message = f"{arm}: the audits leave out the queries that have a missing score: {', '.join(short)}."
        notes.caution("dropped", message)
    audits = {}
    options = {"policies": policies.beside(None), "highest": list(policies.rules)}
    for reader in track(list(rewards), f"Auditing retrieval ({arm})"):
        try:
            audits[reader] = audit_retrieval(rewards[reader], seed, **options)
        except OwnPartError:
            raise
        except InputError as error:
            notes.remark(f"{arm}: no audit of {reader}. {error}")
    return audits


def analyse_arm(arm: ArmScores, config: Collect, policies: OwnPolicies, notes: Notes) -> Arm:
    """Return every analysis that the arm's scores can support."""
    names = list(dict.fromkeys(arm.scores["reader"]))
    rewards = {name: _of_readers(arm.rewards, [name]) for name in names}
    readers = [reader_quality(name, _of_readers(arm.scores, [name]), rewards[name], config.operator) for name in names]

    scored = [each.reader for each in readers if each.nonzero_rate is not None]
    if unscored := [name for name in names if name not in scored]:
        notes.caution("dropped", f"{arm.name}: left out, with no utility at all: {', '.join(unscored)}.")
    of_all = _stability_among(scored, "all readers", arm, config, notes)
    kept = [each.reader for each in readers if not each.excluded]
    of_kept = None
    if kept != scored:
        of_kept = _stability_among(kept, "the readers that the exclusion rule keeps", arm, config, notes)

    queries = int(arm.scores["query"].nunique())
    audits = _audits(arm.name, rewards, queries, policies, config.seed, notes)
    return Arm(queries=queries, readers=tuple(readers), stability=of_all, after_exclusion=of_kept, audits=audits)
