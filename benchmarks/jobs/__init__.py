"""Single measurements, each run in a process of its own. Each prints one line of JSON."""
