"""Where the state may be, given actions and observations: as probabilities, or as a set."""
