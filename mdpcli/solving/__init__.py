"""Optimal values and policies, with proved bounds."""
