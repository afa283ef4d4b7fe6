"""The recommender study of arXiv 2608.10441, from raw files to the audit."""
