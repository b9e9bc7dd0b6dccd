"""Atomic files, table writers, JSON reports, versioned files, text tables and figures. Private."""
