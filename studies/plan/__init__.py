"""How much data a study needs.

`mean`, `routing` and `readers` each answer a `PowerProblem` with a study plan. Beside each, `*_setup` says what is
known beforehand, from the settings, a pilot or a world, and `*_trials` simulates studies.
"""
