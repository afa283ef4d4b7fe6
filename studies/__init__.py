"""Whole jobs, put together from the adapters, the simulator and the analyses."""
