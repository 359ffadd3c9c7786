"""Drawing inside a game's own renderer: its state, shaders, framebuffers, matrices and windows."""

import ctypes
import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import esper
import numpy as np
import pytest

from engine_plugin import (
    Channel,
    Clip,
    Fog,
    Model,
    Morph,
    MorphTarget,
    Rig,
    Shader,
    SkinnedMesh,
    Sky,
    Transform,
    bundled_character,
    install,
    load_model,
    open_window,
    screenshot,
    skinning_glsl,
    spawn,
)
from tests.support import ROOT
from tests.support.pictures import BLACK, BLUE, GREEN, RED, WHITE, Picture, Stage, quad, texture

RIG = Rig(["root"], [-1], morphs=[Morph("lift", 0, 1.0)])
ENABLES = """
    BLEND CULL_FACE DEPTH_TEST DEPTH_CLAMP SCISSOR_TEST FRAMEBUFFER_SRGB POLYGON_OFFSET_FILL
    PRIMITIVE_RESTART RASTERIZER_DISCARD"""
VALUES = """
    ACTIVE_TEXTURE CURRENT_PROGRAM VERTEX_ARRAY_BINDING ARRAY_BUFFER_BINDING ELEMENT_ARRAY_BUFFER_BINDING
    PIXEL_UNPACK_BUFFER_BINDING DRAW_FRAMEBUFFER_BINDING READ_FRAMEBUFFER_BINDING VIEWPORT DEPTH_FUNC
    DEPTH_WRITEMASK FRONT_FACE CULL_FACE_MODE BLEND_SRC_RGB BLEND_DST_RGB BLEND_SRC_ALPHA BLEND_DST_ALPHA
    BLEND_EQUATION_RGB BLEND_EQUATION_ALPHA POLYGON_OFFSET_FACTOR POLYGON_OFFSET_UNITS UNPACK_ALIGNMENT
    UNPACK_ROW_LENGTH UNPACK_SKIP_ROWS UNPACK_SKIP_PIXELS UNPACK_IMAGE_HEIGHT COLOR_WRITEMASK
    COLOR_CLEAR_VALUE DEPTH_CLEAR_VALUE DRAW_BUFFER"""


@pytest.fixture
def stage(window):
    return Stage(window)


@pytest.fixture
def gl(window):
    from pyglet import gl

    return gl


@pytest.fixture
def new_window(window):
    """Opens windows that are closed after the test."""
    opened = []
    yield (
        lambda *size, **options: (
            opened.append(open_window(*size, **{"headless": True, "samples": 0} | options)) or opened[-1]
        )
    )
    for other in opened:
        other.close()
    window.switch_to()


def posed_quad(**options):
    """An entity whose quad a clip moves to x = 0.5, and a morph to y = 0.5."""
    part = quad(
        0.25,
        joints=[[0]] * 4,
        weights=[[1]] * 4,
        morph_targets=[MorphTarget(0, [(0, 0.5, 0)] * 4)],
        **options,
    )
    return spawn(Model(RIG, [part]), play=Clip("aside", RIG, [Channel(0, "translation", [0], [(0.5, 0, 0)])]))


def every_kind_of_pass(stage):
    esper.create_entity(Sky(), Fog())
    stage.light((1, 0, 1), ambient=0.2, shadows=True, shadow_resolution=128)
    stage.add(quad(0.9, texture=texture([[(255, 0, 0), (0, 255, 0), (0, 0, 255)]] * 2)))
    stage.add(quad(0.3, (0.3, -0.5, 0.7), color=(1, 1, 1, 0.6), alpha_mode="blend"))
    esper.component_for_entity(posed_quad(), Transform).position[2] = 0.5


