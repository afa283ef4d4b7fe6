"""The positive-control and learnability thresholds of arXiv 2608.10441, measured on the presets.

Run: python -m benchmarks.paper_thresholds
"""

import sys
from dataclasses import replace

import snrfloor
from benchmarks.common import run_sections, table
from snrfloor.analyses.inference.monte_carlo import crossing
from snrfloor.analyses.routing.controls import ControlStep, threshold
from snrfloor.studies.reproduce.simulations import paper_recovery, planted_controls

PUBLISHED = {"mind": 0.20, "amazon": 0.35}
TRIALS = 200


def shown(found):
    return "not reached" if found is None else f"{found.value:.3f} ± {found.se:.3f}"


def paper_steps(data):
    strengths = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4)
    return [ControlStep(strength, paper_recovery(data, strength, TRIALS, 0), None) for strength in strengths]


def positive_control():
    def rows():
        for preset, published in PUBLISHED.items():
            data = snrfloor.simulate(preset)[0].to_scores()
            curves = {("the paper's interval, kmeans-8", "clusters"): paper_steps(data)}
            curves["our test, kmeans-8", "clusters"] = planted_controls(data, ["kmeans-8"], TRIALS, 0)[0].steps
            curves |= {
                ("a default audit", each.pattern): each.steps for each in planted_controls(data, None, TRIALS, 0)
            }
            for names, steps in curves.items():
                yield preset, *names, *(shown(threshold(steps, rate)) for rate in (0.5, 0.8, 0.95)), published

    header = ("Preset", "Test", "Pattern", "Found in 50%", "80%", "95%", "Published")
    table(f"Strength from which a signal is recovered, {TRIALS} trials a step", header, rows())


def learnability():
    world = replace(snrfloor.load_world("mind"), shape="linear")
    linear = planted_controls(snrfloor.simulate(world)[0].to_scores(), ["ridge"], TRIALS, 0)[-1]
    x, captured = zip(*((step.strength, step.captured.value) for step in linear.steps), strict=True)
    rows = [
        (f"Captures {share:.0%} of the oracle's gain", f"{crossing(x, captured, share):.3f}") for share in (0.5, 0.75)
    ]
    rows += [(f"Detected {rate:.0%} of the time", shown(threshold(linear.steps, rate))) for rate in (0.5, 0.8)]
    error = max(step.captured.se for step in linear.steps)
    table(f"Ridge, a linear signal, MIND's size and noise. Shares are within ± {error:.2f}", ("", "From"), rows)


if __name__ == "__main__":
    run_sections([positive_control, learnability], sys.argv[1:])
