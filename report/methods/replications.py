"""The methods of a run that repeats either paper's study: of readers, or of hypotheses for a recommender."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.wording import joined
from ...studies.papers.readers.result import ReaderStudy
from ...studies.papers.recommenders.result import Findings, Replication
from . import audit, data, stability
from .paragraph import YUAN, ZHOU, Methods, methods_of

_DATASETS = {"ramdocs": "RAMDocs", "raguard": "RAGuard", "hotpotqa": "HotpotQA", "ctxs": "a file of retrieved passages"}
_DATASETS |= {"own": "our own dataset", "mind": "MIND", "amazon": "Amazon Reviews", "rees46": "REES46"}
_ARMS = {"open": "open answers", "choice": "a forced choice", "verdict": "a verdict of true or false"}
_BRACKETS = "Brackets are 95% confidence intervals."


def methods(result: ReaderStudy | Replication) -> Methods | None:
    """Return the paragraph. A dry run has none."""
    if isinstance(result, ReaderStudy):
        own = None if result.dry_run else _of_readers(result)
    else:
        own = None if result.findings is None else _of_recommender(result, result.findings)
    if own is None:
        return None
    return methods_of([*own, *data.doubts(result.cautions)], result.provenance, brackets=_BRACKETS)


def _own(config: Mapping[str, Any], role: str) -> list[str]:
    """Return the names of the user's own parts in a role."""
    return [part["name"] for part in config["own"] if part["role"] == role]


def _of_readers(result: ReaderStudy) -> Iterator[str]:
    config = result.provenance.settings
    names = [each["name"] for each in config["datasets"]]
    readers = data.named([*_own(config, "reader"), *(each["name"] for each in config["readers"])], "reader")
    yield (
        f"Following {ZHOU.named}, we put {data.counted(result.queries, 'query', 'queries')} from "
        f"{joined([_DATASETS.get(name, name) for name in names])} to {readers}, and asked for "
        f"{joined([_ARMS[arm] for arm in config['arms']])}."
    )
    if "open" in config["arms"]:
        scored_by = data.METRICS.get(config["score"], config["score"])
        if config["judge"] or config["scorer"]:
            scored_by = f"the judge {config['judge']['name']}" if config["judge"] else "a function of our own"
        yield f"Each open answer was scored by {scored_by}."
    yield f"A document's utility is {stability.OPERATORS[config['datasets'][0]['operator']]}."
    arms = result.arms.values()
    if found := next((arm.stability for arm in arms if arm.stability is not None), None):
        yield from stability.analysis(found)
    if any(arm.after_exclusion is not None for arm in arms):
        yield "The analysis was repeated without the readers that the original study's exclusion rule leaves out."
    if any(arm.audits for arm in arms):
        yield (
            "For each reader separately, with no correction for their number, we tested whether evidence helps on "
            "average and whether the question predicts when it does."
        )


def _of_recommender(result: Replication, findings: Findings) -> Iterator[str]:
    summary = findings.summary
    yield (
        f"Following {YUAN.named}, we studied {summary.windows:,} windows of history from {summary.users:,} users of "
        f"{_DATASETS.get(result.dataset, result.dataset)}."
    )
    if result.generator is None:
        yield "No language model was used: hypotheses about each user came from clustering the titles in the history."
    else:
        author = "Our own generator" if _own(result.provenance.settings, "generator") else "The language model"
        yield f"{author} {result.generator} wrote three ranked hypotheses about the user of each window."
    for name in _own(result.provenance.settings, "backbone"):
        yield f"The predictor without hypotheses was our own backbone {name}."
    yield (
        f"The encoder of text was {result.encoder}, and we compared predictors with and without the hypotheses by "
        f"{findings.reward}. Every predictor was fitted on five folds that kept each user's windows together, and each "
        "difference has its own 95% t interval, with users as the independent units."
    )
    if findings.audit is not None and (policies := findings.audit.routing.policies):
        yield (
            "To test whether cheap features predict when the hypotheses help, we used "
            f"{audit.policies_in_words([each.name.replace('_', ' ') for each in policies])}, "
            "with a family-wise error rate of 5%."
        )
