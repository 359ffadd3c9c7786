"""Drawing in the contexts of other libraries, and in windows that are never shown.

Each needs its own process.
"""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from engine_plugin import install
from tests.support import ROOT

FENCE = 255, 204, 102


def python(*arguments, environment=None):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("host", ["pygame", "moderngl"])
def test_an_example_hides_the_legs_behind_its_own_geometry(host, tmp_path, request):
    pytest.importorskip(host)
    environment = (
        request.getfixturevalue("display") if host == "pygame" else request.getfixturevalue("window") and None
    )
    python("-m", f"engine_plugin.demos.hosts.with_{host}", tmp_path / "frame.png", environment=environment)
    pixels = np.asarray(Image.open(tmp_path / "frame.png")).astype(int)
    assert (np.abs(pixels[215:290, 312:328] - FENCE) <= 1).all()
    red, green, _ = pixels[150:175, 300:340].reshape(-1, 3).T
    assert np.mean(green > red + 30) > 0.4  # The tunic shows above it.


_MODERNGL = """
import sys, esper, moderngl, numpy as np, engine_plugin as rig
from tests.support.pictures import quad

def setting(context):
    from pyglet import gl
    from tests.render.test_own_renderer import gl_state
    known, gl.current_context = gl.current_context, context
    found, gl.current_context = gl_state(gl), known
    return found

esper.create_entity(rig.Camera(height=2, near=1, far=9), rig.Transform((0, 0, 5), (0, 1, 0, 0)))
rig.spawn(rig.Model(meshes=[quad(color=(1, 0, 0), metallic=0, emissive=(1, 0, 0))]))
esper.create_entity(rig.PointLight(intensity=0, shadows=True))
esper.create_entity(rig.Environment(intensity=0, tone_mapping=None))
for attempt in range(3):  # Each context may get the handle of the one before.
    options = {"backend": "egl"} if sys.platform == "linux" else {}
    context = moderngl.create_context(330, standalone=True, **options)
    target = context.simple_framebuffer((32, 32))
    target.use()
    context.enable(moderngl.BLEND | moderngl.CULL_FACE)
    context.front_face = "cw"
    plugin = rig.install(context) if attempt == 0 else plugin
    target.clear(0, 0, 1)
    target.clear(0, 1, 0, depth=0.25, viewport=(0, 0, 16, 32))
    esper.process(0)
    before = setting(context)
    plugin.draw()
    assert setting(context) == before and context.error == "GL_NO_ERROR"
    colors = np.frombuffer(target.read(), np.uint8).reshape(32, 32, 3)[16]
    depths = np.frombuffer(target.read((0, 16, 32, 1), 1, attachment=-1, dtype="f4"), np.float32)
    assert colors[8].tolist() == [0, 255, 0] and colors[24, 0] == 255 and colors[24, 2] < 60, colors
    assert abs(depths[24] - 0.5) < 1e-4, depths
    context.__exit__(None, None, None)  # A released context would stay current.
    context.release()
try:
    plugin.draw()
except RuntimeError as error:
    print(error)
"""


@pytest.mark.usefixtures("window")
def test_it_shares_the_depth_buffer_restores_state_and_outlives_a_context():
    pytest.importorskip("moderngl")
    assert "no OpenGL context is current" in python("-c", _MODERNGL)


_PYGAME = """
import esper, pygame, engine_plugin as rig
screen = pygame.display.set_mode((200, 100), pygame.OPENGL | pygame.DOUBLEBUF)
plugin = rig.install(screen)
esper.create_entity(rig.Camera(height=2), rig.Transform((0, 0, 5), (0, 1, 0, 0)))
plugin.draw()
print(*plugin.to_screen((1, 0.5, 0))[:2].round(3), *plugin.screen_ray(150, 25)[0][:2].round(3))
"""


def test_pygame_counts_its_pixels_from_the_top(display):
    pytest.importorskip("pygame")
    assert python("-c", _PYGAME, environment=display).split()[-4:] == ["150.0", "25.0", "1.0", "0.5"]


def test_what_is_no_window_is_refused():
    with pytest.raises(TypeError, match="pygame's screen, a moderngl context"):
        install("window")


_HIDDEN = """
import esper, pyglet.window, engine_plugin as rig
from pyglet import gl
from engine_plugin.render.gl.state import get_integer
from tests.support.pictures import Stage, quad
stage = Stage(window := rig.open_window(48, 32, headless=True, samples=4))
stage.add(quad(0.5, color=(1, 0, 0)), transform=rig.Transform(rotation=(0, 0, 0.2, 1)))
for size in (48, 32), (80, 64):
    window.set_size(*size)
    gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, 0)
    picture = stage.shoot()
    assert get_integer(gl.GL_DRAW_FRAMEBUFFER_BINDING) == window.framebuffer != 0
    assert picture.pixels.shape[1::-1] == size and len(set(picture.pixels[..., 0].flat)) > 3
    picture.expect(0, 0, (1, 0, 0))
"""


def test_a_hidden_window_on_a_desktop_draws_into_a_framebuffer_object(display):
    assert python("-c", _HIDDEN + "print('drawn')", environment=display) == "drawn\n"


_CHECKS = """
import engine_plugin as rig
window = rig.open_window(32, 32, headless=True)
from pyglet import gl
plugin, calls, check = rig.install(window), [], gl.glGetError
gl.glGetError = lambda: calls.append(1) or check()
rig.spawn(rig.bundled_character())
plugin.draw()
print(len(calls))
"""


@pytest.mark.usefixtures("window")
def test_gl_calls_are_checked_only_on_request():
    plain = {name: value for name, value in os.environ.items() if name != "PYGLET_DEBUG_GL"}
    assert int(python("-c", _CHECKS, environment=plain)) == 0 < int(python("-c", _CHECKS))
