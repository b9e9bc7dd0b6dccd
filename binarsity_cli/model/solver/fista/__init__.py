"""The slides' algorithm, in the slides' coordinates."""
