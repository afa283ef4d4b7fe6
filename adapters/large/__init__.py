"""Parquet that is too large to hold. The one reader judges it a part at a time, and DuckDB sorts, groups and sums."""
