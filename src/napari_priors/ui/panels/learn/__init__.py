"""The Learn panel."""

from .panel import LearnPanel

__all__ = ["LearnPanel"]
