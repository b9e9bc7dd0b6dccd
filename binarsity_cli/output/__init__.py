"""Atomic files, table writers, JSON reports, text tables and figures. Private."""
