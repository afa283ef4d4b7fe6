"""The two papers' studies: readers on RAG datasets, and structured hypotheses on recommender datasets."""
