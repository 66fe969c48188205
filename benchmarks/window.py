"""The plugin in a real napari window, each scenario in a new process."""

import gc
import json
import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import napari_priors as npr

from .common import ROOT, Figure, add_noise


def in_new_process(scenario, *arguments, **environment):
    """What a function of this module returns, run where there is a screen."""
    script = f"import json, {__name__} as m; print(json.dumps(m.{scenario.__name__}(*{arguments})))"
    screenless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    prefix = ["xvfb-run", "-a", "-s", "-screen 0 1366x768x24"] * screenless
    command = [*prefix, sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | environment)
    return json.loads(output.splitlines()[-1])


def spin(until):
    """Run the window until a condition holds. Returns its longest freeze, in seconds."""
    from qtpy.QtCore import QEventLoop, QTimer

    loop, timer, ticks = QEventLoop(), QTimer(), [time.perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), until() and loop.quit()))
    timer.start(2)
    loop.exec()
    timer.stop()
    return float(np.diff(ticks).max())


def settle(seconds=0.4):
    from napari_priors.ui import jobs

    end = time.perf_counter() + seconds
    return spin(lambda: time.perf_counter() > end and not jobs.running)


def timed(action, done):
    """The time from `action` until `done()`, and the longest freeze meanwhile."""
    start = time.perf_counter()
    action()
    blocked = time.perf_counter() - start
    freeze = max(blocked, spin(done))
    return time.perf_counter() - start, freeze


def viewer_with(image):
    import napari

    viewer = napari.Viewer()
    viewer.add_image(image)
    settle()
    return viewer


def first_result(command):
    from app_model import Application

    viewer = viewer_with(npr.sample_image("noisy-camera"))
    commands = Application.get_app("napari").commands

    def click():
        if command == "panel":
            viewer.window.add_plugin_dock_widget("napari-priors", "Denoise")[1].run()
        else:
            commands.execute_command(f"napari-priors.{command}").result()

    return timed(click, lambda: len(viewer.layers) == 2)


def bench_first_result_speed():
    """From the click to the new layer, on the noisy 512 x 512 sample in a napari that has just
    opened: with an empty numba cache, and again in a later process. For the panel, the time
    includes opening it. A freeze is a gap between the ticks of a 2 ms timer in the window.
    """
    ways = {
        "denoise": "Denoise menu item",
        "gsm_denoise": "GSM menu item",
        "panel": "Denoise panel",
    }
    for command, way in ways.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (
                in_new_process(first_result, command, NUMBA_CACHE_DIR=cache) for _ in range(2)
            )
        yield Figure(f"{way}, very first result", cold[0], "s", at_most=10)
        yield Figure(f"{way}, first result of a later process", warm[0], "s", at_most=2)
        yield Figure(f"{way}, longest freeze", max(cold[1], warm[1]), "s", at_most=0.5)


def panel_overhead(side):
    from napari_priors.ui.actions import open_panel

    image = add_noise(np.tile(npr.sample_image("camera"), (8, 8))[:side, :side], 25, 0)
    viewer = viewer_with(image := image.astype(np.float32))
    panel = open_panel(viewer, "Denoise")
    results = []
    ways = (
        lambda: results.append(npr.denoise(image)),
        lambda: viewer.add_image(results.pop(), contrast_limits=(0, 255)),
        panel.run,
    )
    times = []
    for _ in range(3 if side > 512 else 7):
        for way in ways:
            settle(0.2)
            times.append(timed(way, lambda: panel.job is None)[0])
        del viewer.layers[1:]
    return np.reshape(times, (-1, len(ways))).min(axis=0).tolist()


def bench_panel_speed():
    """From pressing Run to the new layer, less the time of `npr.denoise` and less what napari
    takes to add and draw any layer of that size. The bound is 20% of the function, or 30 ms.
    """
    for side in (64, 512, 4096):
        function, adding, panel = (1000 * t for t in in_new_process(panel_overhead, side))
        size = f"{side} x {side}"
        yield Figure(f"{size}, npr.denoise", function, "ms")
        yield Figure(f"{size}, napari's add_image", adding, "ms")
        bound = round(max(0.2 * function, 30))
        yield Figure(f"{size}, added by the panel", panel - function - adding, "ms", at_most=bound)


def listing():
    from npe2 import PluginManifest

    PluginManifest.from_distribution("napari")  # pays for npe2's own start
    start = time.perf_counter()
    PluginManifest.from_distribution("napari-priors")
    return time.perf_counter() - start


def bench_listing_speed():
    """Finding and reading the plugin's manifest, which is all that napari does with it at start."""
    yield Figure("Listing the plugin", 1000 * in_new_process(listing), "ms", at_most=100)


def many_jobs(count, warm_up):
    import psutil

    from napari_priors.ui import jobs
    from napari_priors.ui.actions import open_panel

    image = npr.sample_image("noisy-camera")
    viewer = viewer_with(image)
    panel = open_panel(viewer, "Denoise")

    def use(rounds, with_job):
        for number in range(rounds):
            layer = viewer.add_image(image + number)
            if not with_job:
                viewer.add_image(image - number)
            elif number % 2:
                panel.run()
                cancel = panel.job.cancel
            else:
                cancel = npr.submit(npr.denoise, layer, method="gsm").cancel
            if with_job and number % 5 == 0:
                cancel()
            elif number % 5 == 1:
                viewer.layers.remove(layer)
            spin(lambda: not jobs.running)
            del viewer.layers[1:]
        settle()
        gc.collect()
        return np.array([psutil.Process().memory_info().rss, psutil.Process().num_threads()])

    before, after = use(warm_up, True), use(count, True)
    return [*(after - before).tolist(), int((use(count, False) - after)[0])]


def bench_many_jobs():
    """200 jobs on 512 x 512 layers in one viewer, after 40 to warm up, from the panel and the
    console in turn. A fifth are cancelled, a fifth lose their input layer, and all layers are
    deleted. Keeping each job's input and result would cost 400 MB.
    """
    memory, threads, napari_alone = in_new_process(many_jobs, 200, 40)
    yield Figure("Growth in memory", memory / 1e6, "MB")
    yield Figure("Growth from the same layers with no job", napari_alone / 1e6, "MB")
    yield Figure("Growth due to the jobs", (memory - napari_alone) / 1e6, "MB", at_most=20)
    yield Figure("Growth in threads", threads, at_most=0)
