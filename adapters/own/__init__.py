"""Users' own parts of a study: readers, datasets, generators, encoders, backbones and policies."""
