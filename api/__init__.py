"""Does a costly model call help, can you learn when to make it, and are reader differences stable?

The names in `__all__` are the public interface. Sub-packages are internal and may change in any release.
Each name is imported on first use, so importing the package does not load JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core import encoding as _encoding

if TYPE_CHECKING:
    from .analyses.effects.floors import floor, n_min, routing_floor
    from .analyses.policies.kmeans import KMeansCells
    from .analyses.policies.ridge import Ridge
    from .analyses.policies.splines import Splines
    from .analyses.policies.tree import HonestTree
    from .core.errors import InputError
    from .core.readers import UtilityTensor
    from .core.rewards import RewardTable
    from .report.plot import plot
    from .running import collect, run
    from .serving.loading import load_router
    from .sim.readers.parameters import EvidenceType
    from .studies.audit.entry import audit
    from .studies.audit.routing_test import routing_test
    from .studies.choose.entry import choose
    from .studies.data.entry import load_dataset
    from .studies.evaluate.entry import evaluate
    from .studies.loading import load_scores, load_utilities
    from .studies.plan.choice import plan_choice
    from .studies.plan.labels import plan_labels
    from .studies.plan.mean import plan_mean
    from .studies.plan.readers import plan_readers
    from .studies.plan.routing import plan_routing
    from .studies.reproduce.entry import reproduce
    from .studies.stability.entry import stability
    from .studies.stability.lists import list_stability
    from .studies.stability.splitting import split_half
    from .studies.validate.sweep import validate
    from .studies.worlds.like import world_like
    from .studies.worlds.loading import load_world, simulate
    from .studies.worlds.readers import ReaderWorld, with_reliability
    from .studies.worlds.rewards import RewardWorld
    from .studies.worlds.sampler import sampler
    from .studies.worlds.systems import SystemWorld

_HOMES = {
    "EvidenceType": "sim.readers.parameters",
    "Splines": "analyses.policies.splines",
    "HonestTree": "analyses.policies.tree",
    "InputError": "core.errors",
    "KMeansCells": "analyses.policies.kmeans",
    "ReaderWorld": "studies.worlds.readers",
    "RewardTable": "core.rewards",
    "RewardWorld": "studies.worlds.rewards",
    "Ridge": "analyses.policies.ridge",
    "SystemWorld": "studies.worlds.systems",
    "UtilityTensor": "core.readers",
    "audit": "studies.audit.entry",
    "choose": "studies.choose.entry",
    "collect": "running",
    "evaluate": "studies.evaluate.entry",
    "floor": "analyses.effects.floors",
    "list_stability": "studies.stability.lists",
    "load_dataset": "studies.data.entry",
    "load_router": "serving.loading",
    "load_scores": "studies.loading",
    "load_utilities": "studies.loading",
    "load_world": "studies.worlds.loading",
    "n_min": "analyses.effects.floors",
    "plan_choice": "studies.plan.choice",
    "plan_labels": "studies.plan.labels",
    "plan_mean": "studies.plan.mean",
    "plan_readers": "studies.plan.readers",
    "plan_routing": "studies.plan.routing",
    "plot": "report.plot",
    "reproduce": "studies.reproduce.entry",
    "routing_floor": "analyses.effects.floors",
    "routing_test": "studies.audit.routing_test",
    "run": "running",
    "sampler": "studies.worlds.sampler",
    "simulate": "studies.worlds.loading",
    "split_half": "studies.stability.splitting",
    "stability": "studies.stability.entry",
    "validate": "studies.validate.sweep",
    "with_reliability": "studies.worlds.readers",
    "world_like": "studies.worlds.like",
}

__all__ = [
    "EvidenceType",
    "HonestTree",
    "InputError",
    "KMeansCells",
    "ReaderWorld",
    "RewardTable",
    "RewardWorld",
    "Ridge",
    "Splines",
    "SystemWorld",
    "UtilityTensor",
    "audit",
    "choose",
    "collect",
    "evaluate",
    "floor",
    "list_stability",
    "load_dataset",
    "load_router",
    "load_scores",
    "load_utilities",
    "load_world",
    "n_min",
    "plan_choice",
    "plan_labels",
    "plan_mean",
    "plan_readers",
    "plan_routing",
    "plot",
    "reproduce",
    "routing_floor",
    "routing_test",
    "run",
    "sampler",
    "simulate",
    "split_half",
    "stability",
    "validate",
    "with_reliability",
    "world_like",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)  # it is slow to import
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _encoded(features: Any, text: Any) -> Any:
    return import_module(".analyses.features.encoders", __name__).encoded(features, text)


_encoding.encoder = _encoded
