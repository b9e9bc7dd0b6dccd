"""Cuts, levels and bin codes."""
