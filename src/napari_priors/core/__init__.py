"""Array layout, tiles, the thread pool and progress."""
