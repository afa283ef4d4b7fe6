"""What `audit`, `evaluate` and `route` have in common when their input is streamed."""
