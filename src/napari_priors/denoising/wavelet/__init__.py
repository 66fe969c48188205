"""The three estimators of Simoncelli's slides, on one steerable pyramid."""

from .denoiser import METHODS, WaveletDenoiser

__all__ = ["METHODS", "WaveletDenoiser"]
