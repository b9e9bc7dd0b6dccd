"""A subset put to use: its size, its worth on new rows, and the regression that rebuilds the rest."""
