"""JAX worlds with known truth."""
