"""Small pictures of filter kernels."""

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QLabel

from ....core.types import Array


class KernelPicture(QLabel):
    """Kernels in grey: white is positive, black negative, and each has its own scale."""

    def show_kernels(
        self, kernels: Array, width: int, per_row: int = 1, marked: int | None = None
    ) -> None:
        """Draw (filter, row, column) kernels in rows, with a frame around the `marked` one."""
        grey = 127.5 * (1 + kernels / np.abs(kernels).max(axis=(1, 2), keepdims=True))
        pixels = np.stack([grey, grey, grey, np.full_like(grey, 255)], axis=-1)
        zoom = max((width // per_row - 4) // max(kernels.shape[1:]), 1)
        spare = -len(kernels) % per_row
        cells = np.pad(pixels.repeat(zoom, 1).repeat(zoom, 2), ((0, spare), (2, 2), (2, 2), (0, 0)))
        if marked is not None:
            cells[marked][cells[marked, ..., 3] == 0] = (230, 159, 0, 255)
        rows = [np.hstack(list(cells[i : i + per_row])) for i in range(0, len(cells), per_row)]
        sheet = np.ascontiguousarray(np.vstack(rows), np.uint8)
        image = QImage(
            sheet.tobytes(), sheet.shape[1], sheet.shape[0], QImage.Format.Format_RGBA8888
        )
        self.setPixmap(QPixmap.fromImage(image.copy()))
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
