"""Saved results side by side: reading them, their table, and its page."""
