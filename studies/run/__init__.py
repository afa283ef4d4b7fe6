"""`snrfloor run`: the study that a config describes."""