def gl_state(gl):
    def read(name):
        values = (gl.GLfloat * 4)()
        gl.glGetFloatv(getattr(gl, f"GL_{name}"), values)
        return tuple(values)

    state = {name: gl.glIsEnabled(getattr(gl, f"GL_{name}")) for name in ENABLES.split()}
    state |= {name: read(name) for name in VALUES.split()}
    for unit in range(16):
        gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
        state[unit] = [
            read(name) for name in ("TEXTURE_BINDING_2D", "TEXTURE_BINDING_2D_ARRAY", "SAMPLER_BINDING")
        ]
    gl.glActiveTexture(int(state["ACTIVE_TEXTURE"][0]))
    return state


def generated(generate):
    name = ctypes.c_uint()
    generate(1, name)
    return name.value


def live_objects(gl):
    """How many objects of each kind exist. Mesa counts names upwards from the least that is free."""
    kinds = (
        gl.glIsBuffer,
        gl.glIsTexture,
        gl.glIsVertexArray,
        gl.glIsFramebuffer,
        gl.glIsProgram,
        gl.glIsShader,
    )
    return [sum(map(is_kind, range(1, 4000))) for is_kind in kinds]


def test_odd_gl_state_is_left_as_found_and_does_not_change_the_picture(gl, new_window):
    stage = Stage(new_window(64, 64))
    every_kind_of_pass(stage)
    esper.process(0)
    stage.window.clear()
    for name in ENABLES.split()[:-1]:
        gl.glEnable(getattr(gl, f"GL_{name}"))
    gl.glDisable(gl.GL_DEPTH_TEST)
    gl.glScissor(0, 0, 64, 64)
    gl.glDepthFunc(gl.GL_GREATER)
    gl.glDepthMask(False)
    gl.glFrontFace(gl.GL_CW)
    gl.glCullFace(gl.GL_FRONT)
    gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE)
    gl.glBlendEquation(gl.GL_MAX)
    gl.glPolygonOffset(3, 4)
    for name in ("ALIGNMENT", "ROW_LENGTH", "SKIP_ROWS", "SKIP_PIXELS", "IMAGE_HEIGHT"):
        gl.glPixelStorei(getattr(gl, f"GL_UNPACK_{name}"), 8)
    gl.glBindVertexArray(generated(gl.glGenVertexArrays))
    for target in (gl.GL_ARRAY_BUFFER, gl.GL_ELEMENT_ARRAY_BUFFER, gl.GL_PIXEL_UNPACK_BUFFER):
        gl.glBindBuffer(target, generated(gl.glGenBuffers))
    sampler = generated(gl.glGenSamplers)  # it wants mipmaps, which makes our palette unreadable
    for unit in reversed(range(3, 16)):
        gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
        gl.glBindTexture(gl.GL_TEXTURE_2D, generated(gl.glGenTextures))
        gl.glBindSampler(unit, sampler)
    found = gl_state(gl)

    stage.plugin.draw()
    odd = Picture(screenshot(stage.window))
    assert gl_state(gl) == found
    for step in (
        stage.plugin.draw,
        lambda: stage.plugin.draw_boxes((0, 0, 0), (1, 1, 1)),
        lambda: stage.plugin.prepare(bundled_character()),
    ):
        step()
        assert gl_state(gl) == found

    esper.switch_world("plain")
    plain = Stage(new_window(64, 64))
    every_kind_of_pass(plain)
    np.testing.assert_array_equal(odd.pixels, plain.shoot().pixels)


def test_pyglet_labels_and_shapes_draw_beside_it(stage):
    import pyglet

    batch = pyglet.graphics.Batch()
    kept = (
        pyglet.text.Label("HP", x=2, y=4, font_size=14, batch=batch),
        pyglet.shapes.Rectangle(40, 4, 9, 9, batch=batch),
    )
    batch.draw()
    alone = Picture(screenshot(stage.window)).pixels
    assert alone[32:, :32].any() and len(kept) == 2
    stage.light((0, 0, 1), shadows=True, shadow_resolution=64)
    stage.add(quad(0.4, (0, 0.5, 0), color=RED))
    for _ in range(2):
        stage.shoot()
        batch.draw()
        together = Picture(screenshot(stage.window))
        together.expect(0, 0.5, RED)
        np.testing.assert_array_equal(together.pixels[32:], alone[32:])


