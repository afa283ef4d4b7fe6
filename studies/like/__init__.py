"""Worlds that keep a real data set's features and noise, and plant a known truth in it."""
