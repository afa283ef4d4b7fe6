import os
from pathlib import Path

# Tests run in two processes. More BLAS and OpenMP threads than cores only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import jax
import pytest
from hypothesis import HealthCheck, settings

jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real samples. Once the variable is set, a missing sample is a failure."""
    folder = os.environ.get("SNRFLOOR_DATA")
    if not folder:
        pytest.skip("set SNRFLOOR_DATA to the folder of real samples to run this test")
    assert Path(folder).is_dir(), f"SNRFLOOR_DATA names {folder}, which is not a folder"
    return Path(folder)
