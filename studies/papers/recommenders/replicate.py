"""A whole recommender study: windows, hypotheses, embeddings, experiments and the audit."""

from dataclasses import asdict
from pathlib import Path

from ....adapters.models.caller import Caller
from ....adapters.models.usage import total_cost
from ....adapters.recsys.language import Generation
from ....analyses.she.heads import LEAST_USERS
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.records import Provenance, version
from ....core.windows import Hypotheses, Windows
from .analysis import analyse
from .config import Recommend
from .prepare import ask, encoder_for, material_for, read_windows, with_layout
from .result import Replication

NO_MODEL = "No language model: the hypotheses are clusters of each history's own titles."
_UNANSWERED = "the generator gave no valid answer"


def _only_answered(
    windows: Windows, written: Hypotheses, generation: tuple[Generation, ...], notes: Notes
) -> tuple[Windows, Hypotheses]:
    """Return the windows that have a valid answer, and their hypotheses. If too few do, the study is refused."""
    answered = int(written.valid.sum())
    if answered < len(windows):
        problems = "; ".join(
            f"scheme {each.scheme}, {problem}: {count:,}"
            for each in generation
            for problem, count in each.problems.items()
        )
        lost = f"{len(windows) - answered:,} of {len(windows):,} windows have no valid answer ({problems})."
        remedy = "Run again to retry failed calls. For invalid replies, raise retries or max_tokens."
        if answered < LEAST_USERS:
            raise InputError(f"{lost} {remedy}")
        notes.caution("dropped", f"{lost} They are left out, and may differ from the rest. {remedy}")
    return windows.take(written.valid), written.take(written.valid)


def _label(config: Recommend) -> str:
    if config.generator is None:
        return f"{NO_MODEL} {config.label}".strip()
    return config.label.strip()


def replicate(config: Recommend, data: Path, caller: Caller) -> Replication:
    """Run the config's study on its dataset under `data`. A dry run only counts the calls to make."""
    reading = read_windows(config, data)
    (windows,) = reading.items
    notes = reading.notes.copy()
    cohort_size = len(windows)
    if config.cohort.size is not None and cohort_size < config.cohort.size:
        notes.remark(f"The cohort's size is {config.cohort.size:,}, and only {cohort_size:,} windows qualify.")
    config = with_layout(config, windows, caller, notes)
    encode = encoder_for(config, windows, caller)
    written, generation = ask(config, windows, caller, notes)

    findings = None
    if caller.dry_run:
        if config.encoder is not None:
            material_for(config, windows, None, encode)  # only so that the caller counts its calls
        notes.remark("The estimate leaves out retries, and the embedding of hypotheses that are not yet written.")
    else:
        if written is not None:
            windows, written = _only_answered(windows, written, generation, notes)
        findings = analyse(material_for(config, windows, written, encode), config, notes)

    left_out = {"outside the cohort": reading.eligible - cohort_size, _UNANSWERED: cohort_size - len(windows)}
    notes.add(caller.cautions())
    usage = caller.usage()
    return Replication(
        label=_label(config),
        dry_run=caller.dry_run,
        dataset=config.dataset,
        generator=None if config.generator is None else config.generator.name,
        encoder="LSA" if config.encoder is None else config.encoder.name,
        rows=reading.rows,
        eligible=reading.eligible,
        dropped=reading.dropped | {reason: count for reason, count in left_out.items() if count},
        windows=len(windows),
        generation=() if caller.dry_run else generation,
        calls=sum(each.made for each in usage),
        cost=total_cost(usage),
        spent=caller.spending.spent,
        max_spend=config.max_spend,
        usage=usage,
        findings=findings,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        provenance=Provenance(version(), config.seed, asdict(config), tuple(reading.notes.sources)),
    )
