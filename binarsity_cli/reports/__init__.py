"""Text, JSON, HTML and plots, made from plain result objects. Private."""
