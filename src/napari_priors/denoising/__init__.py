"""Noise estimation and the denoisers."""
