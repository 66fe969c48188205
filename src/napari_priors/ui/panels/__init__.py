"""The dock widgets, one for each task."""