class TestShader:
    def test_it_can_build_on_our_steps_with_live_uniforms(self, stage):
        source = """
            #include "surface.glsl"
            uniform vec3 glow;
            uniform float amount;
            uniform sampler2D stripes;
            out vec4 color;
            void main() {
                vec3 own = glow * amount * texture(stripes, v_uv).rgb * step(0.5, world_position().x);
                color = finish(lit(base_color().rgb) + own, 1.0);
            }"""
        shader = Shader(source, {"glow": (0, 1, 1), "amount": 0.5, "stripes": texture([[(255, 255, 0)]])})
        esper.component_for_entity(posed_quad(color=RED), SkinnedMesh).shader = shader
        picture = stage.shoot()
        picture.expect(0.4, 0.5, RED)
        picture.expect(0.6, 0.5, (1, 0.5, 0))
        shader.uniforms["amount"] = 0.25
        stage.shoot().expect(0.6, 0.5, (1, 0.25, 0))

    def test_it_can_stand_alone_and_blend(self, stage):
        source = (
            "#version 330 core\nin vec2 v_uv; out vec4 color; void main() { color = vec4(1, 0, 0, v_uv.x); }"
        )
        stage.add(quad(), shader=Shader(source, blend=True))
        stage.add(quad(at=(0, 0, -1), color=BLUE))
        share = 48.5 / 64
        stage.shoot().expect(0.5, 0, encoded=(255 * share, 0, 255 * (1 - share)))

    def test_matrices_are_taken_from_numpy_and_pyglet_alike(self, stage):
        from pyglet.math import Mat4, Vec3

        shader = Shader("uniform mat4 m; out vec4 color; void main() { color = m * vec4(0, 0, 0, 1); }")
        stage.add(quad(), shader=shader)
        for shader.uniforms["m"] in (Mat4.from_translation(Vec3(0, 1, 0)), Transform((0, 1, 0)).matrix):
            stage.shoot().expect(0, 0, GREEN)

    @pytest.mark.parametrize(
        ("source", "uniforms", "message"),
        [
            ('#include "surface.glsl"\n\nvoid main() { oops; }', {}, r"does not compile:\n0.3.*oops"),
            ('#include "surfaces.glsl"', {}, "Did you mean 'surface.glsl'"),
            ("out vec4 c; void main() { c = vec4(1); }", {"glow": 1}, "no uniform 'glow'"),
            ("uniform vec4 glow; out vec4 c; void main() { c = glow; }", {"glow": (1, 0)}, "takes 4 numbers"),
        ],
    )
    def test_a_mistake_is_named_and_leaves_the_plugin_usable(self, stage, gl, source, uniforms, message):
        mesh, found = stage.add(quad(), shader=Shader(source, uniforms)), gl_state(gl)
        with pytest.raises(ValueError, match=message):
            stage.shoot()
        assert gl_state(gl) == found
        mesh.shader = None
        stage.shoot().expect(0, 0, WHITE)


def test_a_games_own_program_uses_our_skinning_and_palette(stage):
    from pyglet.graphics import shader

    vertex = f"""#version 330 core
        {skinning_glsl()}
        uniform float zoom;
        out vec3 tint;
        void main() {{ Skinned s = skin(); gl_Position = vec4(zoom * s.position, 1); tint = s.color.rgb; }}"""
    fragment = "#version 330 core\nin vec3 tint; out vec4 color; void main() { color = vec4(tint, 1); }"
    program = shader.ShaderProgram(shader.Shader(vertex, "vertex"), shader.Shader(fragment, "fragment"))
    program["zoom"] = 0.5
    first, second = posed_quad(color=RED), posed_quad(color=GREEN)
    esper.component_for_entity(second, Transform).position = -2, 0, 0
    esper.component_for_entity(second, SkinnedMesh).skinning = "dual_quaternion"
    stage.add(quad(0.25, (0, -1, 0), color=BLUE))
    esper.process(0)
    stage.plugin.draw_with(program, [first])
    assert Picture(screenshot(stage.window)).extent() == (0.125, 0.375, 0.125, 0.375)
    stage.plugin.draw_with(program)
    picture = Picture(screenshot(stage.window))
    for x, y, color in ((0.25, 0.25, RED), (-0.75, 0.25, GREEN), (0, -0.5, BLUE)):
        picture.expect(x, y, color)
    with pytest.raises(ValueError, match="no SkinnedMesh"):
        stage.plugin.draw_with(program, [stage.fixtures])


