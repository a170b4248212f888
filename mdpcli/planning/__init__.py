"""Deciding without knowing the state: information states, built as a Model and solved."""
