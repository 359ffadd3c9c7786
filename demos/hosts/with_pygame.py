"""A character walks behind a fence that the game draws itself, with pygame and PyOpenGL.

Run `python -m engine_plugin.demos.hosts.with_pygame`. With a file name, it saves one frame there and ends.
"""

import sys

import esper
import pygame
from OpenGL import GL
from OpenGL.GL.shaders import compileProgram, compileShader

from engine_plugin import Camera, Sky, Transform, bundled_character, install, screenshot, spawn

VERTEX = """#version 330 core
uniform mat4 to_clip;
void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = to_clip * vec4(0.3 * (gl_InstanceID - 4) + 0.2 * corner.x - 0.1, 0.9 * corner.y, 0.8, 1);
}"""
FRAGMENT = "#version 330 core\nout vec4 color;\nvoid main() { color = vec4(1, 0.8, 0.4, 1); }"


def main(picture: str | None = None) -> None:
    pygame.display.init()
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_MAJOR_VERSION, 3)
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_MINOR_VERSION, 3)
    pygame.display.gl_set_attribute(pygame.GL_CONTEXT_PROFILE_MASK, pygame.GL_CONTEXT_PROFILE_CORE)
    pygame.display.gl_set_attribute(pygame.GL_DEPTH_SIZE, 24)
    screen = pygame.display.set_mode((640, 360), pygame.OPENGL | pygame.DOUBLEBUF)

    plugin = install(screen)
    spawn(bundled_character(), play="Walk")
    # Both renderers share one depth buffer, so the planes are fixed and not fitted to our meshes.
    esper.create_entity(Camera(near=0.1, far=50), eye := Transform((0, 1, 3.5)), Sky())
    eye.look_at((0, 1, 0))

    GL.glBindVertexArray(GL.glGenVertexArrays(1))
    fence = compileProgram(
        compileShader(VERTEX, GL.GL_VERTEX_SHADER), compileShader(FRAGMENT, GL.GL_FRAGMENT_SHADER)
    )
    GL.glUseProgram(fence)
    GL.glEnable(GL.GL_DEPTH_TEST)

    clock = pygame.time.Clock()
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        esper.process(clock.tick(60) / 1000)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        plugin.draw()  # It leaves the fence's program and vertex array bound.
        to_clip = (plugin.projection_matrix @ plugin.view_matrix).tolist()
        GL.glUniformMatrix4fv(GL.glGetUniformLocation(fence, "to_clip"), 1, True, to_clip)
        GL.glDrawArraysInstanced(GL.GL_TRIANGLE_STRIP, 0, 4, 9)
        if picture:
            screenshot(screen).save(picture)
            break
        pygame.display.flip()
    pygame.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
