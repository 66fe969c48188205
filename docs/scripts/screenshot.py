"""Make pictures/screenshot.jpg: the demo, after one click. With no screen, use xvfb-run."""

from pathlib import Path

from PIL import Image
from qtpy.QtTest import QTest

from napari_priors.ui import jobs
from napari_priors.ui.demo import open_demo


def settle():
    QTest.qWait(500)
    while jobs.running:
        QTest.qWait(100)


viewer = open_demo()
viewer.window.resize(1366, 700)
(panel,) = viewer.window.dock_widgets.values()
panel.run()
settle()
viewer.canvas.grid.enabled = True
viewer.reset_view()
settle()
picture = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
picture.save(Path(__file__).parents[1] / "pictures" / "screenshot.jpg", quality=88)
