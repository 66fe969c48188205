"""Descent on a denoiser's weights."""

from collections.abc import Sequence

import numpy as np

from ...core.threads import parallel_map
from ...core.types import Array
from ...models.trained import Weights
from ..diffusion import Diffusion
from .gradient import Example, loss_and_gradient

_FIRST_DECAY, _SECOND_DECAY = 0.92, 0.99
_BASIS_INTERVAL = 20
# Relative learning rates: a unit-norm filter's taps are small, and a step's own two rates act on
# the whole image.
_RATES = Weights(*np.array([0.5, 2.0, 2.0, 0.15, 0.15]))


def normalise_filters(filters: Array) -> Array:
    """The nearest kernels of zero mean and unit norm."""
    centred = filters - filters.mean(axis=(-2, -1), keepdims=True)
    return centred / np.linalg.norm(centred, axis=(-2, -1), keepdims=True)


class _Preconditioner:
    """Adam in the eigenbasis of the gradient's covariance (SOAP; Vyas et al. 2024).

    It takes a stack of matrices. The filters of a bank overlap heavily, which plain Adam, with one
    scale for each tap, cannot undo.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.mean, self.square = np.zeros(shape), np.zeros(shape)
        self.covariances = [np.zeros((*shape[:-2], n, n)) for n in shape[-2:]]
        self.bases = [np.eye(n) for n in shape[-2:]]

    def direction(self, gradient: Array, count: int) -> Array:
        left, right = self.bases
        self.mean += (1 - _FIRST_DECAY) * (gradient - self.mean)
        self.square += (1 - _SECOND_DECAY) * ((left.mT @ gradient @ right) ** 2 - self.square)
        spread = np.sqrt(self.square / (1 - _SECOND_DECAY**count))
        turned = left.mT @ self.mean @ right / (1 - _FIRST_DECAY**count) / (spread + 1e-9)
        for covariance, side in zip(self.covariances, (gradient, gradient.mT), strict=True):
            covariance += (1 - _SECOND_DECAY) * (side @ side.mT - covariance)
        if count % _BASIS_INTERVAL == 5:
            self.bases = [np.linalg.eigh(covariance)[1] for covariance in self.covariances]
            self.square = (self.bases[0].mT @ left) ** 2 @ self.square
            self.square = self.square @ (right.mT @ self.bases[1]) ** 2
        return left @ np.clip(turned, -3, 3) @ right.mT


class Optimiser:
    """Holds the weights and improves them one batch at a time."""

    def __init__(self, weights: Weights, shifts: Array) -> None:
        self.weights, self.shifts = weights, shifts
        self.count = 0
        self._typical_norm = np.inf
        self._preconditioners = [_Preconditioner(_matrices(array).shape) for array in weights]

    def step(self, batch: Sequence[Example], rate: float) -> float:
        """Take one step, and return the batch's loss before it."""
        spectra = {id(one.plane.spectrum): one.plane.spectrum for one in batch}
        tuned = {key: Diffusion(self.weights, self.shifts, spectra[key]) for key in spectra}
        results = parallel_map(
            lambda one: loss_and_gradient(tuned[id(one.plane.spectrum)], one), batch
        )
        losses, each = zip(*results, strict=True)
        by_filters, *others = (np.mean(parts, axis=0) for parts in zip(*each, strict=True))
        filters = self.weights.filters
        by_filters -= by_filters.mean(axis=(-2, -1), keepdims=True)
        by_filters -= filters * np.sum(by_filters * filters, axis=(-2, -1), keepdims=True)
        gradients = [by_filters, *others]
        norm = np.sqrt(sum(np.sum(gradient**2) for gradient in gradients))
        if np.isfinite(norm) and norm > 0:
            clipped = min(norm, 2 * self._typical_norm)
            self._typical_norm = 0.95 * self._typical_norm + 0.05 * clipped if self.count else norm
            self.count += 1
            self._move([gradient * (clipped / norm) for gradient in gradients], rate)
        return float(np.mean(losses))

    def _move(self, gradients: Sequence[Array], rate: float) -> None:
        filters, *others = (
            array - rate * scale * state.direction(_matrices(by), self.count).reshape(array.shape)
            for array, by, state, scale in zip(
                self.weights, gradients, self._preconditioners, _RATES, strict=True
            )
        )
        self.weights = Weights(normalise_filters(filters), *others)


def _matrices(array: Array) -> Array:
    """One (filter, parameter) matrix for each bank; per-step rates form a single column."""
    return array.reshape(*array.shape[:3], -1) if array.ndim > 1 else array[:, None]
