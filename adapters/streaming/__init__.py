"""Parquet files that are too long to hold, read a part at a time by the readers of whole files."""
