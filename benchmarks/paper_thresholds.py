"""The positive-control and learnability thresholds of arXiv 2608.10441, measured on the presets.

Run: python -m benchmarks.paper_thresholds
"""

import sys
from dataclasses import replace

import numpy as np

import snrfloor
from benchmarks.common import run_sections, table
from snrfloor.analyses import paper
from snrfloor.analyses.candidates import Views, choose
from snrfloor.analyses.controls import ControlStep, positive_controls, threshold
from snrfloor.analyses.family import prepare_family, run_family
from snrfloor.analyses.folds import make_folds
from snrfloor.analyses.monte_carlo import Simulated, crossing
from snrfloor.analyses.patterns import clusters, fresh_noise, signals
from snrfloor.analyses.pipeline import Pipeline

PUBLISHED = {"mind": 0.20, "amazon": 0.35}
TRIALS = 200


def shown(found):
    return "not reached" if found is None else f"{found.value:.3f} ± {found.se:.3f}"


def controls_of(data, policies):
    views, folds = Views.of(data), make_folds(len(data))
    candidates = choose(views, policies, 0)[0]
    refits = prepare_family(candidates, folds)
    tests = run_family(candidates, data.delta, folds, n_resamples=1999, seed=0, refits=refits)
    null, pipeline = np.array([test.null_distribution for test in tests]), Pipeline(candidates, folds, refits)
    levels = {"rows": len(data), "budget": 0.2, "alpha": 0.05, "power": 0.8}
    return positive_controls(pipeline, views, data.delta, null, seed=0, trials=TRIALS, **levels)


def paper_steps(data):
    """The paper's rule: the pooled interval of eight k-means cells lies above zero, at a 20% budget."""
    views, folds, rng = Views.of(data), make_folds(len(data), count=paper.FOLDS), np.random.default_rng(0)
    candidates = choose(views, ["kmeans-8"], 0)[0]
    pipeline, steps = Pipeline(candidates, folds, prepare_family(candidates, folds)), []
    standard = (data.delta - data.delta.mean()) / data.delta.std()
    for strength in (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4):
        deltas = fresh_noise(standard, None, TRIALS, rng) + strength * signals(clusters(views, 0), TRIALS, rng)
        scores = pipeline.refit(deltas)[1]
        held = [pipeline.held_out(0, at, delta, scores) for at, delta in enumerate(deltas)]
        terms = [(paper.top_share(each, 0.2) - 0.2) * delta for each, delta in zip(held, deltas, strict=True)]
        hits = [gain.positive for gain in paper.bootstrap_means(np.array(terms), 0.05, 0)]
        steps.append(ControlStep(strength, Simulated.rate(np.array(hits)), None))
    return steps


def positive_control():
    def rows():
        for preset, published in PUBLISHED.items():
            data = snrfloor.simulate(preset)[0]
            curves = {("the paper's interval, kmeans-8", "clusters"): paper_steps(data)}
            curves["our test, kmeans-8", "clusters"] = controls_of(data, ["kmeans-8"])[0].steps
            curves |= {("a default audit", each.pattern): each.steps for each in controls_of(data, None)}
            for names, steps in curves.items():
                yield preset, *names, *(shown(threshold(steps, rate)) for rate in (0.5, 0.8, 0.95)), published

    header = ("Preset", "Pipeline", "Pattern", "Found in 50%", "80%", "95%", "Published")
    table(f"Strength from which a signal is recovered, {TRIALS} trials a step", header, rows())


def learnability():
    world = replace(snrfloor.load_world("mind"), shape="linear")
    linear = controls_of(snrfloor.simulate(world)[0], ["ridge"])[-1]
    x, captured = zip(*((step.strength, step.captured.value) for step in linear.steps), strict=True)
    rows = [
        (f"Captures {share:.0%} of the oracle's gain", f"{crossing(x, captured, share):.3f}") for share in (0.5, 0.75)
    ]
    rows += [(f"Detected {rate:.0%} of the time", shown(threshold(linear.steps, rate))) for rate in (0.5, 0.8)]
    error = max(step.captured.se for step in linear.steps)
    table(f"Ridge, a linear signal, MIND's size and noise. Shares are within ± {error:.2f}", ("", "From"), rows)


if __name__ == "__main__":
    run_sections([positive_control, learnability], sys.argv[1:])
