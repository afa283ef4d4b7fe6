"""A whole recommender study: windows, hypotheses, embeddings, experiments and the audit."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from ....adapters.models.caller import Caller
from ....adapters.models.usage import total_cost
from ....adapters.own.parts import label_with, only, recorded
from ....adapters.own.results import OwnCalls
from ....adapters.recsys.language import Generation
from ....adapters.recsys.own import backbone_scores, own_hypotheses
from ....adapters.recsys.rules import broken_rules
from ....analyses.she.cheap import cheap_features, slice_table
from ....analyses.she.heads import FEW_OUTCOMES, LEAST_USERS, window_folds
from ....analyses.she.lifts import Comparer
from ....analyses.she.quality import judge_quality, quality_table
from ....core.arrays import Bools, Floats
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.records import Provenance, version
from ....core.windows import FACETS, Hypotheses, Windows
from ...audit.result import AuditResult
from ..own_policies import own_policies
from .acquisition import OUTCOMES, audit_windows, reward_table
from .arms import Arms
from .config import Recommend
from .experiments import ALPHA, BASE, comparer, experiments, with_she
from .prepare import ExperimentInputs, ask, encoder_for, material_for, read_windows, with_layout
from .result import CohortSummary, Findings, Replication

NO_MODEL = "No language model: the hypotheses are clusters of each history's own titles."
_UNANSWERED = "the generator gave no valid answer"


def analyse(material: ExperimentInputs, config: Recommend, notes: Notes) -> Findings:
    """Run every experiment on the embedded windows and hypotheses, and audit what the hypotheses add."""
    space = material.space
    windows = space.windows
    folds = window_folds(windows, config.seed)
    features = cheap_features(space, material.catalogue)
    slices = slice_table(space, features, config.slices)
    if not windows.ranked:
        _note_rare_outcome(windows, notes)

    own = only(config.own, "backbone")
    backbone = None if own is None else backbone_scores(own, windows, space.items, folds, notes)
    arms = Arms(material, features, folds, config.seed, backbone)
    rewards = _rewards_file(windows, arms.rewards, features, slices)
    compare = comparer(rewards)
    other_metrics = arms.other_metrics(compare) if windows.ranked else {}
    explained = _add_backbones(arms, compare, config, notes) if windows.ranked else {}
    lifts = experiments(arms.rewards, compare) | other_metrics
    if not windows.ranked:
        lifts = {"auc": tuple(arms.auc(compare)), **lifts}

    quality = quality_table(space, material.embedded, config.hit_share, material.categories)
    control_quality = None
    if material.control is not None:
        control = quality_table(space, material.control, config.hit_share, material.categories)
        control_quality = judge_quality(control, windows.users, folds, ALPHA)
    calibrated_audit, paper_audit = _audits(rewards, config, notes)
    ids_and_folds = pd.DataFrame({"id": windows.ids, "fold": folds})
    return Findings(
        summary=_summary(windows, features, slices),
        reward="NDCG@10" if windows.ranked else "1 - squared error of the chance of a purchase",
        quality=judge_quality(quality, windows.users, folds, ALPHA),
        control_quality=control_quality,
        rules=() if only(config.own, "generator") else broken_rules(windows, material.embedded.hypotheses),
        experiments=lifts,
        explained=explained,
        audit=calibrated_audit,
        paper_audit=paper_audit,
        tables={
            "rewards.csv": rewards,
            "arms.csv": ids_and_folds.assign(**arms.rewards),
            "quality.csv": pd.concat([ids_and_folds, quality], axis="columns"),
            "hypotheses.csv": _hypotheses_file(windows, material.embedded.hypotheses),
        },
    )


def _note_rare_outcome(windows: Windows, notes: Notes) -> None:
    rarer = min(windows.outcome.sum(), (~windows.outcome).sum())
    if rarer < FEW_OUTCOMES:
        notes.caution(
            "small_sample",
            f"Only {rarer} windows have the rarer outcome, so the probe changes much from fit to fit. The intervals, "
            "and those of AUC above all, leave that out and are too narrow. Use a larger cohort.",
        )


def _add_backbones(arms: Arms, compare: Comparer, config: Recommend, notes: Notes) -> dict[str, float]:
    """Add the ordered backbones to `arms` if they are wanted and can be trained, and return check B4."""
    if config.backbones.seeds == 0:
        return {}
    if find_spec("torch") is None:
        notes.remark("The 2 x 2 and checks B1 to B5 need PyTorch, and were left out. Run: pip install '.[local]'")
        return {}
    return arms.add_backbones(config.backbones, compare)


def _audits(rewards: pd.DataFrame, config: Recommend, notes: Notes) -> tuple[AuditResult | None, AuditResult | None]:
    """Return the audits under the calibrated protocol and under the paper's, whose notes would only repeat."""
    table = reward_table(rewards)
    known = rewards.drop(columns=[*OUTCOMES, "margin"], errors="ignore")
    own = own_policies(config.own, pd.concat([rewards["id"], known], axis="columns"), config.seed, notes)
    table = replace(table, extra=table.extra.join(own.rules))
    options = {"policies": own.beside(config.policies), "highest": list(own.rules)}
    options |= {"n_resamples": config.n_resamples, "seed": config.seed}
    calibrated = audit_windows(table, config.gate, notes, controls=config.controls, **options)
    paper = audit_windows(table, config.gate, Notes(), controls=False, protocol="paper", **options)
    return calibrated, paper


