"""The options of `plan labels`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from ...adapters.scores.layout import FeatureLayout
from ...core.errors import InputError, check_levels, check_number, check_whole
from ...core.settings import Alpha, Option


@dataclass(frozen=True)
class LabelPlanSettings(FeatureLayout):
    """A judged pilot with some labels, the effect to find, and what examples and labels cost."""

    pilot: Annotated[
        Any, Option("A judged table with some labels.", "FILE", typed_as=list[Path] | None, recorded=False)
    ] = None
    _: KW_ONLY
    effect: Annotated[float | None, Option("The smallest difference in the trusted score worth finding.")] = None
    price: Annotated[float, Option("What one more example costs to run and judge, for both systems.")] = 0.0
    label_price: Annotated[float, Option("What it costs to label one example, for both systems.")] = 1.0
    n: Annotated[int | None, Option("The examples that are judged, if that is fixed.")] = None
    power: Annotated[float, Option("The chance of finding the effect.")] = 0.8
    alpha: Alpha = 0.05

    def check(self) -> None:
        super().check()
        if self.pilot is None or self.label is None or self.effect is None:
            raise InputError("A plan for labels needs a judged --pilot, its --label column, and the --effect to find.")
        check_number("effect", self.effect, 0, strict=True)
        check_number("price", self.price, 0)
        check_number("label_price", self.label_price, 0, strict=True)
        check_levels(self.alpha, self.power)
        if self.n is not None:
            check_whole("n", self.n, 2)
