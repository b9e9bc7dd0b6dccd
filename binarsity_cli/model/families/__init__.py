"""The families of targets."""
