"""What a reader study is planned to show."""

from dataclasses import dataclass

from ...analyses.readers.terms import GEOMETRIES
from ...core.errors import check_choice
from ..stability.splitting import Splitting
from .question import power_text
from .settings import ReaderPlanSettings

_SPLITS = 100
#: A gap is judged by a tail of the splits, which takes more of them.
_GAP_SPLITS = 400


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What a reader study is to show, and how it will split its queries.

    Attributes:
        name: "reliability", "structure" or "gap".
        geometry: the one whose stability is the plan's effect. For a gap it is "ordinal".
        level: what a study's statistic must exceed: the reliability to reach, and otherwise zero.
        on_average: whether the expected reliability is to reach `level`. Otherwise the goal is met with a power.
    """

    name: str
    geometry: str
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
        return Goal(
            name=name,
            geometry="ordinal" if name == "gap" else settings.geometry,
            level=level,
            on_average=name == "reliability" and settings.n is None and settings.power is None,
            splitting=Splitting(
                aggregate=settings.aggregate, n_splits=splits, alpha=settings.alpha, seed=settings.seed
            ),
        )

    @property
    def geometries(self) -> tuple[str, ...]:
        """The geometries that a study has to measure."""
        return ("ordinal", "signed") if self.name == "gap" else (self.geometry,)

    def phrase(self, power: float) -> str:
        """Return the goal as words that follow "to", such as "detect an ordinal-signed gap with 80% power"."""
        if self.name == "gap":
            return f"detect an ordinal-signed gap with {power_text(power)} power"
        if self.name == "structure":
            return f"detect stable {self.geometry} structure with {power_text(power)} power"
        reliability = f"{self.geometry} reliability of {self.level:g}"
        if self.on_average:
            return f"reach an expected {reliability}"
        return f"show {reliability} with a chance of {power_text(power)}"
