"""The Statistics panel."""

from .panel import StatisticsPanel

__all__ = ["StatisticsPanel"]
