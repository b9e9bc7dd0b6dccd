"""Step models, from bins to the saved file and its explanation. Private."""
