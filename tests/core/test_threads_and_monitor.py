import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np  # noqa: F401 - it loads BLAS
import pytest
from threadpoolctl import threadpool_info

import napari_priors as npr
from napari_priors.core.monitor import as_monitor
from napari_priors.core.threads import (
    balanced_map,
    parallel_map,
    serial_blas,
    single_threaded,
    thread_count,
)


@pytest.mark.parametrize("spread", [parallel_map, balanced_map])
def test_results_keep_their_order_even_when_nested(spread):
    assert spread(lambda i: sum(spread(abs, range(i))), range(7)) == [0, 0, 1, 3, 6, 10, 15]


def test_an_error_in_any_item_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: 1 / (i - 5), range(10))
    assert parallel_map(abs, [-1, -2]) == [1, 2]


def test_single_threaded_stays_on_this_thread():
    with single_threaded():
        assert thread_count() == 1
        assert set(parallel_map(lambda _: threading.get_ident(), range(9))) == {
            threading.get_ident()
        }


def test_any_thread_can_limit_blas_and_it_is_restored():
    def inside():
        with serial_blas(), serial_blas():
            return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before = threadpool_info()
    with ThreadPoolExecutor(1) as other:
        assert min(inside(), default=1) == min(other.submit(inside).result(), default=1) == 1
    assert threadpool_info() == before


def test_cancelling_reaches_parts_and_quiet_monitors():
    monitor = npr.Monitor()
    children = [monitor.part(0, 0.5), monitor.quiet(), monitor.part(0, 1).quiet()]
    monitor.cancel()
    for child in children:
        with pytest.raises(npr.Cancelled):
            child.report(0.1)


def test_previews_are_made_only_when_due():
    made, seen = [], []
    monitor = npr.Monitor(on_preview=seen.append, preview_interval=3600).part(0, 1, str)
    for step in range(3):
        monitor.report(0, lambda step=step: made.append(step) or step)
    assert (made, seen) == ([0], ["0"])


def test_true_shows_a_progress_bar(capsys):
    monitor = as_monitor(True)
    monitor.report(1.0)
    del monitor
    assert "100%" in capsys.readouterr().err