def test_it_draws_into_the_bound_framebuffer_shadows_and_all(stage, gl):
    import pyglet
    from PIL import Image

    every_kind_of_pass(stage)
    wanted = stage.shoot().pixels
    stage.window.clear()
    color, target = pyglet.image.Texture.create(100, 80), pyglet.image.buffer.Framebuffer()
    depth = pyglet.image.buffer.Renderbuffer(100, 80, gl.GL_DEPTH_COMPONENT24)
    target.attach_texture(color)
    target.attach_renderbuffer(depth, attachment=gl.GL_DEPTH_ATTACHMENT)
    target.bind()
    try:
        gl.glViewport(20, 10, 64, 64)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT | gl.GL_DEPTH_BUFFER_BIT)
        stage.plugin.draw()
    finally:
        target.unbind()
    pixels = Picture(Image.frombytes("RGB", (100, 80), color.get_image_data().get_bytes("RGB", -300))).pixels
    assert np.abs(pixels[6:70, 20:84] - wanted).mean() < 0.5
    assert not pixels[:, :20].any()
    assert not np.asarray(screenshot(stage.window)).any()


@pytest.mark.parametrize("as_arrays", [False, True])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_games_own_matrices_place_cull_and_wind(stage, as_arrays, mirror):
    from pyglet.math import Mat4, Vec3

    view = Mat4.look_at(Vec3(10, 0, 2), Vec3(10, 0, 0), Vec3(0, 1, 0))
    projection = Mat4.from_scale(Vec3(1, mirror, 1)) @ Mat4.perspective_projection(1, 0.1, 50, fov=90)
    if as_arrays:
        view, projection = (np.reshape(matrix, (4, 4)).T for matrix in (view, projection))
    stage.light((0, 0, 1), shadows=True, shadow_resolution=64)
    stage.add(quad(0.5, (11, 1, 0)))
    unseen = stage.add(quad())
    picture = stage.shoot(view=view, projection=projection)
    assert picture.extent() == (0.25, 0.75, *sorted([0.25 * mirror, 0.75 * mirror]))
    picture.expect(0.5, 0.5 * mirror, WHITE)
    assert unseen.culled
    np.testing.assert_allclose(stage.plugin.to_screen((11, 1, 0)), (48, 32 + 16 * mirror, 2), atol=1e-4)
    np.testing.assert_allclose(stage.plugin.view_matrix[:3, 3], (-10, 0, -2), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": np.zeros((4, 4))}, "view must be a finite"),
        ({"view": Transform((1, 2, 3)).matrix.T}, "transposed"),
        ({"projection": np.eye(3)}, "projection must be"),
        ({"camera": 999}, "camera must be an entity"),
    ],
)
def test_bad_arguments_of_draw(stage, options, message):
    with pytest.raises(ValueError, match=message):
        stage.plugin.draw(**options)


def test_drawing_needs_a_window():
    with pytest.raises(RuntimeError, match=r"install\(window\)"):
        install().draw()


@pytest.mark.parametrize(
    ("box", "extent"), [((0, 0, 64, 32), (-0.25, 0.25, -0.75, -0.25)), ((0, 0, 32, 64), (-1, 0, -0.5, 0.5))]
)
def test_the_aspect_follows_the_viewport(stage, gl, box, extent):
    stage.add(quad(0.5))
    stage.shoot()
    gl.glViewport(*box)
    assert stage.shoot().extent() == extent


