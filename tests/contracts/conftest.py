import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Files have bare names, so that a message cannot match a pattern by the test's name in its path."""
    monkeypatch.chdir(tmp_path)
