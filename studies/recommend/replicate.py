"""A whole recommender study: windows, hypotheses, embeddings, experiments and the audit."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...adapters.models.caller import Caller
from ...adapters.recsys.language import Generation
from ...analyses.she.heads import LEAST_USERS
from ...core.errors import InputError
from ...core.records import Provenance, version
from ...core.windows import FACETS, Hypotheses, Windows
from .analysis import analyse
from .config import Recommend
from .prepare import ask, embed, encoder_for, read_windows
from .result import Replication

NO_MODEL = "No language model: the hypotheses are clusters of each history's own titles."
_UNANSWERED = "the generator gave no valid answer"


def _answered(
    windows: Windows, written: Hypotheses, generation: tuple[Generation, ...], notes: list[str]
) -> tuple[Windows, Hypotheses]:
    if not written.valid.all():
        why = "; ".join(
            f"scheme {each.scheme}, {text}: {n:,}" for each in generation for text, n in each.problems.items()
        )
        lost = f"{(~written.valid).sum():,} of {len(windows):,} windows have no valid answer ({why})."
        remedy = "Run again to retry failed calls. For invalid replies, raise retries or max_tokens."
        if written.valid.sum() < LEAST_USERS:
            raise InputError(f"{lost} {remedy}")
        notes.append(f"{lost} They are left out, and may differ from the rest. {remedy}")
    return windows.take(written.valid), written.take(written.valid)


def _texts(windows: Windows, found: Hypotheses) -> pd.DataFrame:
    columns: dict[str, Any] = {"id": windows.ids, "summary": found.summary}
    for rank in range(FACETS):
        lines = [
            " ".join(map(str, cited[shown].nonzero()[0] + 1))
            for cited, shown in zip(found.cited[:, rank], found.shown, strict=True)
        ]
        own = {"hypothesis": found.texts[:, rank], "confidence": found.confidence[:, rank], "evidence": lines}
        columns |= {f"{name}_{rank + 1}": values for name, values in own.items()}
    return pd.DataFrame(columns)


def replicate(config: Recommend, data: Path, caller: Caller) -> Replication:
    reading = read_windows(config, data)
    (windows,), notes, findings = reading.items, list(reading.notes), None
    cohort = len(windows)
    if cohort < (config.cohort.size or 0):
        notes.append(f"The cohort's size is {config.cohort.size:,}, and only {cohort:,} windows qualify.")
    encode = encoder_for(config, windows, caller)
    written, generation = ask(config, windows, caller)
    if caller.dry_run:
        if config.encoder is not None:
            embed(windows, None, encode, config.shown)
        notes.append("The estimate leaves out retries, and the embedding of hypotheses that are not yet written.")
    else:
        if written is not None:
            windows, written = _answered(windows, written, generation, notes)
        material = embed(windows, written, encode, config.shown)
        findings = analyse(material, config, notes)
        texts = {"hypotheses.csv": _texts(windows, material.embedded.hypotheses)}
        findings = replace(findings, tables={**findings.tables, **texts})
    left_out = {"outside the cohort": reading.eligible - cohort, _UNANSWERED: cohort - len(windows)}
    usage = caller.usage()
    costs = [each.cost for each in usage]
    return Replication(
        label=" ".join([NO_MODEL] * (config.generator is None) + [config.label]).strip(),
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
        cost=None if None in costs else sum(filter(None, costs)),
        spent=caller.spent,
        max_spend=config.max_spend,
        usage=usage,
        findings=findings,
        warnings=tuple(notes),
        provenance=Provenance(version(), config.seed, asdict(config), reading.sources),
    )
