import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from snrfloor.cli.startup import compile_quickly

# Tests run in two processes. More BLAS and OpenMP threads than cores only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# JAX sizes its thread pools by the cores that it may use, so each worker keeps to its own share of them.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker[2:]) % workers :: workers] or cores)

# A full garbage collection is slow, because the imported libraries hold many objects. Collect less often.
gc.set_threshold(100_000)

compile_quickly()

import jax  # noqa: E402 (it reads the settings above)

jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers and the commands that tests start share compiled kernels, for this run only."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="snrfloor-kernels-")
        config.add_cleanup(folder.cleanup)
        os.environ |= {"JAX_COMPILATION_CACHE_DIR": folder.name, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}


@pytest.fixture(scope="session")
def real_data():
    """The folder of real samples. Once the variable is set, a missing sample is a failure."""
    folder = os.environ.get("SNRFLOOR_DATA")
    if not folder:
        pytest.skip("set SNRFLOOR_DATA to the folder of real samples to run this test")
    assert Path(folder).is_dir(), f"SNRFLOOR_DATA names {folder}, which is not a folder"
    return Path(folder)