def _summary(windows: Windows, features: pd.DataFrame, slices: pd.DataFrame) -> CohortSummary:
    chances_to_choose = windows.offered.sum() if windows.ranked else len(windows)
    return CohortSummary(
        windows=len(windows),
        users=len(set(windows.users)),
        median_history=float(np.median(windows.lengths)),
        median_categories=float(features["categories"].median()),
        single_category=float(np.mean(features["categories"] == 1)),
        median_candidates=float(np.median(windows.offered.sum(axis=1))),
        positive=float(windows.chosen.sum() / chances_to_choose),
        slices={str(name): float(share) for name, share in slices.mean().items()},
    )


def _rewards_file(
    windows: Windows, arms: Mapping[str, Floats], features: pd.DataFrame, slices: pd.DataFrame
) -> pd.DataFrame:
    """Return rewards.csv: each window's reward without and with the hypotheses, and what is known before the call."""
    base = arms[BASE]
    costly = arms[with_she(BASE)]
    outcomes = {"id": windows.ids, "group": windows.users, "base": base, "costly": costly, "delta": costly - base}
    return pd.concat([pd.DataFrame(outcomes), features, slices.astype(int)], axis="columns")


def _hypotheses_file(windows: Windows, hypotheses: Hypotheses) -> pd.DataFrame:
    """Return hypotheses.csv: each window's texts, with their confidence and the lines that they cite."""
    table = pd.DataFrame({"id": windows.ids, "summary": hypotheses.summary})
    for rank in range(FACETS):
        table[f"hypothesis_{rank + 1}"] = hypotheses.texts[:, rank]
        table[f"confidence_{rank + 1}"] = hypotheses.confidence[:, rank]
        table[f"evidence_{rank + 1}"] = list(map(_line_numbers, hypotheses.cited[:, rank], hypotheses.shown))
    return table


def _line_numbers(cited: Bools, shown: Bools) -> str:
    """Return the `cited` (h,) events as the prompt numbered them, which is from 1 among those `shown` (h,)."""
    return " ".join(str(at + 1) for at in np.flatnonzero(cited[shown]))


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
    label = config.label if config.generator_name else f"{NO_MODEL} {config.label}"
    return label_with(label.strip(), config.own)


def replicate(config: Recommend, data: Path, caller: Caller, *, reuse: bool = False) -> Replication:
    """Run the config's study on its dataset under `data`. A dry run only counts the calls to make.

    With `reuse`, the user's own generator is not asked what it answered in its latest run.
    """
    reading = read_windows(config, data)
    (windows,) = reading.items
    notes = reading.notes.copy()
    cohort_size = len(windows)
    if config.cohort.size is not None and cohort_size < config.cohort.size:
        notes.remark(f"The cohort's size is {config.cohort.size:,}, and only {cohort_size:,} windows qualify.")
    config = with_layout(config, windows, caller, notes)
    encode = encoder_for(config, windows, caller, notes)
    written, generation = ask(config, windows, caller, notes)
    own_calls = OwnCalls(caller.spending.store, dry_run=caller.dry_run, reuse=reuse)
    if own := only(config.own, "generator"):
        written = own_hypotheses(own, windows, config.shown, own_calls, notes)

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
    usage = (*own_calls.usage(), *caller.usage())
    return Replication(
        label=_label(config),
        dry_run=caller.dry_run,
        dataset=config.dataset,
        generator=config.generator_name,
        encoder=config.encoder_name or "LSA",
        rows=reading.rows,
        eligible=reading.eligible,
        dropped=reading.dropped | {reason: count for reason, count in left_out.items() if count},
        windows=len(windows),
        generation=() if caller.dry_run else generation,
        calls=sum(each.made for each in usage),
        cost=total_cost(caller.usage()),
        spent=caller.spending.spent,
        max_spend=config.max_spend,
        usage=usage,
        findings=findings,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        provenance=Provenance(version(), config.seed, recorded(config), tuple(notes.sources)),
    )
