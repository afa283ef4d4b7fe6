"""`snrfloor simulate readers`."""

from dataclasses import replace
from typing import Any

from ...adapters.readers.layout import ReaderLayout
from ...analyses.readers.terms import GEOMETRIES
from ...core.errors import InputError, check_choice
from ...core.readers import UtilityTensor
from ...core.table_files import table_file
from ...core.wording import number
from ...sim.readers.world import EvidenceType, ReaderWorld
from ..like.entry import make_world_like
from ..like.readers import ReadersLike
from ..like.settings import refuse_columns
from ..reader_truth import simulate_readers, with_reliability
from ..worlds import described, real_data, world_of
from .result import Simulation
from .settings import ReaderSimulationSettings, Words
from .setup import build_world, like_settings


def run_reader_simulation(settings: ReaderSimulationSettings) -> Simulation:
    """Draw readers' scores, and return their tables with their truth, ready to be written."""
    world = _world(settings)
    tensor, truth = simulate_readers(world, settings.seed)
    _, notes = real_data(world)
    frames = {settings.out: tensor.to_frame()}
    if settings.transfer is not None:
        frames[settings.transfer] = truth.transfer().to_frame()
    if settings.lists is not None:
        frames[settings.lists] = truth.lists().to_frame()
    reliabilities = ", ".join(f"{name} {number(truth.reliability(name).estimate)}" for name in GEOMETRIES)
    return Simulation(
        seed=settings.seed,
        file=str(settings.out),
        world=described(world),
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        truth=truth.to_dict(),
        tables={path: table_file(frame, path) for path, frame in frames.items()},
        summary=(
            *notes.warnings,
            f"Wrote {world.readers} x {world.queries:,} x {world.width} simulated cells to {settings.out}.",
            f"Truth, in {settings.truth_path}: expected split-half reliability {reliabilities}.",
        ),
        next_command=_stability_command(tensor, settings),
    )


def _world(settings: ReaderSimulationSettings) -> Any:
    """Return the world that the options describe, with its stabilities solved for any reliabilities asked for."""
    if settings.like is not None:
        if settings.reliability:
            raise InputError("With --like, set the readers' differences by --stability, and leave out --reliability.")
        asked = like_settings(ReaderWorld, settings, usable=("queries", "operator"))
        return world_of(ReadersLike, make_world_like(settings.like, replace(asked, n=settings.queries)))
    refuse_columns(settings, ReaderLayout, but=("operator",))
    if settings.stability is not None:
        raise InputError("--stability is for a --like file. Here, set --signed-stability or one of the other two.")
    activity = _parse_activity(settings.activity)
    evidence = tuple(map(_parse_evidence_type, settings.evidence)) if settings.evidence else None
    targets = _parse_reliabilities(settings.reliability)
    world = build_world(ReaderWorld, settings, activity=activity, evidence=evidence)
    return with_reliability(world, aggregate="pooled", **targets)


def _parse_number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} in {option} is not a number. See --help for the form.") from None


def _parse_activity(words: Words) -> float | tuple[float, ...] | None:
    """Return one rate for all readers, or one for each."""
    if not words:
        return None
    rates = tuple(_parse_number(word, "--activity") for word in words)
    return rates[0] if len(rates) == 1 else rates


def _parse_evidence_type(text: str) -> EvidenceType:
    """Parse NAME[:COUNT[:SIGNED_STABILITY]]."""
    name, _, rest = text.partition(":")
    count, _, stability = rest.partition(":")
    if count and not count.isdecimal():
        raise InputError(f"{text!r} in --evidence has no whole number of documents. Write it as supporting:2.")
    return EvidenceType(
        name,
        documents=int(count) if count else 1,
        signed_stability=_parse_number(stability, "--evidence") if stability else None,
    )


def _parse_reliabilities(words: Words) -> dict[str, float]:
    """Parse each GEOMETRY=RELIABILITY."""
    targets = {}
    for word in words or ():
        geometry, _, value = word.partition("=")
        check_choice("geometry", geometry, GEOMETRIES)
        targets[geometry] = _parse_number(value, "--reliability")
    return targets


def _stability_command(tensor: UtilityTensor, settings: ReaderSimulationSettings) -> tuple[str, ...]:
    words = ["snrfloor", "stability", str(settings.out)]
    if tensor.operator is not None:
        words += ["--operator", tensor.operator]
    if tensor.features is not None:
        words += ["--features", ",".join(tensor.features.columns)]
    if settings.transfer is not None:
        words += ["--transfer", str(settings.transfer)]
    return tuple(words)
