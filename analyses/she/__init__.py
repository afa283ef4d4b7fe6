"""Structured hypothesis embeddings: their features, their quality, and what they add to a ranker."""
