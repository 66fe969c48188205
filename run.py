"""Set up napari-priors in .venv, if that is still to do, and run it.

python run.py demo               open napari with the Denoise panel and a noisy photograph
python run.py test [ARGS]        run the tests; ARGS go to pytest
python run.py lint               check style, types and import directions
python run.py benchmarks [ARGS]  measure against the peers, which are several GB to install
"""

import ctypes.util
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
# For each task: the extras that it needs, and its commands.
TASKS = {
    "demo": ("qt", ["napari-priors demo"]),
    "test": ("test", ["pytest"]),
    "lint": ("test,lint", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
    "benchmarks": ("benchmarks", ["python -m benchmarks"]),
}
# What Qt and OpenGL load on Linux, and the Debian package that has it.
LIBRARIES = {
    "GL": "libgl1",
    "EGL": "libegl1",
    "GLX_mesa": "libglx-mesa0 libgl1-mesa-dri",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-image": "libxcb-image0",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
}


def run(*command):
    if status := subprocess.call([str(part) for part in command], cwd=ROOT):
        sys.exit(status)


def missing_system_packages(task):
    # Debian's own Python comes without the part of venv that installs pip.
    missing = [] if importlib.util.find_spec("ensurepip") else ["python3-venv"]
    if task == "lint":
        return missing
    for library, packages in LIBRARIES.items():
        if not ctypes.util.find_library(library):
            missing += packages.split()
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if task != "demo" and not has_screen and not shutil.which("xvfb-run"):
        missing += ["xvfb", "xauth"]
    return missing


def install_system_packages(missing):
    print("These system packages are needed:", *missing, flush=True)
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, [*as_root, "apt-get"])):
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--yes", "--no-install-recommends", *missing)
    else:
        print("If the rest fails, install your system's equivalents.", flush=True)


def install_project(extras):
    stamp = VENV / f"installed-{extras}"
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Installing into {VENV}; the first time takes a few minutes.", flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        run(sys.executable, "-m", "venv", VENV)
    run(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]")
    stamp.write_text(recipe)


def main():
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("napari-priors needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    task = sys.argv[1]
    extras, commands = TASKS[task]
    if sys.platform == "linux" and (missing := missing_system_packages(task)):
        install_system_packages(missing)
    install_project(extras)
    for command in commands:
        program, *arguments = command.split()
        run(PROGRAMS / program, *arguments, *sys.argv[2:])


if __name__ == "__main__":
    main()
