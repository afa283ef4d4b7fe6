"""`snrfloor demo`: simulated worlds whose right answers differ, and real readers' scores, all analysed alike."""
