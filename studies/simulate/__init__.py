"""`snrfloor simulate`: tables from a world with known truth, as files."""
