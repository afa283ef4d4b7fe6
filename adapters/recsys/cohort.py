"""Which windows are taken from a dataset."""

import hashlib
from dataclasses import dataclass, field

from ...core.errors import check_choice, check_number, check_whole
from ...core.windows import DOMAINS, SHOPPING

#: The most items that a slate or a history may be asked to hold.
_MOST_ITEMS = 1000


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """The `[recommend.cohort]` table, which docs/how-to/recommenders.md describes. None takes the dataset's default."""

    size: int | None = None
    stride: int = 1
    candidates: int | None = None
    shortest: int | None = None
    longest: int = 50
    horizon_minutes: float = 10.0
    purchases: int = 0
    domain: str = SHOPPING
    columns: dict[str, str] = field(default_factory=dict)
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            check_whole("size", self.size, 1)
        check_whole("stride", self.stride, 1)
        if self.candidates is not None:
            check_whole("candidates", self.candidates, 2, _MOST_ITEMS)
        if self.shortest is not None:
            check_whole("shortest", self.shortest, 1, _MOST_ITEMS)
        check_whole("longest", self.longest, 1, _MOST_ITEMS)
        check_number("horizon_minutes", self.horizon_minutes, 0, strict=True)
        check_whole("purchases", self.purchases, 0, self.size)
        check_choice("domain", self.domain, DOMAINS)

    def skips(self, number: int) -> bool:
        """Return whether the stride passes over the row or user with this number, counted from zero."""
        return number % self.stride != 0

    def has_room(self, taken: int) -> bool:
        """Return whether another window is wanted after `taken` of them."""
        return self.size is None or taken < self.size


def lottery(seed: int, *names: object) -> int:
    """Return a random number that depends on the names alone, so that other rows of a file cannot change it."""
    return int.from_bytes(hashlib.blake2b(repr((seed, *names)).encode(), digest_size=8).digest())
