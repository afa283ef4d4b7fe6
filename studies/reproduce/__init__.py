"""Both papers' quantitative claims, each set against arithmetic, the simulator or a run's tables."""
