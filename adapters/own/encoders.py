"""A user's own encoder of texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from ...core.arrays import Floats
from ...core.notes import Notes
from .parts import OwnPart
from .results import Case, looked_up, numbers


@dataclass
class OwnEncoder:
    """Texts to (texts, d) unit vectors. The part is asked once about each distinct text."""

    part: OwnPart
    notes: Notes
    _vectors: dict[str, Floats] = field(default_factory=dict)
    _width: int | None = None

    def __call__(self, texts: Sequence[str]) -> Floats:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        if new:
            self._vectors.update(zip(new, normalize(self._encoded(new)), strict=True))
        return np.array([self._vectors[text] for text in texts])

    def _encoded(self, texts: list[str]) -> Floats:
        if self.part.is_table:
            return np.array(looked_up(self.part, [{"text": text} for text in texts], self._vector, self.notes))
        with self.part.running():
            wanted = f"{len(texts):,} vectors of {self._length}"
            vectors = numbers(self.part.given(list(texts)), (len(texts), self._width), wanted)
        self._width = vectors.shape[1]
        return vectors

    def _vector(self, value: Any, _: Case) -> Floats:
        vector = numbers(value, (self._width,), f"a vector of {self._length}")
        self._width = len(vector)
        return vector

    @property
    def _length(self) -> str:
        return "one length" if self._width is None else f"{self._width:,} numbers, like the earlier ones"
