"""Texture statistics and synthesis."""
