"""Worlds of many priced systems."""
