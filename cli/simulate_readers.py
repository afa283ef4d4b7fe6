"""snrfloor simulate readers"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ..core.errors import InputError, check_choice
from .options import Force, Json, Seed, print_json, setting, split
from .simulate import Out, Preset, build_world, check_out, truth_path, write_simulation

if TYPE_CHECKING:
    from ..sim.readers.world import EvidenceType


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} in {option} is not a number. See --help for the form.") from None


def _evidence(text: str) -> "EvidenceType":
    from ..sim.readers.world import EvidenceType

    name, _, rest = text.partition(":")
    count, _, stability = rest.partition(":")
    if not (count or "1").isdecimal():
        raise InputError(f"{text!r} in --evidence has no whole number of documents. Write it as supporting:2.")
    return EvidenceType(name, int(count or 1), signed_stability=_number(stability, "--evidence") if stability else None)


def readers(
    out: Out,
    preset: Preset = None,
    readers: Annotated[int | None, setting("Default: 9.")] = None,
    queries: Annotated[int | None, setting("Default: 100.")] = None,
    documents: Annotated[int | None, setting("Per query. Default: 8.")] = None,
    operator: Annotated[str | None, setting("loo (default) or single.")] = None,
    scores: Annotated[str | None, setting("graded (default), binary, or direct for utilities alone.")] = None,
    activity_stability: Annotated[float | None, setting("From 0 (query-local, default) to 1 (stable).")] = None,
    ordinal_stability: Annotated[float | None, setting("From 0 (query-local, default) to 1 (stable).")] = None,
    signed_stability: Annotated[float | None, setting("From 0 (query-local, default) to 1 (stable).")] = None,
    reliability: Annotated[list[str] | None, setting("Solve for these, such as ordinal=0.6,signed=0.2.")] = None,
    activity: Annotated[list[str] | None, setting("Chance that a document moves a reader: one, or one each.")] = None,
    attention: Annotated[float | None, setting("Share of activity that follows preference. Default: 0.5.")] = None,
    overlap: Annotated[float | None, setting("Share of activity and preference in common. Default: 0.2.")] = None,
    lean: Annotated[float | None, setting("How far documents lean to helping. Default: 0.7.")] = None,
    conflict: Annotated[float | None, setting("The sign conflict rate to hit.")] = None,
    interaction: Annotated[float | None, setting("Share of direction common to a query. Default: 0.")] = None,
    position_share: Annotated[float | None, setting("Share of traits tied to positions. Default: 0.3.")] = None,
    skill_spread: Annotated[float | None, setting("Baseline gap, weakest to strongest. Default: 0.")] = None,
    evidence: Annotated[list[str] | None, setting("Types as NAME:COUNT[:SIGNED_STABILITY], with commas.")] = None,
    strata: Annotated[int | None, setting("Number of query strata. Default: 1.")] = None,
    decoding_noise: Annotated[float | None, setting("Chance of an unrelated score. Default: 0.05.")] = None,
    repeats: Annotated[int | None, setting("Runs of every call. Default: 1.")] = None,
    missing: Annotated[float | None, setting("Chance that a call fails. Default: 0.")] = None,
    transfer: Annotated[Path | None, setting("Also write transfer scores to this file.")] = None,
    lists: Annotated[Path | None, setting("Also write preference lists to this file.")] = None,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write readers' scores under evidence conditions, from a world with known truth."""
    options = dict(locals())

    from ..analyses.readers.terms import GEOMETRIES
    from ..core.wording import number
    from ..sim.readers.world import ReaderWorld
    from ..studies.reader_truth import simulate_readers, with_reliability

    check_out(out, *filter(None, [transfer, lists]), force=force)
    rates = tuple(_number(text, "--activity") for text in split(activity))
    options["activity"] = rates[0] if len(rates) == 1 else rates or None
    options["evidence"] = tuple(map(_evidence, split(evidence))) or None
    targets = {}
    for name, _, value in (text.partition("=") for text in split(reliability)):
        check_choice("geometry", name, GEOMETRIES)
        targets[name] = _number(value, "--reliability")
    world = with_reliability(build_world(ReaderWorld, preset, options), aggregate="pooled", **targets)
    tensor, truth = simulate_readers(world, seed)
    tables = {out: tensor.to_frame()}
    if transfer:
        tables[transfer] = truth.transfer().to_frame()
    if lists:
        tables[lists] = truth.lists().to_frame()
    record = write_simulation(tables, world, seed, truth.to_dict(), force=force)
    if json:
        print_json(record)
        return
    expected = ", ".join(f"{name} {number(each['estimate'])}" for name, each in record["truth"]["reliability"].items())
    command = f"snrfloor stability {shlex.quote(str(out))}" + f" --operator {tensor.operator}" * bool(tensor.operator)
    print(f"Wrote {world.readers} x {world.queries:,} x {world.width} simulated cells to {out}.")
    print(f"Truth, in {truth_path(out)}: expected split-half reliability {expected}.")
    print(f"Next: {command}" + (f" --transfer {shlex.quote(str(transfer))}" if transfer else ""))
