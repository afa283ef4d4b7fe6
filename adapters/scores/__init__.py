"""The one reader of systems' scores, whatever their layout. `read.py` calls the other modules in order."""
