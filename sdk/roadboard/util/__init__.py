"""General helpers: threads, Numba, scratch files, paths and problem reports."""
