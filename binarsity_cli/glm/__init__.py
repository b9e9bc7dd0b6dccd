"""Families, penalties, solvers, the lambda path and cross-validation. Private."""
