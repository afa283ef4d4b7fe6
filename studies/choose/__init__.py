"""`snrfloor choose`: the cheapest mix of many systems at the quality that is needed."""
