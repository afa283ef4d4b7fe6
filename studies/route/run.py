"""Reading new rows, and deciding each with a saved router."""

from pathlib import Path

from ...adapters.rewards.log import ReadingLog
from ...adapters.streaming.choice import stream_if_large
from ...adapters.streaming.files import CannotStream, LargeInput
from ...adapters.streaming.systems import example_column
from ...adapters.systems.requests import SavedColumns
from ...adapters.tables.files import Tabular
from ...core.errors import InputError
from ...core.storage import PathLike, check_free
from ...core.table_files import check_writable_type
from ...serving.chooser import Chooser
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ..streaming.routers import width_of
from .audited import AuditedRouting
from .chosen import ChosenRouting
from .decided import Routing
from .ranked import route_candidates
from .result import RouteResult
from .settings import RouteSettings
from .streamed import route_streamed


def check_output(path: Path, *, force: bool) -> None:
    """Refuse, before any work is done, a file that the decisions could not be written to."""
    check_writable_type(path)
    check_free([path], force=force)


def run_route(router_file: PathLike, data: Tabular, settings: RouteSettings, *, as_json: bool = False) -> RouteResult:
    """Return the router's decision on each row of `data`, in the order of the rows.

    A result that is wanted `as_json` must hold all its decisions, so it is never streamed.
    """
    router = load_router(router_file)
    if not isinstance(router, Chooser) and settings.examples is not None:
        raise InputError("--examples is for a plan from choose. Give any other router the file that has its columns.")
    if isinstance(router, Ranker):
        if settings.explore is not None:
            raise InputError("A rule from stability picks no system, so it cannot explore. Leave out --explore.")
        return route_candidates(router, data, settings)
    routing: Routing
    if isinstance(router, Chooser):
        columns = SavedColumns.of(
            router.layout, router_file, wanted=router.needs, examples=settings.examples, encoding=settings.encoding
        )
        routing = ChosenRouting(router, columns, settings)
    else:
        routing = AuditedRouting(router, settings)

    def stream(large: LargeInput) -> RouteResult:
        if as_json:
            raise CannotStream("--json lists every decision", "Leave it out, and pass --out with a .parquet file")
        by = example_column(large, columns) if isinstance(router, Chooser) else None
        return route_streamed(routing, large, width=width_of(router), by=by)

    return stream_if_large(data, stream) or _route_held(routing, data)


def _route_held(routing: Routing, data: Tabular) -> RouteResult:
    log = ReadingLog(may_drop=False)
    decided = routing.decide(data, log)
    return routing.result(decided, routing.drift(decided), log)
