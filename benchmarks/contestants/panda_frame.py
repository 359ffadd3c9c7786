"""Panda3D drawing the stage, with skinning on the CPU or in a vertex shader."""

import math
import sys
from typing import Any

from direct.actor.Actor import Actor
from direct.showbase.ShowBase import ShowBase
from panda3d.core import ClockObject, Filename, Shader, ShaderAttrib, loadPrcFileData

from benchmarks.contestants import stage
from benchmarks.contestants.protocol import CLIPS, DT, knight_path, serve, time_ticks

_CONFIGURATION = f"""
load-display {"p3headlessgl" if sys.platform == "linux" else "pandagl"}
window-type offscreen
win-size {stage.SIZE[0]} {stage.SIZE[1]}
background-color 0 0 0 1
framebuffer-srgb false
gl-finish true
sync-video false
print-pipe-types false
audio-library-name null
notify-level fatal
"""
_VERTEX = """#version 120
uniform mat4 p3d_ModelViewProjectionMatrix;
attribute vec4 p3d_Vertex;
attribute vec2 p3d_MultiTexCoord0;
varying vec2 uv;
#if SKINNED
uniform mat4 p3d_TransformTable[64];
attribute vec4 transform_weight;
attribute vec4 transform_index;
#endif
void main() {
    vec4 position = p3d_Vertex;
#if SKINNED
    position = (p3d_TransformTable[int(transform_index.x)] * transform_weight.x
        + p3d_TransformTable[int(transform_index.y)] * transform_weight.y
        + p3d_TransformTable[int(transform_index.z)] * transform_weight.z
        + p3d_TransformTable[int(transform_index.w)] * transform_weight.w) * position;
#endif
    gl_Position = p3d_ModelViewProjectionMatrix * position;
    uv = p3d_MultiTexCoord0;
}
"""
_FRAGMENT = """#version 120
uniform sampler2D p3d_Texture0;
varying vec2 uv;
void main() {
    gl_FragColor = vec4(pow(texture2D(p3d_Texture0, uv).rgb, vec3(1.0 / 2.2)), 1.0);
}
"""


def _z_up(point: tuple[float, float, float]) -> tuple[float, float, float]:
    return point[0], -point[2], point[1]


def _shading(skinned: bool) -> Any:
    vertex = _VERTEX.replace("SKINNED", str(int(skinned)))
    attribute = ShaderAttrib.make(Shader.make(Shader.SL_GLSL, vertex, _FRAGMENT))
    return attribute.setFlag(ShaderAttrib.F_hardware_skinning, skinned)


class PandaFrame:
    def __init__(self) -> None:
        loadPrcFileData("", _CONFIGURATION)
        self._base = ShowBase()
        self._clock = ClockObject.getGlobalClock()
        self._clock.setMode(ClockObject.M_non_real_time)
        self._clock.setDt(DT)
        self._actors: list[Any] = []

    def set_up(self, hardware: bool) -> None:
        base = self._base
        base.render.setAttrib(_shading(False))
        prototype = Actor(base.loader.loadModel(Filename.fromOsSpecific(str(knight_path())), noCache=True))
        for part in prototype.findAllMatches("**/+GeomNode") if hardware else ():
            if (
                part.node().getGeom(0).getVertexData().getTransformBlendTable()
            ):  # rigid parts need no skinning
                part.setAttrib(_shading(True))
        for place, times in zip(stage.places(), stage.start_times(), strict=True):
            actor = Actor(other=prototype)
            actor.enableBlend()
            actor.setBlend(frameBlend=True)
            for clip, time in zip(CLIPS, times, strict=True):
                actor.setControlEffect(clip, 0.5)
                actor.pose(clip, time * actor.getFrameRate(clip))
            actor.reparentTo(base.render)
            actor.setPos(*_z_up(place))
            self._actors.append(actor)
        across = 2 * math.atan(math.tan(stage.FOV / 2) * stage.SIZE[0] / stage.SIZE[1])
        base.camLens.setFov(math.degrees(across), math.degrees(stage.FOV))
        base.camLens.setNearFar(stage.NEAR, stage.FAR)
        base.cam.setPos(*_z_up(stage.EYE))
        base.cam.lookAt(*_z_up(stage.TARGET))

    def renderer(self) -> str:
        return str(self._base.win.getGsg().getDriverRenderer())

    def picture(self, path: str) -> None:
        """Of the starting pose. The clips run from then on."""
        for _ in range(2):  # a prop reaches its joint a frame late
            self._base.graphicsEngine.renderFrame()
        self._base.win.saveScreenshot(Filename.fromOsSpecific(path))
        for actor in self._actors:
            for clip in CLIPS:
                actor.loop(clip, restart=0)

    def frames(self, count: int) -> list[float]:
        return time_ticks(self._base.graphicsEngine.renderFrame, count)  # which also ticks the clock


if __name__ == "__main__":
    serve(PandaFrame())
