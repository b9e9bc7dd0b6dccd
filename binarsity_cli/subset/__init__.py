"""Column subset selection: its input, methods and report. Private."""
