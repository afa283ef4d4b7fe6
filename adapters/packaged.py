"""The numeric tables of real runs that ship with the package."""

import io
from importlib import resources

import pandas as pd


def packaged(run: str, table: str) -> pd.DataFrame:
    """Such as ("ramdocs", "scores-open"). Each run's folder has a provenance.json."""
    file = resources.files(f"{__name__.partition('.')[0]}.results") / run / f"{table}.csv"
    return pd.read_csv(io.BytesIO(file.read_bytes()), dtype={"query": str})
