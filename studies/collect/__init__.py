"""`snrfloor collect`: users' own questions, put to any systems, scored and judged."""
