"""Kernel spaces, node samplers, weights and errors. Private."""
