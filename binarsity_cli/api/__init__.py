"""The Python interface. Import its names from `binarsity_cli`."""
