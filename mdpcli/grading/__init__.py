"""Judging answers: rubrics, comparing, and naming mistakes."""
