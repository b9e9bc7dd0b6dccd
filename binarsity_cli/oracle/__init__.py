"""Simulated scenarios, bounds and verdicts. Private."""
