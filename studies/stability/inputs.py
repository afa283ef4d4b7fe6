"""Reading everything that a stability study is given: the scores, transfer scores, a probe and a second arm."""

from dataclasses import dataclass, replace
from typing import Any

from ...adapters.readers.extras import read_probe, read_transfer
from ...adapters.readers.load import array_source, load_readers
from ...analyses.checks.readers import check_readers
from ...core.readers import ProbeScores, TransferScores, UtilityTensor
from .settings import StabilitySettings
from .splitting import usable


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmInput:
    """One set of scores, ready to analyse.

    Attributes:
        tensor: as `usable` returns it.
        given_readers, given_documents: in the order that they were given, which is not the tensor's.
    """

    tensor: UtilityTensor
    given_readers: tuple[str, ...]
    given_documents: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class StabilityInputs:
    """The data of one study. The notes of the `first` arm list the sources of all."""

    first: ArmInput
    second: ArmInput | None
    transfer: TransferScores | None
    probe: ProbeScores | None


def read_inputs(data: Any, settings: StabilitySettings) -> StabilityInputs:
    """Read `data`, and the further data that `settings` name."""
    loaded = load_readers(data, settings)
    first = _arm(loaded, settings.tolerance)
    sources = first.tensor.notes.sources

    transfer = None
    if isinstance(settings.transfer, TransferScores):
        transfer = settings.transfer
        sources.append(array_source("TransferScores", transfer.scores))
    elif settings.transfer is not None:
        transfer, transfer_sources = read_transfer(settings.transfer, encoding=settings.encoding)
        sources += transfer_sources
    if transfer is not None and settings.lower_is_better:
        transfer = replace(transfer, scores=0.0 - transfer.scores)

    probe = None
    if settings.probe is not None:
        probe, probe_sources = read_probe(settings.probe, encoding=settings.encoding)
        sources += probe_sources

    second = None
    if settings.compare is not None:
        loaded = load_readers(settings.compare, settings)
        second = _arm(loaded, settings.tolerance)
        sources += loaded.notes.sources
    return StabilityInputs(first=first, second=second, transfer=transfer, probe=probe)


def _arm(loaded: UtilityTensor, tolerance: float) -> ArmInput:
    tensor = usable(loaded, tolerance)
    tensor.notes.add(check_readers(tensor))
    return ArmInput(tensor=tensor, given_readers=loaded.readers, given_documents=loaded.documents)
