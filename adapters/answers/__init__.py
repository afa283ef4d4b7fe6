"""Questions, their right answers, and the scoring of replies."""
