"""`snrfloor route`: reading new rows, and deciding each with a saved router."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ...adapters.large.database import Database
from ...adapters.large.files import ROW, CannotStream, LargeInput, stream_if_large
from ...adapters.large.parts import Parts, mixed
from ...adapters.large.samples import is_drawn, sample_share, streaming_note
from ...adapters.scores.layout import Layout
from ...adapters.scores.requests import Requests, load_requests
from ...adapters.tables.files import FILE_COLUMN, Part, Tabular
from ...analyses.checks.new_rows import request_drift
from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.cautions import from_sample
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.plans import costly_where
from ...core.scores import BASE, COSTLY
from ...core.storage import PathLike, check_free
from ...core.table_files import check_writable_type
from ...serving.columns import total_width
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ...serving.rows import Rows, as_rows
from ...serving.rules import Threshold
from ..evaluate.reading import saved_layout
from .ranked import route_candidates
from .result import RouteResult
from .settings import RouteSettings

#: Takes the lines of decisions as Arrow tables. It must keep none of them if a row is refused on the way.
WriteLines: TypeAlias = Callable[[Iterator[Any]], None]


def check_output(path: Path, *, force: bool) -> None:
    """Refuse, before any work is done, a file that the decisions could not be written to."""
    check_writable_type(path)
    check_free([path], force=force)


def run_route(
    router_file: PathLike, data: Tabular, settings: RouteSettings, write: WriteLines | None = None
) -> RouteResult:
    """Return the router's decision on each row of `data`, in the order of the rows.

    The decisions on an input that is too large to hold go to `write` instead. Without it, no input is streamed.
    """
    router = load_router(router_file)
    if isinstance(router, Ranker):
        if settings.explore is not None or settings.examples is not None:
            raise InputError("A rule from stability picks no system. Leave out --explore and --examples.")
        stream_if_large(data, _cannot_stream_candidates)
        return route_candidates(router, data, settings)

    layout = saved_layout(router, str(router_file))
    # An audit's router answers each row, unless it reads the base's confidence. A plan answers each example.
    system = None if router.promise is None and not router.confidence_column else layout.system
    layout = replace(
        layout,
        id=router.id_column,
        group=router.group_column,
        system=system,
        examples=settings.examples,
        encoding=settings.encoding,
    )
    if streamed := stream_if_large(data, lambda large: _streamed(router, large, layout, settings.explore, write)):
        return streamed
    notes = Notes()
    requests = _requests(router, data, layout, notes)
    decided = decide(router, requests, settings.explore)
    return _result(router, decided, as_rows(requests.frame), notes)


def _requests(router: Router, data: Tabular, layout: Layout, notes: Notes) -> Requests:
    open_ends = {route[-1] for route in router.rule.open_routes}
    read = [name if at in open_ends else None for at, name in enumerate(router.systems)]
    first = router.systems[BASE] if router.confidence_column else None
    return load_requests(data, layout, router.needs, router.rule.signals_read, read, notes, rows_of=first)


def _cannot_stream_candidates(large: LargeInput) -> None:
    raise CannotStream("A rule from stability ranks all of a query's candidates. Split the rows by query")


def _streamed(
    router: Router, large: LargeInput, layout: Layout, exploring: float | None, write: WriteLines | None
) -> RouteResult:
    """Decide a large input a part at a time. Only a long table, whose examples have several rows, needs DuckDB."""
    if write is None:
        raise CannotStream("--json lists every decision. Leave it out, and write them with --out")
    if layout.examples is not None:
        raise CannotStream("--examples is joined in memory. Add its columns to the rows first")
    if len(large.files) > 1:
        large.sources()  # this refuses a file that is given twice
    if layout.id and not large.has(layout.id):  # files are stacked in the columns that all of them have
        layout = replace(layout, id=None)
    width = total_width(router.columns) + 2 * len(router.systems)
    parts = Parts.for_reader(large, lambda part: _requests(router, part, layout, Notes()), width)
    if layout.id and layout.system and (layout.system == FILE_COLUMN or large.has(layout.system)):
        parts = replace(parts, key=layout.id)
    share = sample_share(parts)
    database = cache(Database)

    def read(part: Part) -> tuple[Any, Counter[object], pd.DataFrame]:
        requests = _requests(router, part, layout, Notes())
        decided = decide(router, requests, exploring)
        lines = pa.Table.from_pandas(decided.lines, preserve_index=False, nthreads=1)
        drawn = np.flatnonzero(is_drawn(mixed(requests.rows), share, seed=0))
        sample = requests.frame.iloc[drawn].set_axis(requests.rows[drawn])
        return lines if parts.key is None else lines.append_column(ROW, pa.array(requests.rows)), decided.counts, sample

    counts = Counter[object]()
    samples = []
    header: list[str] = []

    def tables() -> Iterator[Any]:
        for lines, own_counts, sample in parts.read(read, database):
            counts.update(own_counts)
            samples.append(sample)
            header[:] = [name for name in lines.column_names if name != ROW]
            yield lines

    if parts.key is None:
        write(tables())
    else:
        stored = database().store(tables())
        write(database().batches(f"SELECT * EXCLUDE ({ROW}) FROM {stored} ORDER BY {ROW}", parts.size))
    sample = pd.concat(samples).sort_index()
    notes = Notes([streaming_note(counts["rows"], len(sample), "the check for drift")])
    if counts["tied without an id"]:
        notes.remark("Each part of the stream is a batch of its own, within which rows that tie share the budget.")
    result = _result(router, Decided(pd.DataFrame(columns=header), counts), as_rows(sample), notes)
    return replace(result, streamed=True)


@dataclass(frozen=True, eq=False)
class Decided:
    """The `lines` to write for some requests, and `counts` that add up over batches of them."""

    lines: pd.DataFrame
    counts: Counter[object]


def decide(router: Router, requests: Requests, exploring: float | None) -> Decided:
    """Return the decisions on the requests, of which the share `exploring` get a system at random."""
    rows = as_rows(requests.frame)
    is_audits = router.promise is None
    if requests.ids is None and not is_audits:  # its row draws its lot, so that the same file gets the same decisions
        requests = replace(requests, ids=requests.rows + 1)
    scores = router.score(rows) if is_audits else None
    if scores is not None and isinstance(router.rule, Threshold):
        chances = costly_where(router.rule.chance(scores)).calls
    else:
        chances = router.chances(rows)
    answering = _first_calls(router, requests, chances)
    ids = router.ids(rows, requests.labels(slice(None))) if exploring is not None or router.rule.open_routes else None
    counts = Counter[object]({"rows": len(rows)})
    planned = chances.sum(axis=0) if is_audits else np.bincount(answering, minlength=len(router.systems))
    logged = {}
    if exploring is not None:
        answering, logged["propensity"] = router.explored(chances, exploring, ids)

    names = np.array(router.systems, dtype=object)
    called: Bools = (answering == np.arange(len(names))[:, None]).T
    calls = None if is_audits else names[answering]
    if router.rule.open_routes:
        assert calls is not None
        assert ids is not None
        for route, own in router.routes(answering, rows, requests.signals, ids).items():
            answering[own] = route[-1]
            calls[own] = "|".join(names[list(route)])
            called[own[:, None], list(route)] = True
            planned[list(route[1:])] += len(own)
            for steps, signal in product(range(1, len(route) + 1), router.rule.signals_read):
                if route[:steps] in router.rule.open_routes:
                    system = route[steps - 1]
                    counts["lacks", signal, system] += int(np.isnan(requests.signals[signal][own, system]).sum())
    counts.update({("planned", at): count for at, count in enumerate(planned.tolist())})
    counts.update({("called", at): count for at, count in enumerate(called.sum(axis=0).tolist())})
    named = {} if requests.ids is None else {"id": _as_text(requests.ids)}
    if not is_audits:
        return Decided(pd.DataFrame({**named, "system": names[answering], "calls": calls, **logged}), counts)

    chance = chances[:, COSTLY]
    unfamiliar = router.unfamiliar(rows)
    counts["unfamiliar"] = int(unfamiliar.sum())
    counts["tied without an id"] = int(np.sum((chance > 0) & (chance < 1))) if requests.ids is None else 0
    found = {"score": scores, "probability": chance, "call": called[:, COSTLY], "unfamiliar": unfamiliar}
    return Decided(pd.DataFrame({"row": requests.rows + 1, **named, **found, **logged}, copy=False), counts)


def _first_calls(router: Router, requests: Requests, chances: Floats) -> Ints:
    """Return (n,) the place of each request's first system. Only those that are left to chance (n, k) draw lots."""
    places = np.zeros(len(chances), dtype=np.int64)
    is_open = np.ones(len(chances), dtype=bool)
    for at, own in enumerate(chances.T):
        is_certain = own == 1
        places += at * is_certain
        is_open &= ~is_certain
    if is_open.any():
        rows = as_rows(requests.frame).take(is_open)
        places[is_open] = router.drawn(chances[is_open], rows, router.ids(rows, requests.labels(is_open)))
    return places


