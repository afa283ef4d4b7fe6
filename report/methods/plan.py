"""The methods of a study plan."""

from ...studies.plan.result import StudyPlan
from .paragraph import Methods, methods_of


def methods(plan: StudyPlan) -> Methods:
    """Return the paragraph."""
    return methods_of([plan.summary, plan.simulation or ""], plan.provenance)
