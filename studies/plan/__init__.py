"""How much data a study needs.

`mean`, `routing` and `readers` each answer a `Question` with a study plan. Beside each, `*_setup` says what is known
beforehand, from the settings or a pilot, and `*_trials` simulates studies.
"""