def _as_text(ids: Labels | Ints) -> Any:
    """Return the ids (n,) as a column of text. Arrow spells out numbers many times faster than Python does."""
    return ids if ids.dtype == object else pa.array(ids).cast(pa.large_string()).to_pandas()


def _result(router: Router, decided: Decided, rows: Rows, notes: Notes) -> RouteResult:
    """Return the result, with the signs that the `rows` are unlike those that the router was fitted on."""
    counts = decided.counts
    n = counts["rows"]
    for (at, name), signal in product(enumerate(router.systems), router.rule.signals_read):
        if unknown := counts["lacks", signal, at]:
            meaning = "the least sure" if signal == "confidence" else "a reply that lacked it did when it was fitted"
            notes.remark(f"{unknown:,} answers of {name!r} have no {signal}, so they count as {meaning}.")
    drift = request_drift(router, rows, [counts["planned", at] / n for at in range(len(router.systems))])
    notes.add(drift if len(rows) == n else map(from_sample, drift))
    if counts["unfamiliar"] and not any(caution.columns for caution in drift):
        notes.remark(
            f"{counts['unfamiliar']:,} rows hold something that no audited row did, so their decisions are "
            "guesses. The column 'unfamiliar' marks them. So few are to be expected."
        )
    if tied := counts["tied without an id"]:
        notes.remark(
            f"{tied:,} rows tie at the cutoff, and share the budget within this batch. To keep the budget across "
            "small batches, audit with --id and include that column, or draw against 'probability'."
        )
    called = {name: counts["called", at] for at, name in enumerate(router.systems)}
    is_audits = router.promise is None
    return RouteResult(
        n=n,
        calls=counts["called", COSTLY] if is_audits else sum(called.values()),
        shares={} if is_audits else {name: count / n for name, count in called.items() if count},
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=decided.lines,
    )
