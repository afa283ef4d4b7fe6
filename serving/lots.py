"""Drawing lots, at a cutoff, in a mix or to explore, so that the same rows always get the same answers.

A row's lot comes from a hash of its cells. Saved routers' decisions depend on that hash, which is the one of
`pandas.util.hash_pandas_object`: SipHash-2-4 of each cell's UTF-8, mixed, and combined across the columns.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints, Labels
from ..core.errors import check_number
from ..core.values import look_up

Hashes = NDArray[np.uint64]
#: One message's 64-bit word as a Python int, or many messages' as `Hashes`. The same arithmetic serves both.
Word = Any

#: Steps of the golden ratio spread any number of points evenly around a circle.
_GOLDEN = (5**0.5 - 1) / 2
_KEY = struct.unpack("<2Q", b"0123456789123456")
_SIP_START = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
_WORD_BYTES = 8
_MASK = 2**64 - 1
#: For fewer messages than this, Python's integers are quicker than NumPy's calls.
_LEAST_FOR_NUMPY = 12


def lots(columns: Sequence[Labels]) -> Floats:
    """Return a number in [0, 1) for each row (n,): its hash, stepped on for each earlier copy of the same row."""
    hashes = row_hashes(columns)
    return np.asarray((hashes / 2.0**64 + _earlier_copies(hashes) * _GOLDEN) % 1)


def _earlier_copies(hashes: Hashes) -> Ints:
    """Return how many earlier entries equal each one, (n,)."""
    order = np.argsort(hashes, kind="stable")
    in_order = hashes[order]
    copies = np.empty(len(hashes), dtype=np.int64)
    copies[order] = np.arange(len(hashes)) - np.searchsorted(in_order, in_order)
    return copies


def row_hashes(columns: Sequence[Labels]) -> Hashes:
    """Return each row's hash (n,), from its labels in `columns`. The constants are pandas', from CPython's tuples."""
    combined = np.full(len(columns[0]), 0x345678, dtype=np.uint64)
    multiplier = 1_000_003
    for at, labels in enumerate(columns):
        combined ^= _label_hashes(labels)
        combined *= np.uint64(multiplier)
        multiplier += 82_520 + 2 * (len(columns) - at)
    return combined + np.uint64(97_531)


def _label_hashes(labels: Labels) -> Hashes:
    distinct = {label: code for code, label in enumerate(set(labels))}
    hashes = _siphashes([_padded(label) for label in distinct])
    # The last step of the SplitMix64 generator.
    hashes ^= hashes >> 30
    hashes *= np.uint64(0xBF58476D1CE4E5B9)
    hashes ^= hashes >> 27
    hashes *= np.uint64(0x94D049BB133111EB)
    hashes ^= hashes >> 31
    return hashes[look_up(labels, distinct)]


def _padded(label: str) -> bytes:
    """Return the label in whole words, as SipHash reads it: its UTF-8, zeros, and a last byte with its length."""
    content = label.encode(errors="surrogatepass")
    zeros = _WORD_BYTES - 1 - len(content) % _WORD_BYTES
    return content + bytes(zeros) + bytes([len(content) % 256])


def _siphashes(messages: Sequence[bytes]) -> Hashes:
    """Return the hash of each padded message. Those of one length are hashed together."""
    by_length = defaultdict(list)
    for at, message in enumerate(messages):
        by_length[len(message)].append(at)
    hashes = np.empty(len(messages), dtype=np.uint64)
    for members in by_length.values():
        words = np.frombuffer(b"".join(messages[at] for at in members), dtype="<u8").reshape(len(members), -1)
        if len(members) < _LEAST_FOR_NUMPY:
            hashes[members] = np.array([_siphash(message) for message in words.tolist()], dtype=np.uint64)
        else:
            hashes[members] = _siphash(words.T)
    return hashes


def _siphash(words: Iterable[Word]) -> Word:
    """Return SipHash-2-4 of the words. The state's names are the algorithm's own."""
    v0, v1, v2, v3 = (start ^ key for start, key in zip(_SIP_START, _KEY * 2, strict=True))
    for word in words:
        v0, v1, v2, v3 = _sip_rounds(2, v0, v1, v2, v3 ^ word)
        v0 = v0 ^ word
    v0, v1, v2, v3 = _sip_rounds(4, v0, v1, v2 ^ 0xFF, v3)
    return v0 ^ v1 ^ v2 ^ v3


def _sip_rounds(rounds: int, v0: Word, v1: Word, v2: Word, v3: Word) -> tuple[Word, Word, Word, Word]:
    """Return the state after some rounds. `(x << k | x >> 64 - k) & _MASK` rotates x left by k bits."""
    for _ in range(rounds):
        v0 = (v0 + v1) & _MASK
        v1 = ((v1 << 13 | v1 >> 51) & _MASK) ^ v0
        v0 = (v0 << 32 | v0 >> 32) & _MASK
        v2 = (v2 + v3) & _MASK
        v3 = ((v3 << 16 | v3 >> 48) & _MASK) ^ v2
        v0 = (v0 + v3) & _MASK
        v3 = ((v3 << 21 | v3 >> 43) & _MASK) ^ v0
        v2 = (v2 + v1) & _MASK
        v1 = ((v1 << 17 | v1 >> 47) & _MASK) ^ v2
        v2 = (v2 << 32 | v2 >> 32) & _MASK
    return v0, v1, v2, v3


class Explored(NamedTuple):
    """The `decision`, as `decide` gives it, and the chance that it had. Log that as the `propensity`."""

    decision: Any
    propensity: Any


def lots_by_id(ids: Labels | None, count: int, use: str) -> Floats:
    """Return a number in [0, 1) for each request: from a hash of its id and the `use`, or at random if it has none."""
    at_random = np.random.default_rng().random(count)
    if ids is None:
        return at_random
    hashes = row_hashes([ids, np.full(count, use, dtype=object)])
    return np.where(ids == "", at_random, (hashes >> 11) / 2.0**53)


def draw_by_id(chances: Floats, ids: Labels | None, use: str) -> Ints:
    """Return (n,) the place that each request draws, from its `chances` (n, k)."""
    passed = chances.cumsum(axis=1) / chances.sum(axis=1, keepdims=True) > lots_by_id(ids, len(chances), use)[:, None]
    return np.asarray(passed.argmax(axis=1))


def explore(chances: Floats, share: float, ids: Labels | None) -> tuple[Ints, Floats]:
    """Return each request's place (n,) and its chance, when this `share` of them ignore their `chances` (n, k)."""
    check_number("The share of requests to explore on", share, 0, 1)
    mixed = (1 - share) * chances + share / chances.shape[1]
    places = draw_by_id(mixed, ids, "exploring")
    return places, mixed[np.arange(len(mixed)), places]
