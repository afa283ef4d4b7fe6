"""Fitted encoders and routers: load, decide and save. Only NumPy is needed.

New rows (`rows`) become a matrix (`columns`), from which one of the `rules` makes a plan. A `router` joins the two, and
its `profile` records what new rows should look like. `loading` reads a file, after `migrate` has brought it up to date,
with `stored` checking each part. A `ranker` orders documents, and shares only the file's envelope. The fitting is in
`analyses/`.
"""
