"""Titled images and plots, laid out as one picture."""

from pathlib import Path

from matplotlib.figure import Figure

PICTURES = Path(__file__).parents[1] / "pictures"


def grid(n_rows, n_columns, width=2.3, height=2.2, **sharing):
    """A figure, and its axes by row."""
    figure = Figure((width * n_columns, height * n_rows), layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, squeeze=False, **sharing)


def save(figure, name):
    for axes in figure.axes:
        axes.title.set_fontsize(10)
        axes.tick_params(labelsize=8)
    options = {"quality": 80} if name.endswith(".jpg") else {"optimize": True}
    figure.savefig(PICTURES / name, dpi=100, pil_kwargs=options)


def save_images(name, rows, limits=(0, 255), side=2.1):
    """Rows of images, each a dict by title."""
    figure, cells = grid(len(rows), len(rows[0]), side, side + 0.25)
    for line, row in zip(cells, rows, strict=True):
        for axes, (title, image) in zip(line, row.items(), strict=True):
            axes.imshow(image, "gray", clim=limits)
            axes.set_title(title)
            axes.set_axis_off()
    save(figure, name)
