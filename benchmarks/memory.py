"""The memory that one call needs."""

import subprocess
import sys


def peak_memory(statement):
    """The peak resident memory, in GB, of a fresh process that runs this with `np` and `npr`."""
    # Unlike getrusage's figure, Linux's high-water mark does not carry over from the parent.
    report = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code = f"import numpy as np, napari_priors as npr\n{statement}\n{report}"
    return int(subprocess.check_output([sys.executable, "-c", code])) * 1024 / 1e9
