"""Learning from samples, replaying given ones, and simulating a policy."""
