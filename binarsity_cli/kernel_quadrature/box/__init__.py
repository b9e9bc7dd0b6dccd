"""Means over a box of physical inputs, with a kernel that is fitted to the values."""
