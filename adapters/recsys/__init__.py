"""Recommender datasets as windows, and the generators of hypotheses about them."""
