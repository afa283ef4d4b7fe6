"""Whether a policy can learn where the call helps, and what a router built on it is worth."""
