"""The result files of evaluation tools, one module each. `tables/formats.py` lists them."""
