"""Data types, result records, errors, seeds and progress. Imports nothing else of ours."""
