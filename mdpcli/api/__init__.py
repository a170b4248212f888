"""Each command as a typed function: read the inputs, run an algorithm, wrap the result."""
