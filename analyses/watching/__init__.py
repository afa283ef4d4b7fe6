"""Watching a served plan: its requests as a series of margins, where that series stands, and what changed."""
