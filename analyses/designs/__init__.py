"""Reducing logs and judged scores to the score table."""
