"""BLAS rounds differently on more threads, so it is held to one, and our own threads share fixed blocks."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (scipy's BLAS must be loaded before the libraries are listed)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")
