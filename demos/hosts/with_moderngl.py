"""Draws a wall with moderngl, and then a character behind it, into a framebuffer without any window.

Run `python -m engine_plugin.demos.hosts.with_moderngl picture.png`.
"""

import sys
from typing import Any

import esper
import moderngl
import numpy as np
from pyglet.math import Mat4, Vec3

from engine_plugin import bundled_character, install, screenshot, spawn

VERTEX = """#version 330 core
uniform mat4 to_clip;
in vec3 position;
void main() { gl_Position = to_clip * vec4(position, 1); }"""
FRAGMENT = "#version 330 core\nout vec4 color;\nvoid main() { color = vec4(1, 0.8, 0.4, 1); }"


def main(picture: str) -> None:
    options: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
    context = moderngl.create_context(330, standalone=True, **options)
    target = context.simple_framebuffer((640, 360), samples=min(context.max_samples, 4))
    target.use()
    context.enable(moderngl.DEPTH_TEST)

    plugin = install(context)
    spawn(bundled_character(), play="Wave")
    view = Mat4.look_at(Vec3(0, 1, 3.5), Vec3(0, 1, 0), Vec3(0, 1, 0))
    projection = Mat4.perspective_projection(640 / 360, 0.1, 50, 45)

    program = context.program(vertex_shader=VERTEX, fragment_shader=FRAGMENT)
    program["to_clip"] = tuple(projection @ view)
    corners = np.array([(-1, 0, 0.8), (1, 0, 0.8), (-1, 0.9, 0.8), (1, 0.9, 0.8)], np.float32)
    wall = context.vertex_array(program, [(context.buffer(corners.tobytes()), "3f", "position")])

    esper.process(0.8)
    target.clear(0.8, 0.87, 0.92)
    wall.render(moderngl.TRIANGLE_STRIP)
    plugin.draw(view=view, projection=projection)
    screenshot(context).save(picture)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "moderngl.png")
