"""From users' tables of readers' scores to a utility tensor."""
