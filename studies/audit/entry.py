"""`snrfloor.audit`: reads the data and runs the audit."""

from dataclasses import replace
from functools import partial

from ...adapters.rewards.load import Loaded
from ...adapters.streaming.choice import stream_if_large
from ...adapters.tables.files import Tabular
from ...analyses.effects.systems import SystemSummary, system_summaries
from ...core.cautions import in_doubt
from ...core.commands import command_line, typed_files
from ...core.errors import listing
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.rewards import RewardTable
from ...core.settings import takes_settings
from ...core.verdict import Verdict
from ..designs.loading import as_table, rewards_of
from ..designs.wording import NO_FIRM_VERDICT, design_sentences
from .checked import checked_audit
from .result import AuditResult
from .sample import Sample, prepare_sample
from .settings import AuditSettings
from .streamed import stream_for_audit, streamed_sample


@takes_settings(AuditSettings)
def audit(data: RewardTable | Tabular, settings: AuditSettings) -> AuditResult:
    """Say whether a costly call helps, whether you can learn when to make it, and what to do.

    `data` is a DataFrame, one or more paths (docs/reference/input.md), or a `RewardTable`, which already knows
    its columns. Rows from files also have the column `file`. Without `system`, each file is one
    system, and of two files the first is the base.

    `policies` may be a list, or a dict by name, of built-in names, policies and scikit-learn regressors.

    Bad input raises `InputError`, with the cause and the remedy. No row is ever dropped silently.

    Here the large model helps only on hard prompts, so a router saves the other calls:

    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> hard = rng.random(400) < 0.5
    >>> small = rng.random(400) < np.where(hard, 0.3, 0.9)
    >>> rows = pd.DataFrame({"hard": hard, "small": small, "large": rng.random(400) < 0.85})
    >>> result = audit(rows, base="small", costly="large", features="hard", cost=0.2, policies="ridge")
    >>> result.verdict.action
    'route'
    >>> result.router.decide(pd.DataFrame({"hard": [True, False]})).tolist()
    [True, False]
    """
    return run_audit(data, settings)


def run_audit(data: RewardTable | Tabular, settings: AuditSettings) -> AuditResult:
    """Read `data`, audit it, and add what reading it showed to the result."""
    with showing(settings.progress):
        data, settings = as_table(data, settings)
        streamed = stream_if_large(data, partial(stream_for_audit, settings))
        loaded = streamed or rewards_of(data, settings, settings.alpha)
        provenance = Provenance(version(), settings.seed, settings.recorded(), loaded.sources)
        design = loaded.design
        asked = settings
        settings = replace(settings, lower_is_better=loaded.lower_is_better)
        if design is not None:
            settings = replace(settings, alpha=design.alpha)
        warnings = list(loaded.warnings)
        if isinstance(data, RewardTable):
            settings = replace(settings, id=None if data.ids is None else "id")  # as `to_frame` names it
        elif not settings.cheap:
            others = f" Unused columns: {listing(loaded.unused)}." if loaded.unused else ""
            warnings.append(f"To test routing, name what is known before the call with --features or --text.{others}")
        if isinstance(loaded, Loaded) and settings.up_to is not None and len(loaded.table) > settings.up_to:
            warnings.append(
                f"Only the first {settings.up_to:,} of {len(loaded.table):,} examples are used, since the error rates "
                "hold up to the size that was named in advance."
            )
        sample = (
            prepare_sample(loaded.scores(), settings)
            if isinstance(loaded, Loaded)
            else streamed_sample(loaded, settings)
        )
        cautions = loaded.cautions
        dropped = loaded.dropped
        systems = _systems(sample, settings, lower_is_better=loaded.lower_is_better)
        del loaded  # it holds a second copy of the table
        result = checked_audit(sample, settings, provenance)
    cautions += result.cautions
    verdict = replace(result.verdict, in_doubt=in_doubt(cautions), command=_next_command(data, asked, result))
    verdict = replace(verdict, details=(*verdict.details, *design_sentences(design)))
    if design is not None and not design.is_sound:
        verdict = Verdict("collect", NO_FIRM_VERDICT, design_sentences(design), in_doubt=True)
        result = replace(result, router=None)
    warnings += result.warnings
    return replace(
        result,
        verdict=verdict,
        systems=systems,
        warnings=tuple(warnings),
        cautions=cautions,
        dropped=dropped,
        design=design,
    )


def _systems(sample: Sample, settings: AuditSettings, *, lower_is_better: bool) -> tuple[SystemSummary, ...]:
    table = sample.columns
    if table.relative:
        return ()
    share_seen = None if settings.up_to is None else len(table) / settings.up_to
    return system_summaries(table, settings.alpha, lower_is_better=lower_is_better, share_seen=share_seen)


def _next_command(data: RewardTable | Tabular, settings: AuditSettings, result: AuditResult) -> str | None:
    """Return the command to repeat while collecting, if there is one that can be typed."""
    files = typed_files(data)
    policies = settings.policies or []
    can_be_typed = isinstance(policies, str | list | tuple) and all(isinstance(each, str) for each in policies)
    if result.verdict.up_to is None or settings.up_to is not None or files is None or not can_be_typed:
        return None
    looking_again = replace(settings, up_to=result.verdict.up_to, controls=None, protocol="calibrated")
    return command_line("audit", files, looking_again)
