"""A model for machines: as SQL."""
