"""The window: start-up, the slider, region steps and stalls. Run it on a display, or Xvfb."""

import gc
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, thread_time, time

import numpy as np
from PyQt6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from patchlens.viewer.window.app import set_up
from patchlens.viewer.window.main_window import MainWindow
from tests.benchmarks.timing import Row
from tests.viewer.window.user import User

CLOCKS = "", ", processor time"
# Prints the clock when a widget of the given class has first been painted with something to show.
WATCH = """
import os, time
from PyQt6 import QtWidgets
def watch(kind, ready=lambda widget: True):
    paint = kind.paintEvent
    def paintEvent(widget, event):
        paint(widget, event)
        if ready(widget):
            print(time.time(), time.process_time(), flush=True)
            os._exit(0)
    kind.paintEvent = paintEvent
"""
BARE = """
import numpy, pyqtgraph
watch(pyqtgraph.GraphicsView)
app = QtWidgets.QApplication([])
view = pyqtgraph.PlotWidget()
view.addItem(pyqtgraph.ImageItem(numpy.eye(25)))
view.resize(1280, 720)
view.show()
app.exec()
"""
OURS = """
from patchlens.viewer.cli.main import _import_core, main
_import_core()  # as the command does, before any widget imports it
from patchlens.viewer.window.widgets.controls import Line
from patchlens.viewer.window.widgets.picture_view import PictureView
watch({})
main([])
"""


def seconds_until(script):
    start = time()
    done = subprocess.run([sys.executable, "-c", WATCH + script], capture_output=True, check=True)
    return np.array(done.stdout.split(), float) - (start, 0)


def start_up():
    scripts = BARE, OURS.format("Line"), OURS.format("PictureView, lambda view: view.panel")
    runs = [[seconds_until(script) for script in scripts] for _ in range(7)]
    for clock, (bare, first, trained) in zip(CLOCKS, np.median(runs, axis=0).T, strict=True):
        yield Row(f"first paint{clock}", first, bare, "a bare pyqtgraph window", target="0.67×")
        yield Row(f"trained demo on screen{clock}", trained, bare, "the same", target="0.33×")


def frame_times(widget, keys, is_shown):
    """Milliseconds from a key until all that it changed is painted, for 95% of the keys.

    They are given by the clock, and as the processor time of all threads, which other programs
    disturb less.
    """
    times = []
    for key in keys:
        start = np.array([perf_counter(), process_time()])
        QTest.keyClick(widget, key)
        while not is_shown():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        # A plot repaints in two turns of the loop: its scene first, then its view.
        for _ in range(3):
            QApplication.processEvents()
        times.append([perf_counter(), process_time()] - start)
    return 1000 * np.quantile(times, 0.95, axis=0)


@contextmanager
def longest_stall(stalls):
    """Append the longest milliseconds between two turns of the event loop: by the clock, and as
    the processor time of the window's thread."""

    def beat():
        beats.append((perf_counter(), thread_time()))

    beats, timer = [], QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start(1)
    beat()
    yield
    beat()
    stalls.append(1000 * np.diff(beats, axis=0).max(axis=0))


def explore(user, source, name, features):
    def frame_rows(work, widget, keys, is_shown=lambda: True):
        for clock, taken in zip(CLOCKS, frame_times(widget, keys, is_shown), strict=True):
            yield Row(f"{work}, 95%{clock}: {name}", taken, 16.7, "a 60 Hz frame", "ms", "1.04×")

    def has_caught_up():
        return page.frame.svm.gamma_ == solver.gamma

    stalls, right, left, solver = [], Qt.Key.Key_Right, Qt.Key.Key_Left, user.session.current.solver
    with longest_stall(stalls):
        user.go_to("Regions")
        page = user.open(source)
        user.click(page.bar.features.buttons[features])
    yield from frame_rows("region step", page.prototype_view, [right, right, left, left] * 25)
    with longest_stall(stalls):
        start = perf_counter()
        user.window.show_page("Smoothing")
        page = user.window.page
        user.wait_until(lambda: page.is_revealed, 600)
        first = perf_counter() - start
        user.wait_until(lambda: user.session.jobs.progress is None, 600)
    yield Row(f"first discriminant: {name}", first)
    yield Row(f"all 64 γ with both curves: {name}", perf_counter() - start)
    slider = page.control.slider
    QTest.keyClick(slider, Qt.Key.Key_Home)  # without a window manager, nothing has the focus
    user.wait()
    assert solver.gamma == 0
    yield from frame_rows("slider move", slider, [right] * 63 + [left] * 63, has_caught_up)
    user.click(page.bar.unfold)
    QTest.keyClick(page.bar.form.editors["connectivity"], Qt.Key.Key_Down)
    user.wait_until(
        lambda: (
            page.frame.svm.connectivity == 8
            and len(page.control.multiples.keys) > 1
            and solver.sweep.landmarks[1:]
        )
    )
    keys = [right, left] * 20
    # Only by the clock, as the solver's processor time would count too.
    yield next(frame_rows("the same while solving", page.control.multiples, keys, has_caught_up))
    user.wait_until(lambda: user.session.jobs.progress is None, 600)
    user.click(page.bar.unfold)
    for clock, stall in zip(CLOCKS, np.max(stalls, axis=0), strict=True):
        yield Row(f"longest stall{clock}: {name}", stall, 50, "the limit", "ms", "1×")


@cache
def application():
    app = QApplication([])
    set_up(app)
    return app


def fresh_user(scratch):
    """A window on the demo, which keeps its settings in `scratch`."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(scratch))
    application()
    gc.collect()  # the windows of earlier cases
    user = User(MainWindow())
    user.window.show()
    user.open("demo:faces")
    return user


def run(data):
    with TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = scratch
        yield from start_up()
        user = fresh_user(scratch)
        yield from explore(user, "demo:clothes", "demo:clothes", "pixels")
        yield from explore(user, with_4500_in_training(data, scratch), "4,500 of 36×18", "pixels")
        yield from explore(user, data / "sets/orl.npz", "40 classes of 56×46, edges", "edges")
        yield from explore(user, "demo:textures", "demo:textures, network", "dinov2")
        user.window.close()


def with_4500_in_training(data, scratch):
    inria = dict(np.load(data / "sets/inria.npz"))
    order = np.random.default_rng(0).permutation(len(inria["split"]))
    inria["split"] = np.where(order < 4500, "train", "test")
    np.savez(file := Path(scratch) / "inria.npz", **inria)
    return file
