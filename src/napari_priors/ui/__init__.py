"""Panels, plots and the job runner."""
