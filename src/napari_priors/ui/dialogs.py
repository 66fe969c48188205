"""Asking where to save."""

import re
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

MODEL_FILES = "Models (*.prior)"


def ask_save_path(
    parent: QWidget | None, title: str, name: str, kinds: str, suffix: str
) -> Path | None:
    """The file that the user chose, with `suffix` if they typed none; None if they declined."""
    # The static function adds no suffix, and adding one after it would skip "Replace?".
    dialog = QFileDialog(parent, title, "", kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(re.sub(r"[^\w\-() ]+", "_", name) + suffix)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
