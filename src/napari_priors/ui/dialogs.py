"""Asking where to save."""

import re
from collections.abc import Mapping
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget


def ask_save_path(
    parent: QWidget | None, title: str, name: str, kinds: Mapping[str, str]
) -> Path | None:
    """The file that the user chose, or None. `kinds` maps each name filter to its suffix."""
    # The static function adds no suffix, and adding one after it would skip "Replace?".
    dialog = QFileDialog(parent, title, "", ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(kinds.values())))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    dialog.selectFile(re.sub(r"[^\w\-() ]+", "_", name))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.setParent(None)  # or its parent would keep it, hidden, for ever
    return path
