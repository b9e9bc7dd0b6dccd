"""How many threads to use."""

import os


def default_threads() -> int:
    """The processors this process may run on, capped by OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(allowed, int(requested)) if requested.isdecimal() and int(requested) > 0 else allowed
