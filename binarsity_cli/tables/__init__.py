"""Reading tables. Private."""
