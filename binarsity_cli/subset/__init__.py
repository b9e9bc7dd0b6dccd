"""Spectrum, samplers, deterministic selectors and residuals. Private."""
