"""Reading tables, in stages: bytes (`content`), text (`text`), a table (`formats`), the chosen columns (`files`)."""
