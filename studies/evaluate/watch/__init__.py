"""`evaluate` on a served plan's own log. The statistics are in `analyses/watching`."""
