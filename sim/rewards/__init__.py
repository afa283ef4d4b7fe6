"""Worlds of per-example rewards with and without a costly call."""