def test_a_minimised_window_is_no_error(stage, gl):
    every_kind_of_pass(stage)
    gl.glViewport(0, 0, 0, 0)
    assert not stage.shoot().pixels.any()


@pytest.mark.parametrize(("size", "wanted"), [(64, 48), (32, 24)])
def test_a_dense_screen(stage, monkeypatch, size, wanted):
    """pyglet's coordinates are pixels, or with `dpi_scaling = "stretch"` points. Lines thicken either way."""
    monkeypatch.setattr(stage.window, "get_pixel_ratio", lambda: 2.0)
    monkeypatch.setattr(stage.window, "get_framebuffer_size", lambda: (64, 64))
    monkeypatch.setattr(stage.window, "get_size", lambda: (size, size))
    stage.shoot()
    assert stage.plugin.to_screen((0.5, 0.5, 0)) == pytest.approx((wanted, wanted, 5))
    stage.plugin.draw_lines([(-0.5, 0, 0), (0.5, 0, 0)], RED, width=4)
    assert Picture(screenshot(stage.window)).extent() == (-0.625, 0.625, -0.125, 0.125)


@pytest.mark.parametrize("on_top", [False, True])
def test_lines_are_hidden_by_models_unless_on_top(stage, on_top):
    stage.add(quad(0.25, color=BLUE))
    stage.shoot()
    stage.plugin.draw_boxes((0, -0.5, -2), (0.75, 0.5, 0.5), color=RED, width=4, on_top=on_top)
    picture = Picture(screenshot(stage.window))
    picture.expect(0, 0, RED if on_top else BLUE)
    picture.expect(0.75, -0.5, RED)
    picture.expect(0.4, -0.5, BLACK)


def test_multisampling_smooths_edges(new_window):
    stage = Stage(new_window(64, 64, samples=4))
    stage.add(quad(0.5), transform=Transform(rotation=(0, 0, 0.1, 1)))
    assert len(np.unique(stage.shoot().pixels)) >= 4


@pytest.mark.parametrize("sharing", [True, False])
def test_a_new_window_gets_gl_objects_of_its_own(gl, new_window, sharing):
    stage = Stage(first := new_window(64, 64))
    every_kind_of_pass(stage)
    wanted, config = stage.shoot().pixels, first.config
    first.close()
    stage.window = new_window(64, 64, **{} if sharing else {"context": config.create_context(None)})
    assert install(stage.window) is stage.plugin
    np.testing.assert_array_equal(stage.shoot().pixels, wanted)


def test_two_windows_show_one_world_in_turn(window, new_window):
    stage = Stage(window)
    mesh, other = stage.add(quad()), new_window(64, 64, context=window.config.create_context(None))
    for stage.window, mesh.tint in (
        (window, RED),
        (other, GREEN),
        (window, GREEN),
        (other, BLUE),
        (window, RED),
    ):
        stage.window.switch_to()
        stage.shoot().expect(0, 0, mesh.tint[:3])


def test_two_worlds_draw_into_one_window(window):
    stages = []
    for name, x, color in (("left", -0.5, RED), ("right", 0.5, GREEN)):
        esper.switch_world(name)
        stages.append(Stage(window))
        stages[-1].add(quad(0.4, (x, 0, 0), color=color))
    for stage in stages:
        stage.plugin.draw()
    picture = Picture(screenshot(window))
    picture.expect(-0.5, 0, RED)
    picture.expect(0.5, 0, GREEN)


