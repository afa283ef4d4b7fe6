"""`snrfloor route`: applying a saved router to new rows."""
