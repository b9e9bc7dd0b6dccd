"""Sources, dialect detection, column kinds and atomic writers. Private."""
