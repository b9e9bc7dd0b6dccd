"""Threads, BLAS, shards and Dask, behind one Runner. Private."""
