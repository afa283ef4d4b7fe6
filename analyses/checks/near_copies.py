"""Families of texts that differ by a word or two, in any script.

Texts are compared by their runs of six bytes, so no script needs spaces. Sorting them forwards and backwards puts
variants side by side, which leaves two pairs to measure for each text. A family must also stand apart: the texts of
a template are about as close to their other neighbours as to each other, and so make no family.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints

_RUN_BYTES = 6
_SKETCH_BITS = 512
_BYTES_AT_ONCE = 2**17
#: An odd constant whose product with a run has well-mixed top bits (Fibonacci hashing).
_MIXER = np.uint64(0x9E3779B97F4A7C15)
#: Pairs are linked at each of these distances in turn. Replacing one English word makes a distance of about 20.
_LINK_DISTANCES = (16, 32, 64)
#: A family's nearest outsider is at least this far away, and this many times as far as its members are from each other.
_LEAST_GAP = 48
_GAP_RATIO = 2
#: More texts than this that differ by a word fill in a template.
_LARGEST_FAMILY = 100


@dataclass(frozen=True)
class _Neighbours:
    """Pairs of texts that sort next to each other, and how many runs only one of the two has. Each is (pairs,)."""

    first: Ints
    second: Ints
    distance: Floats


def families(texts: Sequence[str]) -> Ints:
    """Return a label (n,) for each of the distinct `texts`, which only near-copies share."""
    count = len(texts)
    labels = np.arange(count)
    if count < 2:
        return labels
    strings = pa.array([text.encode(errors="replace") for text in texts], pa.large_binary())
    neighbours = _neighbours(strings)
    # A word takes about twice the bytes in scripts such as Cyrillic and Thai.
    is_wide = pc.sum(pc.binary_length(strings)).as_py() > 1.5 * sum(map(len, texts))
    for distance in _LINK_DISTANCES:
        family, stands_apart = _linked_within(neighbours, 2 * distance if is_wide else distance, count)
        found = np.flatnonzero(stands_apart[family])
        _, first_member = np.unique(family, return_index=True)
        labels[found] = first_member[family[found]]
    return labels


def components(first: Ints, second: Ints, count: int) -> Ints:
    """Return the connected component (count,) of each node, where `first` and `second` (links,) are joined."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():  # `scipy.sparse.csgraph` is slow to load
        ends = roots[first[apart]], roots[second[apart]]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots[roots] != roots).any():
            roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def _linked_within(neighbours: _Neighbours, most: float, count: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Return each text's family (count,) when pairs no further than `most` are linked, and which stand apart."""
    linked = neighbours.distance <= most
    family = components(neighbours.first[linked], neighbours.second[linked], count)
    sizes = np.bincount(family)

    link_family = family[neighbours.first[linked]]
    links = np.bincount(link_family, minlength=len(sizes))
    spread = np.bincount(link_family, neighbours.distance[linked], minlength=len(sizes)) / np.maximum(links, 1)

    leaves = family[neighbours.first] != family[neighbours.second]
    gap = np.full(len(sizes), np.inf)
    for end in (neighbours.first, neighbours.second):
        np.minimum.at(gap, family[end[leaves]], neighbours.distance[leaves])
    is_clear = np.isfinite(gap) & (gap >= np.maximum(_GAP_RATIO * spread, _LEAST_GAP))
    return family, is_clear & (sizes > 1) & (sizes <= _LARGEST_FAMILY)


def _neighbours(strings: pa.Array) -> _Neighbours:
    orders = [pc.sort_indices(each).to_numpy().astype(np.int64) for each in (strings, pc.binary_reverse(strings))]
    first = np.concatenate([order[:-1] for order in orders])
    second = np.concatenate([order[1:] for order in orders])
    sketches = _sketches(strings)
    odd_bits = np.bitwise_count(sketches[first] ^ sketches[second]).sum(axis=1)
    # Two runs on one bit cancel, so d runs leave (bits / 2) (1 - exp(-2 d / bits)) odd bits. This solves for d.
    odd_share = np.minimum(odd_bits / _SKETCH_BITS, 0.49)
    return _Neighbours(first, second, -_SKETCH_BITS / 2 * np.log1p(-2 * odd_share))


def _sketches(strings: pa.Array) -> NDArray[np.uint64]:
    """Return (n, 8) the bits that each text's runs flip. Runs that two texts share cancel, however many they are."""
    padding = bytes(_RUN_BYTES)
    padded = pc.binary_join_element_wise(strings, *(pa.scalar(each, pa.large_binary()) for each in (padding, b"")))
    lengths = pc.binary_length(padded).to_numpy()
    ends = np.cumsum(lengths)
    content = b"".join([padding, padded.buffers()[2][: ends[-1]], padding])
    # Eight bytes from every position but the first, as overlapping integers. The shift below keeps six of them.
    windows = np.ndarray(ends[-1], "<u8", content, offset=1, strides=(1,))

    words = _SKETCH_BITS // 64
    sketches = np.zeros(len(strings) * words, dtype=np.uint64)
    batches = np.split(np.arange(len(strings)), np.flatnonzero(np.diff(ends // _BYTES_AT_ONCE)) + 1)
    for batch in batches:
        runs = windows[ends[batch[0]] - lengths[batch[0]] : ends[batch[-1]]] << np.uint64(64 - 8 * _RUN_BYTES)
        bits = ((runs * _MIXER) >> np.uint64(65 - _SKETCH_BITS.bit_length())).astype(np.int64)
        places = np.repeat(batch * words, lengths[batch]) + (bits >> 6)
        np.bitwise_xor.at(sketches, places, np.uint64(1) << (bits & 63).astype(np.uint64))
    return sketches.reshape(-1, words)
