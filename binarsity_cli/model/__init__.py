"""Training from a table, prediction and the model file. Private."""
