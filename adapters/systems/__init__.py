"""Reading the scores and dollar costs of many systems. `load.py` calls the other modules in order."""
