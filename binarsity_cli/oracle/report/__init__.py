"""The tables, plots and documents of the checks."""