def test_gl_objects_go_with_their_model(stage, gl, tmp_path):
    part = quad(
        texture=texture([[(255, 0, 0)]]),
        joints=[[0]] * 4,
        weights=[[1]] * 4,
        morph_targets=[MorphTarget(0, np.zeros((4, 3)) + 0.01)],
    )
    Model(RIG, [part]).save(tmp_path / "level.glb")
    stage.light((0, 0, 1), shadows=True, shadow_resolution=64)
    source = "uniform vec4 u; out vec4 c; void main() {{ c = u + {}.0; }}"

    def objects_after(levels):
        for level in range(levels):
            entity = spawn(load_model(tmp_path / "level.glb"))
            stage.shoot().expect(0, 0, RED)
            if level < 3:
                esper.component_for_entity(entity, SkinnedMesh).shader = Shader(source.format(levels + level))
                stage.shoot()
            esper.delete_entity(entity)
        loaded = live_objects(gl)
        esper.process(0)
        gc.collect()
        stage.shoot()
        return loaded, live_objects(gl)

    loaded, baseline = objects_after(4)
    assert all(more > fewer for more, fewer in zip(loaded[:3], baseline[:3], strict=True))
    assert objects_after(200)[1] == baseline


def test_uninstalling_frees_the_palette_and_the_shadow_map(window, gl):
    def objects_after_a_level():
        esper.switch_world("level")
        stage = Stage(window)
        every_kind_of_pass(stage)
        stage.shoot()
        stage.plugin.uninstall()
        esper.switch_world("menu")
        esper.delete_world("level")
        gc.collect()
        install(window).draw()
        return live_objects(gl)

    assert objects_after_a_level() == objects_after_a_level()


_A_GAME = """
import gc, esper, engine_plugin as rig, engine_plugin.kernels.runtime.prebuilt as prebuilt
window = rig.open_window(32, 32, headless=True, samples=0)
from pyglet import gl
model, plugin = rig.bundled_character(), rig.install(window)
flash = rig.Shader("out vec4 c; void main() { c = vec4(1); }")
rig.warm_up(model)
window.clear()
plugin.prepare(model, rig.SkinnedMesh(model, shader=flash))
gc.collect()
assert not rig.screenshot(window).getbbox(), "prepare drew something"

def refuse(*args):
    raise AssertionError("compiled or uploaded in the middle of the game")

gl.glCompileShader = gl.glTexImage3D = gl.glGenerateMipmap = prebuilt.find = refuse
sun = rig.DirectionalLight()
esper.create_entity(sun, rig.Sky(), rig.Fog())
hero, _ = rig.spawn(model, play="Walk"), rig.spawn(model, scale=(-1, 1, 1))
mesh = esper.component_for_entity(hero, rig.SkinnedMesh)
mesh.hide(mesh.parts[0])
looks = ("#ffffff", None, True), ("#ff000080", None, False), ("#ffffff", flash, True)
for mesh.tint, mesh.shader, sun.shadows in looks:
    esper.process(0.1)
    plugin.draw()
    plugin.draw_lines(rig.world_bounds(hero))
assert plugin.stats.drawn == 2
"""


@pytest.mark.usefixtures("window")
def test_nothing_compiles_after_warm_up_and_prepare():
    done = subprocess.run([sys.executable, "-c", _A_GAME], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_objects_that_are_deleted_while_it_draws_are_not_bound_again(window):
    from pyglet import gl
    from pyglet.graphics import shader

    from engine_plugin.render.gl.state import GLState, get_integer

    buffer = gl.GLuint()
    gl.glGenBuffers(1, buffer)
    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer)
    program = shader.ShaderProgram(shader.Shader("#version 330 core\nvoid main() {}", "vertex"))
    program.use()
    program.delete()  # which waits until it is no longer in use
    with GLState() as state:
        state.buffer(gl.GL_ARRAY_BUFFER, 0)
        state.program(0)
        gl.glDeleteBuffers(1, buffer)  # as pyglet does when Python collects one
    assert get_integer(gl.GL_ARRAY_BUFFER_BINDING) == get_integer(gl.GL_CURRENT_PROGRAM) == 0


def test_drawing_from_a_thread_without_the_context_is_refused(window):
    plugin = install(window)
    spawn(bundled_character())
    with ThreadPoolExecutor() as pool:
        for call in (plugin.draw, lambda: plugin.prepare(bundled_character())):
            with pytest.raises(RuntimeError, match="this thread"):
                pool.submit(call).result()
    plugin.draw()
    assert plugin.stats.drawn == 1
