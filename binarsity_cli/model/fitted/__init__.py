"""A fitted model, its kinds of term and its file."""
