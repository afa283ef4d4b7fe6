"""How a table's features become a matrix. The encoders build on `core`, so the package hands them in on import."""

from collections.abc import Callable, Sequence
from typing import Any

#: Takes a DataFrame of features and the names of those that hold free text, and returns the matrix (n, d).
encoder: Callable[[Any, Sequence[str]], Any]
