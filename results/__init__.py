"""Numbers from real runs, each with the record of what produced it. No dataset text."""
