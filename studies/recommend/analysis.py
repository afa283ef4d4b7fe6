"""From windows and hypotheses to every experiment, and to the reward table that the audit takes."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from ...adapters.recsys.rules import broken_rules
from ...analyses.she.cheap import cheap_features, slice_table
from ...analyses.she.heads import FEW_OUTCOMES, window_folds
from ...analyses.she.quality import judge_quality, quality_table
from ...core.windows import Windows
from .acquisition import audit_windows, reward_table
from .arms import Arms
from .config import Recommend
from .experiments import ALPHA, BASE, comparer, experiments, with_she
from .prepare import Material
from .result import Findings, Summary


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


def analyse(material: Material, config: Recommend, notes: list[str]) -> Findings:
    space, windows = material.space, material.space.windows
    folds, features = window_folds(windows, config.seed), cheap_features(space, material.catalogue)
    if not windows.ranked and (rare := min(windows.chosen.sum(), (~windows.chosen).sum())) < FEW_OUTCOMES:
        notes.append(
            f"Only {rare} windows have the rarer outcome, so the probe changes much from fit to fit. The intervals, "
            "and those of AUC above all, leave that out and are too narrow. Use a larger cohort."
        )
    slices = slice_table(space, features, config.slices)
    arms = Arms(material, features, folds, config.seed)
    base, costly = arms.rewards[BASE], arms.rewards[with_she(BASE)]
    outcomes = {"id": windows.ids, "group": windows.users, "base": base, "costly": costly, "delta": costly - base}
    rewards = pd.concat([pd.DataFrame(outcomes), features, slices.astype(int)], axis="columns")
    compare, explained = comparer(rewards), {}
    if windows.ranked and config.backbones.seeds:
        if find_spec("torch") is None:
            notes.append("The 2 x 2 and checks B1 to B5 need PyTorch, and were left out. Run: pip install '.[local]'")
        else:
            explained = arms.add_backbones(config.backbones, compare)
    quality = quality_table(space, material.embedded, config.hit_share)
    control = None if material.control is None else quality_table(space, material.control, config.hit_share)
    keys = pd.DataFrame({"id": windows.ids, "fold": folds})
    options = {name: getattr(config, name) for name in ("policies", "n_resamples", "seed")}
    table = reward_table(rewards)
    calibrated = audit_windows(table, config.gate, notes, controls=config.controls, **options)
    paper = audit_windows(table, config.gate, [], controls=False, protocol="paper", **options)
    return Findings(
        summary=_summary(windows, features, slices),
        reward="NDCG@10" if windows.ranked else "1 - squared error of the chance of a purchase",
        quality=judge_quality(quality, windows.users, folds, ALPHA),
        control_quality=None if control is None else judge_quality(control, windows.users, folds, ALPHA),
        rules=broken_rules(windows, material.embedded.hypotheses),
        experiments=({} if windows.ranked else {"auc": tuple(arms.auc(compare))}) | experiments(arms.rewards, compare),
        explained=explained,
        audit=calibrated,
        paper_audit=paper,
        tables={
            "rewards.csv": rewards,
            "arms.csv": keys.assign(**arms.rewards),
            "quality.csv": pd.concat([keys, quality], axis="columns"),
        },
    )
