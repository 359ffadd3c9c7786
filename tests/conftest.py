import itertools
import os
import shutil
import subprocess
import sys

import esper
import pytest
from hypothesis import settings

import engine_plugin

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

os.environ["PYGLET_DEBUG_GL"] = "1"  # Any GL error then raises.
_worlds = itertools.count()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that lacks GL, the corpus or a tool skips on a developer's machine, and fails in .ci/run."""
    report = yield
    if report.skipped and os.environ.get("ESPER_RIG_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"ESPER_RIG_NO_SKIPS is set. {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def fresh_world():
    """Every test gets an esper world of its own."""
    esper.switch_world(f"test {next(_worlds)}")
    yield
    esper.event_registry.clear()  # esper raises if a handler dies while another world is current.
    esper.switch_world("default")
    for name in esper.list_worlds():
        if name != "default":
            esper.delete_world(name)


@pytest.fixture(scope="session")
def _shared_window():
    try:
        return engine_plugin.open_window(64, 64, headless=True, samples=0)
    except OSError as error:
        pytest.skip(str(error))


@pytest.fixture
def window(_shared_window):
    """A headless 64x64 window without multisampling, current and cleared to black.

    Import `pyglet.gl` and `pyglet.window` only inside a test that has it, never at the top of a file.
    """
    from pyglet import gl

    _shared_window.switch_to()
    gl.glViewport(0, 0, *_shared_window.get_framebuffer_size())
    gl.glClearColor(0, 0, 0, 1)
    _shared_window.clear()
    return _shared_window


@pytest.fixture(scope="session")
def display():
    """The environment for a subprocess that opens a real window: that of an Xvfb, which xdotool can drive."""
    if not (sys.platform == "linux" and shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield os.environ | {"DISPLAY": f":{int(server.stdout.readline())}"}
        finally:
            server.terminate()
