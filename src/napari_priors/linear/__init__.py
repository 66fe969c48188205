"""Filters, pyramids, histograms and their fits and distances."""
