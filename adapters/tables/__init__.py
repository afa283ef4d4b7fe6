"""One parser for each kind of file. `adapters/files.py` picks among them by content."""
