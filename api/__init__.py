"""Does a costly model call help, and can you learn when to make it?

The names in `__all__` are the public interface. Sub-packages are internal and may change in any release.
Each name is imported on first use, so importing the package does not load JAX.
"""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analyses.floors import floor, n_min, routing_floor
    from .analyses.policies.cells import KMeansCells
    from .analyses.policies.ridge import Ridge
    from .analyses.policies.tree import HonestTree
    from .analyses.router import load_router
    from .core.errors import InputError
    from .core.rewards import RewardTable
    from .report.plot import plot
    from .sim.rewards.world import RewardWorld
    from .studies.audit_entry import audit
    from .studies.learnability import routing_test
    from .studies.worlds import load_world, simulate

_HOMES = {
    "HonestTree": "analyses.policies.tree",
    "InputError": "core.errors",
    "KMeansCells": "analyses.policies.cells",
    "RewardTable": "core.rewards",
    "RewardWorld": "sim.rewards.world",
    "Ridge": "analyses.policies.ridge",
    "audit": "studies.audit_entry",
    "floor": "analyses.floors",
    "load_router": "analyses.router",
    "load_world": "studies.worlds",
    "n_min": "analyses.floors",
    "plot": "report.plot",
    "routing_floor": "analyses.floors",
    "routing_test": "studies.learnability",
    "simulate": "studies.worlds",
}

__all__ = [
    "HonestTree",
    "InputError",
    "KMeansCells",
    "RewardTable",
    "RewardWorld",
    "Ridge",
    "audit",
    "floor",
    "load_router",
    "load_world",
    "n_min",
    "plot",
    "routing_floor",
    "routing_test",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
