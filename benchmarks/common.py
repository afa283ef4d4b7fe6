"""Printing results as Markdown tables, with the machine they came from."""

import argparse
import os
import platform
import re
import time
from pathlib import Path

import joblib


def hardware():
    import jax  # not at the top, since the peers' processes must stay free of it

    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cpu = model[1] if model else platform.processor()
    return f"{cpu}, {os.cpu_count()} cores, JAX {jax.__version__} on {jax.default_backend()}"


def table(title, header, rows):
    """Prints each row as soon as it is ready."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def timed(work):
    """Seconds taken, and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def in_parallel(work, cases):
    """Yield `work(*case)` for each case in order, from as many processes as `--workers` allows."""
    return joblib.Parallel(return_as="generator")(joblib.delayed(work)(*case) for case in cases)


def run_sections(sections, arguments):
    """Run the named sections, or all of them."""
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", metavar="SECTION")
    parser.add_argument("--workers", type=int, default=1, help="processes, for the sections that can use several")
    options = parser.parse_args(arguments)
    names = options.names
    known = {section.__name__: section for section in sections}
    if unknown := set(names) - set(known):
        raise SystemExit(f"No section {', '.join(unknown)}. Choose from {', '.join(known)}.")
    print(hardware())
    with joblib.parallel_config(n_jobs=options.workers):
        for name in names or known:
            known[name]()
