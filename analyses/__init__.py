"""Estimators, tests and policies. None of them can tell simulated data from real data."""
