"""Files and data frames in, the core data types out."""
