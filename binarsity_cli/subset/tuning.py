"""The sizes at which column selection changes its way of working, to save time or memory."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """None is an option of the command. Lower ones send a small matrix down the paths of a large one."""

    whole_svd_work: float = 3e8
    """Up to this many multiplications, the whole SVD is taken instead of a truncated one."""
    dense_eigen_work: float = 2e7
    """Up to this many, a residual's leading directions come from a dense solver instead of Lanczos."""
    group_entries: int = 1 << 21
    """The entries in a group of columns: the unit of work of a thread, and of temporary memory."""
    sparse_products: int = 1 << 20
    """The entries of a sparse X'X that are held at once."""
    shortlist_from_k: int = 128
    shortlist_from_work: float = 1.5e8
    """From this k and this cost of one swap together, the search works on shortlists."""
    shortlist_size: int = 96
    """The chosen columns on a shortlist, and as many candidates."""
    shortlist_steps: int = 60
    """The swaps of the tabu search on one shortlist."""
    gap_sample_rows: int = 10_000
    """The most rows to which the model that fills gaps is fitted."""


DEFAULT_TUNING = Tuning()
