"""The files, the plot and the summary of a selection."""
