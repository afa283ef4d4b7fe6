"""From tables to a `RewardTable`: `layout` finds the rewards, `examples` checks the rows, and `join` pairs two runs."""
