"""`snrfloor data`: listing, fetching and checking public datasets."""
