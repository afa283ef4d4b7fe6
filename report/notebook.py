"""Results as HTML in a notebook."""

from collections.abc import Callable, Iterable
from typing import Any

from ..studies.audit.result import AuditResult
from ..studies.choose.result import ChoiceResult
from ..studies.collect.result import Collected
from ..studies.evaluate.ranked import RankerEvaluation
from ..studies.evaluate.result import Evaluation
from ..studies.papers.readers.result import Collection
from ..studies.papers.recommenders.result import Replication
from ..studies.plan.result import StudyPlan
from ..studies.reproduce.result import Reproduction
from ..studies.result import Result
from ..studies.stability.result import ListStabilityResult, StabilityResult
from ..studies.validate.result import Validation
from .audit import audit_blocks
from .choose import choice_blocks
from .collect import collected_blocks
from .document import Block
from .evaluate import evaluation_blocks
from .page import fragment
from .plan import plan_blocks
from .reader_study import collection_blocks
from .recommender_study import replication_blocks
from .reproduce import reproduction_blocks
from .stability import list_blocks, stability_blocks
from .validate import validation_blocks

_REPORTS: dict[type[Result], Callable[[Any], Iterable[Block]]] = {
    AuditResult: audit_blocks,
    ChoiceResult: choice_blocks,
    Collected: collected_blocks,
    Collection: collection_blocks,
    Evaluation: evaluation_blocks,
    ListStabilityResult: list_blocks,
    RankerEvaluation: evaluation_blocks,
    Replication: replication_blocks,
    Reproduction: reproduction_blocks,
    StabilityResult: stability_blocks,
    StudyPlan: plan_blocks,
    Validation: validation_blocks,
}


def as_html(result: Result) -> str:
    """Return the result's report, as its page has it."""
    blocks_of = next(report for kind, report in _REPORTS.items() if isinstance(result, kind))
    return fragment(blocks_of(result))
