"""The ``napari-priors`` command. Only its demo imports napari or Qt."""

from .commands import main

__all__ = ["main"]
