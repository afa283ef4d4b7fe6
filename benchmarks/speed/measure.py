"""Timing work in a process of its own, so that its first call is cold and its peak memory is its own."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

from joblib.externals.loky import get_reusable_executor

from benchmarks.common import timed

_BYTES = 1 if sys.platform == "darwin" else 1024


class Timing(NamedTuple):
    cold: float
    warm: float
    peak: float
    units: int
    answer: object


def gigabytes(usage):
    return usage.ru_maxrss * _BYTES / 1e9


def peak():
    """Of this process. Linux hands the high-water mark in getrusage down from the parent, so /proc is asked."""
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024 / 1e9
    except OSError:
        return gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _timing(work, arguments):
    cold, (units, answer) = timed(lambda: work(*arguments))
    warm = [timed(lambda: work(*arguments))[0]]
    while len(warm) < 15 and sum(warm) < 4:
        warm.append(timed(lambda: work(*arguments))[0])
    get_reusable_executor().shutdown()  # scikit-learn's workers would keep this process waiting for five minutes
    most = max(peak(), gigabytes(resource.getrusage(resource.RUSAGE_CHILDREN)))
    return Timing(cold, median(warm), most, units, answer)


def timing(work, *arguments):
    return apart(_timing, work, arguments)
