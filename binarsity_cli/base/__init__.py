"""Errors, array types, notices and keyed random numbers. No input or output. Private."""
