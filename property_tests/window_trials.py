"""The recommender study's own steps, on simulated windows."""

from dataclasses import replace

import numpy as np

from snrfloor.adapters.recsys.encoders import lsa
from snrfloor.analyses.she.cheap import cheap_features
from snrfloor.analyses.she.heads import window_folds
from snrfloor.analyses.she.lifts import Comparer
from snrfloor.sim.windows import draw_windows
from snrfloor.studies.papers.recommenders.arms import Arms
from snrfloor.studies.papers.recommenders.experiments import experiments
from snrfloor.studies.papers.recommenders.prepare import embed


def material_of(world, seed):
    windows, written, informed = draw_windows(world, seed)
    return embed(windows, written, lsa(windows.items["text"].tolist()), 50), informed


def arms_on(world, seed, control_only=False):
    """Each arm's rewards, the cheap features, and which windows' hypotheses were informed."""
    material, informed = material_of(world, seed)
    if control_only:
        material = replace(material, embedded=material.control, control=None)
    windows, features = material.space.windows, cheap_features(material.space, material.catalogue)
    return Arms(material, features, window_folds(windows, seed), seed).rewards, features, informed


def experiments_on(world, seed, control_only=False):
    return experiments(arms_on(world, seed, control_only)[0], Comparer(np.arange(world.n), {}, 0.05))
