"""Collecting real readers' scores, and analysing them as simulated ones are."""
