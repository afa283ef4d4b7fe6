"""A rehearsal: the study on simulated replies, and what the ledger would make of it."""

from dataclasses import replace
from pathlib import Path

from ...adapters.models.caller import reader_backend
from ...adapters.models.loopback import loopback_server
from ...adapters.own.parts import recorded
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.records import Source
from ...core.store import digest, open_store
from ..papers.readers.collect import collect
from ..papers.readers.config import Collect
from ..papers.readers.questions import prepare_questions
from ..papers.readers.result import ReaderStudy
from ..papers.recommenders.config import Recommend
from ..papers.recommenders.prepare import read_windows
from ..papers.recommenders.replicate import replicate
from ..papers.recommenders.result import Replication
from ..run.settings import PUBLISHED_EFFECTS, RunSettings
from .caller import RehearsalCaller, models_in, on_loopback
from .ledger import ledger_of
from .readers import SimulatedReaders, embed_words
from .recommenders import SimulatedGenerators
from .result import Rehearsal

LABEL = "Rehearsal: every reply is simulated, so none of this is evidence."


def rehearse(config: Collect | Recommend, settings: RunSettings) -> Rehearsal:
    """Run the study on its real data with every model simulated. It opens no cache, and writes nothing that lasts."""
    if called := [part for part in config.own if part.role in ("reader", "generator", "encoder")]:
        raise InputError(
            f"{called[0]} would really be called, and a rehearsal simulates every reply. Rehearse without it, or run "
            "the study on a few queries or windows."
        )
    models = models_in(config)
    if not models:
        raise InputError("This study calls no model, so there is nothing to rehearse. Leave out --rehearse.")
    notes = Notes()
    for model in models:
        try:
            reader_backend(model).check_ready(online=False)
        except InputError as error:
            notes.remark(f"Before the real run: {error}")

    effects = settings.effects or PUBLISHED_EFFECTS
    study = _run(config, settings.data_folder, with_effects=effects == PUBLISHED_EFFECTS)
    # The ledger goes by the real models' places. The layout of the prompts is settled only by the run.
    as_asked = recorded(config) | {"prompts": study.provenance.settings["prompts"]}
    study = replace(study, provenance=replace(study.provenance, settings=as_asked))
    claims = ledger_of(study, notes)

    replies = Source(f"simulated replies, effects: {effects}", study.calls, digest([effects, config.seed]), True)
    provenance = replace(study.provenance, inputs=(*study.provenance.inputs, replies))
    study = replace(study, label=f"{LABEL} {study.label}".strip(), provenance=provenance)
    return Rehearsal(effects=effects, claims=claims, warnings=tuple(notes.warnings), provenance=provenance, study=study)


def _run(config: Collect | Recommend, data: Path, *, with_effects: bool) -> ReaderStudy | Replication:
    with loopback_server() as server, open_store(None) as store:
        caller = RehearsalCaller(store, config.max_spend, server)
        moved = on_loopback(config, server.url)
        if isinstance(moved, Collect):
            server.embed = embed_words
            questions = prepare_questions(moved, data, caller, Notes())
            caller.models = SimulatedReaders(moved, questions.items, with_effects=with_effects)
            return collect(moved, data, caller)
        (windows,) = read_windows(moved, data).items
        caller.models = generators = SimulatedGenerators(moved, windows, with_effects=with_effects)
        server.embed = generators.embed
        return replicate(moved, data, caller)
