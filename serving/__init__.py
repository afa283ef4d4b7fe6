"""Fitted encoders and routers: load, score, decide and save. Only NumPy is needed."""
