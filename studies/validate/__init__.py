"""Running an estimator or a policy on worlds with known truth, and judging it against its promises."""
