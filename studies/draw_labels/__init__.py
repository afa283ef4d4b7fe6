"""`snrfloor draw-labels`: a random sample of examples for people to label."""
