"""Statistical models of images: denoising, Gibbs priors, restoration and texture.

The names are listed in ``__init__.pyi`` and load on first use, so that napari can list the
plugin without importing numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
