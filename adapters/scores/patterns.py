"""Features named by a pattern, such as e* for the columns e0 to e383 of an embedding."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...core.cells import matches, normalised
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.score_names import metric_in
from ..tables.hints import hinted
from .layout import Layout

_WILDCARDS = {"*": ".*", "?": "."}
_MOST_SHOWN = 6


def with_patterns_expanded(layout: Layout, header: Sequence[str], taken: Collection[str], notes: Notes) -> Layout:
    """Return the options with each pattern among the features replaced by the columns that it matches."""
    return replace(
        layout,
        features=expanded(layout.features, header, taken, notes),
        categorical=expanded(layout.categorical, header, taken, notes),
        text=expanded(layout.text, header, taken, notes),
    )


def expanded(names: Sequence[str], header: Sequence[str], taken: Collection[str], notes: Notes) -> list[str]:
    """Return the `names`, with the columns of `header` that are not `taken` in place of each pattern.

    A name that is itself a column is no pattern.
    """
    found = []
    for name in names:
        if _WILDCARDS.keys().isdisjoint(name) or matches(header, name):
            found.append(name)
        else:
            found += _matching(name, header, taken, notes)
    return found


def _matching(pattern: str, header: Sequence[str], taken: Collection[str], notes: Notes) -> list[str]:
    """Return the columns that a pattern stands for, and say which they are.

    One that looks like a score or an id is left out, unless the pattern matches only such columns.
    """
    expression = re.compile("".join(_WILDCARDS.get(each, re.escape(each)) for each in normalised(pattern)))
    matched = [name for name in header if name and expression.fullmatch(normalised(name))]
    has_a_part = set(map(normalised, taken))
    free = [name for name in matched if normalised(name) not in has_a_part]
    if not free:
        but = f" but {listing(matched, _MOST_SHOWN)}, which cannot be used again" if matched else ""
        raise InputError(f"The pattern {pattern!r} matches no column{but}. The columns are {listing(header, 30)}.")
    chosen = [name for name in free if not _looks_like_score_or_id(name)] or free
    notes.remark(f"The pattern {pattern!r} stands for {listing(chosen, _MOST_SHOWN)}.")
    if left_out := sorted(set(matched).difference(chosen)):
        notes.remark(
            f"The pattern {pattern!r} leaves out {listing(left_out, _MOST_SHOWN)}, since a pattern takes no score, no "
            "id and no column with another part. Name any of them in full to use it."
        )
    return chosen


def _looks_like_score_or_id(name: str) -> bool:
    return bool(hinted("id", [name]) or hinted("score", [name]) or metric_in(name))
