"""Cuts, levels and bin codes. Private."""
