"""Choosing among many priced systems: goals, fixed mixes, learned routers and cascades, and what each is worth."""
