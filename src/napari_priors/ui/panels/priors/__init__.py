"""The Priors panel."""

from .panel import PriorsPanel

__all__ = ["PriorsPanel"]
