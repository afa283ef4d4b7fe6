"""Turning the columns that are known before a call into matrices."""
