"""`snrfloor gateway`: the files that make a plan a model in LiteLLM's proxy."""
