"""What a reader study is planned to show."""

from dataclasses import dataclass

from ...analyses.readers.terms import GEOMETRIES
from ...core.errors import check_choice
from ..stability.splitting import Splitting
from .question import power_text
from .settings import RULE_GOALS, ReaderPlanSettings

_SPLITS = 100
#: A gap is judged by a tail of the splits, which takes more of them.
_GAP_SPLITS = 400
_DIFFERENCES = {
    "activity": "which documents move them",
    "ordinal": "how they rank documents",
    "signed": "which documents help or harm them",
}
_GEOMETRY_BEHIND = {"gap": "ordinal", "ranking": "ordinal", "inclusion": "signed"}


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What a reader study is to show, and how it will split its queries.

    Attributes:
        name: "reliability", "structure", "gap" or one of `RULE_GOALS`.
        geometry: the one whose stability is the plan's effect.
        decision, rule_pays: for a goal about the verdict, which decision, and whether it is to be "supported".
        level: what a study's statistic must exceed: the reliability to reach, and otherwise zero.
        on_average: whether the expected reliability is to reach `level`. Otherwise the goal is met with a power.
    """

    name: str
    geometry: str
    decision: str | None
    rule_pays: bool
    level: float
    on_average: bool
    splitting: Splitting

    @staticmethod
    def of(settings: ReaderPlanSettings) -> "Goal":
        """Return the goal that the settings name, which by default is to detect structure."""
        check_choice("geometry", settings.geometry, GEOMETRIES)
        if settings.reliability is None:
            name = settings.detect or "structure"
            level = 0.0
        else:
            name = "reliability"
            level = settings.reliability
        splits = _GAP_SPLITS if name == "gap" else _SPLITS
        decision, rule_pays = RULE_GOALS.get(name, (None, False))
        return Goal(
            name=name,
            geometry=_GEOMETRY_BEHIND.get(decision or name, settings.geometry),
            decision=decision,
            rule_pays=rule_pays,
            level=level,
            on_average=name == "reliability" and settings.n is None and settings.power is None,
            splitting=Splitting(
                aggregate=settings.aggregate, n_splits=splits, alpha=settings.alpha, seed=settings.seed
            ),
        )

    def phrase(self, power: float) -> str:
        """Return the goal as words that follow "to", such as "detect an ordinal-signed gap with 80% power"."""
        if self.decision is not None:
            claim = f"reader-specific {self.decision} pays"
            if not self.rule_pays:
                claim = f"one {self.decision} rule does about as well as reader-specific ones"
            return f"show with {power_text(power)} power that {claim}"
        if self.name == "gap":
            return f"detect an ordinal-signed gap with {power_text(power)} power"
        if self.name == "structure":
            return f"detect lasting differences in {_DIFFERENCES[self.geometry]}, with {power_text(power)} power"
        reliability = f"{self.geometry} reliability of {self.level:g}"
        if self.on_average:
            return f"reach an expected {reliability}"
        return f"show {reliability} with a chance of {power_text(power)}"
