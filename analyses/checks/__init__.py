"""Signs in a table that an analysis's promises may not hold. Each check gives cautions."""
