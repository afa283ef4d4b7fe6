"""From users' tables of rewards to the examples that an audit compares."""
