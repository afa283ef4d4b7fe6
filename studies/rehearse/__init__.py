"""`snrfloor run --rehearse`: a whole study against a loopback server whose replies are simulated."""
