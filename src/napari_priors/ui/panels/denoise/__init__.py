"""The Denoise panel."""

from .panel import DenoisePanel

__all__ = ["DenoisePanel"]
