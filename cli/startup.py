"""Settings of a whole process, which a command may make and a library may not."""

import atexit
import gc
import os
import sys
import warnings
from contextlib import suppress
from importlib import metadata

#: Imports make objects by the million and free almost none, so the collector need not look so often.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def start_quickly() -> None:
    """Spare the process needless work, and keep compiled kernels. NumPy and JAX read their settings on import."""
    if "jax" in sys.modules:
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python searches every module for garbage on its way out
    # OpenBLAS's threads would otherwise spin after each product, on cores that other work could use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")

    from ..core.storage import NO_CACHE, cache_folder

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(*NO_CACHE):  # each run then compiles its own
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache_folder() / "kernels")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # A kernel that cannot be kept, as on a full disk, is compiled again, and the user need do nothing.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def compile_quickly() -> None:
    """Make XLA compile three times sooner, which suits a job of many small kernels that are each used briefly.

    XLA stops at a flag that it does not know, so the flags are kept to the release that they were tried on.
    """
    if "jax" not in sys.modules and metadata.version("jaxlib").startswith("0.10."):
        os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=1 --xla_cpu_use_fusion_emitters=false")
