"""Kernels that are written once, against the array API, and run on NumPy or on JAX.

NumPy answers at once. JAX takes a second to load and more to compile, which only large work or an accelerator repays.
A kernel runs on the library that its last argument belongs to, and gives the same result on both, up to rounding.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, cached_property, reduce, wraps
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from threading import Lock
from typing import Any, TypeVar, cast

import numpy as np
import scipy
from threadpoolctl import ThreadpoolController

#: An array of NumPy or of JAX.
Array = Any
#: The module `numpy` or `jax.numpy`.
Namespace = Any
Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: The packages that give JAX an accelerator. Without one of them, there is no need to load JAX to ask.
_PLUGINS = ("jax_plugins", "libtpu")
_chosen: ContextVar[str | None] = ContextVar("backend", default=None)
#: Work on fewer numbers than this spends its time in Python, where threads only wait for each other.
MANY_CELLS = 200_000
#: More threads than this only wait for Python's lock, and each holds a batch in memory.
_MOST_THREADS = 8
_in_thread: ContextVar[bool] = ContextVar("in_thread", default=False)


@contextmanager
def backend(module: str) -> Iterator[None]:
    """Run the block's kernels on "numpy" or on "jax.numpy", whatever their size."""
    token = _chosen.set(module)
    try:
        yield
    finally:
        _chosen.reset(token)


def namespace_for(*, large: bool) -> Namespace:
    """Return the library for some work, which is `large` if JAX would repay its start on a CPU."""
    return import_module(_chosen.get() or ("jax.numpy" if large or _has_accelerator() else "numpy"))


@cache
def _has_accelerator() -> bool:
    return any(map(find_spec, _PLUGINS)) and import_module("jax").default_backend() != "cpu"


def namespace_of(array: Array) -> Namespace:
    """Return the library that the array belongs to."""
    return array.__array_namespace__()


def kernel(*static: int) -> Callable[[Kernel], Kernel]:
    """Compile a function whenever its last argument is JAX's. The arguments at the places `static` are no arrays."""

    def decorate(function: Kernel) -> Kernel:
        @cache
        def compiled() -> Any:
            return import_module("jax").jit(function, static_argnums=static)

        @wraps(function)
        def run(*arguments: Any) -> Any:
            if namespace_of(arguments[-1]) is np:
                return function(*arguments)
            with import_module("jax").default_matmul_precision("highest"):  # a GPU would round to ten bits
                return compiled()(*arguments)

        return cast(Kernel, run)

    return decorate


def row_sums(values: Array) -> Array:
    """Return the sum (..., 1, batch) of the rows of `values` (..., rows, batch). Both libraries do a product sooner."""
    return namespace_of(values).ones((*values.shape[:-2], 1, values.shape[-2]), values.dtype) @ values


# The array API has no loops and no scattered sums, so each library does the next three in its own way.


def folded(step: Callable[[Any, Any], Any], state: Any, rows: tuple[Array, ...], unroll: int) -> Any:
    """Return the `state` after a `step` with each row of the arrays. JAX compiles `unroll` steps together."""
    if namespace_of(rows[0]) is np:
        return reduce(step, zip(*rows, strict=True), state)
    return import_module("jax").lax.scan(lambda *given: (step(*given), None), state, rows, unroll=unroll)[0]


def stacked(function: Callable[..., Array], *arrays: Array) -> Array:
    """Apply a function that allows a leading axis: NumPy to all at once, and JAX to each, which stays in the cache."""
    if namespace_of(arrays[0]) is np:
        return function(*arrays)
    return import_module("jax").lax.map(lambda each: function(*each), arrays)


def sum_by(values: Array, codes: Array, count: int) -> Array:
    """Return the sums (count, ...) of the rows of `values` (n, ...) that share each of the `codes` (n,)."""
    if namespace_of(values) is not np:
        return import_module("jax").ops.segment_sum(values, codes, num_segments=count)
    rows = len(codes)
    members = scipy.sparse.csc_array((np.ones(rows, values.dtype), codes, np.arange(rows + 1)), shape=(count, rows))
    return members @ values


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _OneBlasThread:
    """Keeps BLAS to one thread, from the first of any overlapping blocks until the last of them ends."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._blocks = 0
        self._limit: Any = None

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if self._blocks == 0:
                self._limit = self._pools.limit(limits=1)
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if self._blocks == 0:
                self._limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


def on_every_core(work: Callable[[Item], Outcome], items: Iterable[Item], *, shared: bool = True) -> Iterator[Outcome]:
    """Yield the work's outcome for each item, in order, while threads work on the next few.

    NumPy uses one core for all but its products. Work that calls a user's code, which may not allow threads, is not
    `shared`. Neither is work that is already on such a thread.
    """
    threads = min(_cores(), _MOST_THREADS) if shared and not _in_thread.get() else 1
    if threads == 1:
        yield from map(work, items)
        return
    items = iter(items)
    yield from map(work, islice(items, 1))  # it is often the only one that is wanted
    with _one_blas_thread, ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Outcome]] = deque()
        for item in items:
            context = copy_context()
            context.run(_in_thread.set, True)
            running.append(pool.submit(context.run, work, item))
            if len(running) == threads:
                yield running.popleft().result()
        yield from (each.result() for each in running)
