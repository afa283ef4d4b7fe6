"""Running a sweep's tasks on a Dask cluster. The scheduler gives a lost worker's tasks to the others."""

import sys
from collections.abc import Generator, Iterator
from itertools import islice

from ...core.errors import InputError
from ...core.extras import optional
from .tally import Tally
from .tasks import Task, run_remotely

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3
_KEPT = "What is done is stored, and the same command goes on from there."


def on_cluster(tasks: Iterator[Task], address: str) -> Generator[tuple[Task, Tally], None, None]:
    """Yield each task with its tally, as they finish. Only a few per worker thread are out at a time."""
    dask = optional("distributed", "cluster")
    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler` and workers with `dask worker "
            "ADDRESS`, or leave out --scheduler."
        ) from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker. Start one with: dask worker {address}", file=sys.stderr)
        submitted: dict[str, Task] = {}
        finished = dask.as_completed(loop=client.loop)

        def top_up() -> None:
            threads = sum(client.nthreads().values())
            wanted = max(_TASKS_PER_THREAD * threads, 1)  # with no worker, one task waits for the first
            for task in islice(tasks, max(wanted - len(submitted), 0)):
                future = client.submit(run_remotely, task, pure=False)
                submitted[future.key] = task
                finished.add(future)

        try:
            top_up()
            for future in finished:
                tally = future.result()
                yield submitted.pop(future.key), tally
                top_up()
        except dask.KilledWorker as error:
            raise InputError(f"One task killed several workers in turn. Give them more memory. {_KEPT}") from error
        except (OSError, dask.CancelledError) as error:
            raise InputError(f"The scheduler at {address} was lost. Start it again. {_KEPT}") from error
