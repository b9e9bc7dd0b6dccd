"""Many classes: one score for each, over the same steps and rules."""
