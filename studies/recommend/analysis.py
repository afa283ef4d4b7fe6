"""From windows and hypotheses to every experiment, and to the reward table that the audit takes."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from ...adapters.recsys.rules import broken_rules
from ...analyses.expressions import Gate
from ...analyses.she.cheap import cheap_features, slice_table
from ...analyses.she.heads import window_folds
from ...analyses.she.lifts import Comparer, Lift
from ...analyses.she.quality import judge_quality, quality_table
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.rewards import RewardTable
from ...core.windows import Windows
from ..audit_entry import audit
from ..audit_result import AuditResult
from .config import Recommend
from .experiments import BASE, WITH_SHE, Experiments
from .prepare import Material
from .result import Findings, Summary

ALPHA = 0.05
_REGIMES = ("sparse", "multi_intent", "determinate", "diverse")
_LEAST_GATE_USERS, _FEW_OUTCOMES = 5, 100


def _summary(windows: Windows, features: pd.DataFrame, slices: pd.DataFrame) -> Summary:
    offered = windows.slate >= 0
    return Summary(
        len(windows),
        len(set(windows.users)),
        float(np.median(windows.lengths)),
        float(features["categories"].median()),
        float(np.mean(features["categories"] == 1)),
        float(np.median(offered.sum(axis=1))),
        float(windows.chosen.sum() / (offered.sum() or len(windows))),
        {str(name): float(share) for name, share in slices.mean().items()},
    )


def _reward_table(
    windows: Windows, arms: dict[str, Floats], features: pd.DataFrame, slices: pd.DataFrame
) -> RewardTable:
    """The margin depends on the slate, which was drawn around its choices. So no learned policy sees it."""
    regimes = slices[[name for name in _REGIMES if slices[name].nunique() > 1]]
    return RewardTable(
        delta=arms[WITH_SHE] - arms[BASE],
        base=arms[BASE],
        costly=arms[WITH_SHE],
        features=features.loc[:, (features.nunique() > 1) & (features.columns != "margin")],
        slices=regimes.astype(int).astype(str).astype(object),
        extra=pd.concat([features, slices.astype(int)], axis="columns"),
        groups=windows.users.astype(object),
        ids=windows.ids.astype(object),
    )


def _audits(table: RewardTable, config: Recommend, notes: list[str]) -> tuple[AuditResult | None, AuditResult | None]:
    """The heuristics call first where the base is least sure of its best candidate, or the history is shortest."""
    gate = config.gate or None
    if gate is not None:
        inside = Gate(gate).holds(table.extra)
        if min(len(set(np.asarray(table.groups)[side])) for side in (inside, ~inside)) < _LEAST_GATE_USERS:
            notes.append(f"The gate {gate!r} takes {inside.sum():,} of {len(table):,} windows, so it was not judged.")
            gate = None
    lowest = [name for name in ("margin", "log_history") if name in table.extra and table.extra[name].nunique() > 1]
    shared: dict[str, Any] = {"gate": gate, "lowest": lowest, "policies": config.policies}
    shared |= {"n_resamples": config.n_resamples, "seed": config.seed}
    try:
        return audit(table, controls=config.controls, **shared), audit(
            table, controls=False, protocol="paper", **shared
        )
    except InputError as error:
        notes.append(f"The rewards could not be audited. {error}")
        return None, None


def _experiments(
    run: Experiments, ranked: bool, config: Recommend, notes: list[str]
) -> tuple[dict[str, tuple[Lift, ...]], dict[str, float]]:
    found = {"ladder": tuple(run.ladder())} if ranked else {"auc": tuple(run.auc())}
    found |= {"schemes": tuple(run.schemes()), "degradation": tuple(run.degradation())}
    if not (ranked and config.backbones.seeds):
        return found, {}
    if find_spec("torch") is None:
        notes.append("The 2 x 2 and checks B1 to B5 need PyTorch, and were left out. Run: pip install '.[local]'")
        return found, {}
    ordered, explained = run.order(config.backbones)
    return found | {name: tuple(lifts) for name, lifts in ordered.items()}, explained


def analyse(material: Material, config: Recommend, notes: list[str]) -> Findings:
    space, windows = material.space, material.space.windows
    folds, features = window_folds(windows, config.seed), cheap_features(space, material.catalogue)
    if not windows.ranked and (rare := min(windows.chosen.sum(), (~windows.chosen).sum())) < _FEW_OUTCOMES:
        notes.append(
            f"Only {rare} windows have the rarer outcome, so the probe changes much from fit to fit. The intervals, "
            "and those of AUC above all, leave that out and are too narrow. Use a larger cohort."
        )
    slices = slice_table(space, features, config.slices)
    named = {name.replace("_", "-"): slices[name].to_numpy() for name in ("sparse", "long", "multi_intent")}
    named["neither sparse nor multi-intent"] = ~(named["sparse"] | named["multi-intent"])
    run = Experiments(material, features, folds, Comparer(windows.users, named, ALPHA), config.seed)
    experiments, explained = _experiments(run, windows.ranked, config, notes)
    table = _reward_table(windows, run.arms, features, slices)
    quality = quality_table(space, material.embedded, config.hit_share)
    control = None if material.control is None else quality_table(space, material.control, config.hit_share)
    keys = pd.DataFrame({"id": windows.ids, "fold": folds})
    calibrated, paper = _audits(table, config, notes)
    return Findings(
        summary=_summary(windows, features, slices),
        reward="NDCG@10" if windows.ranked else "1 - squared error of the chance of a purchase",
        quality=judge_quality(quality, windows.users, folds, ALPHA),
        control_quality=None if control is None else judge_quality(control, windows.users, folds, ALPHA),
        rules=broken_rules(windows, material.embedded.hypotheses),
        experiments=experiments,
        explained=explained,
        audit=calibrated,
        paper_audit=paper,
        tables={
            "rewards.csv": table.to_frame(),
            "arms.csv": keys.assign(**run.arms),
            "quality.csv": pd.concat([keys, quality], axis="columns"),
        },
    )
