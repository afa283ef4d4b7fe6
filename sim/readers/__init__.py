"""Worlds of readers that are scored under evidence conditions."""
