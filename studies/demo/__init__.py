"""`snrfloor demo`: one priced decision, simulated worlds whose right answers differ, and real readers' scores."""
