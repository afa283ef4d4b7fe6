"""Public datasets: where each is published, how it is fetched, and what reading it gives."""
