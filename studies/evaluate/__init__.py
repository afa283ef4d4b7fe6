"""`snrfloor evaluate`: a saved router against its promise, on new scored rows."""
