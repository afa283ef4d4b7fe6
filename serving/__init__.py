"""Fitted encoders and routers: load, score, decide and save. Only NumPy is needed.

New rows (`rows`) become a matrix (`columns`), which a fitted model scores (`models`). Scores above the `cutoff` get
the call, and rows that tie at it draw lots (`ties`). A gate (`gates`) takes the place of the encoders and the model.
`router` joins these, `audited` records what new rows should look like, and `stored` reads and checks each part
of the file. The fitting is in `analyses/`.
"""
