"""Fitted encoders and routers: load, score, decide and save. Only NumPy is needed.

New rows (`rows`) become a matrix (`columns`), which a fitted model scores (`models`). Scores above the `cutoff` get
the call, and rows that tie at it draw lots (`ties`). A gate (`gates`) takes the place of the encoders and the model.
`router` joins these. A `chooser` picks among many systems by one of the `rules`. `audited` records what new rows
should look like, and `loading` reads a file, with `stored` checking each part. The fitting is in `analyses/`.
"""
