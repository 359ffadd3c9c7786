"""The methods of `Plugin` that draw."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine_plugin.assets.arrays import UNTURNED, Floats, finite
from engine_plugin.assets.colors import Color, as_rgba
from engine_plugin.assets.model import Model
from engine_plugin.components.skinned_mesh import SkinnedMesh
from engine_plugin.ecs.component import core_of
from engine_plugin.ecs.database import in_world
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels.runtime.compiling import compile_kernels
from engine_plugin.layers.matching.playing import Match
from engine_plugin.render.boxes import as_rows, box_edges, capsule_edges
from engine_plugin.render.draw_list import KERNELS, DrawList
from engine_plugin.render.drawables import Drawables
from engine_plugin.render.frame import DrawStats
from engine_plugin.render.view import View, as_matrix
from engine_plugin.world.tick import Tick

if TYPE_CHECKING:
    from engine_plugin.render.gl.renderer import Renderer


class Canvas:
    """Each method draws into the current GL context, framebuffer and viewport, and restores state."""

    def __init__(self, tick: Tick) -> None:
        self._tick = tick
        self._drawables: Drawables | None = None
        self._renderer: Renderer | None = None
        self._view: View | None = None
        self._viewport: tuple[int, ...] = ()
        self._stats = DrawStats()
        self._mesh_error = 1.0

    @property
    def mesh_error(self) -> float:
        """The pixels by which a skinned model may be off, for fewer triangles. With 0 it is drawn whole."""
        return self._mesh_error

    @mesh_error.setter
    def mesh_error(self, pixels: float) -> None:
        self._mesh_error = finite(pixels, "mesh_error", 0, 1000)

    @property
    def stats(self) -> DrawStats:
        """Counts from the latest `draw`."""
        return self._stats

    @property
    def view_matrix(self) -> Floats:
        """That of the latest `draw`: 4x4, for column vectors."""
        return self._latest_view().matrix

    @property
    def projection_matrix(self) -> Floats:
        """That of the latest `draw`: 4x4, for column vectors."""
        return self._latest_view().projection.copy()

    @locked
    def draw(
        self, camera: int | None = None, *, view: ArrayLike | None = None, projection: ArrayLike | None = None
    ) -> None:
        """Draws the plugin's world as it is now. It clears nothing.

        `camera` is an entity with a Camera. `view` and `projection` replace the camera's matrices: each is a
        `pyglet.math.Mat4`, or a 4x4 array for column vectors.
        """
        view = None if view is None else as_matrix(view, "view")
        projection = None if projection is None else as_matrix(projection, "projection")
        drawables, renderer, draw_list = self._caught_up()
        self._viewport = _, _, width, height = renderer.viewport()
        self._view, seen = drawables.look(
            draw_list,
            max(width, 1) / max(height, 1),
            self._mesh_error / max(height, 1),
            camera,
            view,
            projection,
        )
        self._stats = renderer.draw(draw_list, self._view, seen, drawables.surroundings())
        for action in self._tick.on_draw:
            action()

    def draw_lines(
        self, segments: ArrayLike, color: Color = "#ffd23f", *, width: float = 1.5, on_top: bool = False
    ) -> None:
        """Draws (n, 2, 3) pairs of points in the world over the latest `draw`. `width` is in pixels."""
        points, rgba = as_rows(segments, (2, 3), "segments"), as_rgba(color, "color")
        width, renderer, view = finite(width, "width", 0, 1000), self._attached()[1], self._latest_view()
        points = points[(np.abs(points) < 1e18).all(axis=(1, 2))]
        if len(points):
            renderer.draw_lines(view, points, rgba, width, on_top)

    def draw_match(self, match: Match | None) -> None:
        """Draws the paths of a `Locomotion.match`: the wanted one in yellow, and the chosen one in blue."""
        for path, color in ((match.wanted, "#ffd23f"), (match.chosen, "#3fb4ff")) if match else ():
            self.draw_lines(np.stack([path[:-1], path[1:]], axis=1), color, width=3, on_top=True)

    def draw_boxes(
        self,
        centers: ArrayLike,
        half_extents: ArrayLike,
        rotations: ArrayLike = UNTURNED,
        color: Color = "#ffd23f",
        *,
        width: float = 1.5,
        on_top: bool = False,
    ) -> None:
        """Draws the edges of one box, or of arrays of them, as `draw_lines` does."""
        self.draw_lines(box_edges(centers, half_extents, rotations), color, width=width, on_top=on_top)

    def draw_capsules(
        self,
        starts: ArrayLike,
        ends: ArrayLike,
        radii: ArrayLike,
        color: Color = "#7de3ff",
        *,
        width: float = 1.5,
        on_top: bool = False,
    ) -> None:
        """Draws the outlines of capsules, such as those of `level.capsules()`, as `draw_lines` does."""
        self.draw_lines(capsule_edges(starts, ends, radii), color, width=width, on_top=on_top)

    @locked
    def draw_with(self, program: Any, entities: Iterable[int] | None = None) -> None:
        """Draws meshes with a game's own program, whose vertex shader has `skinning_glsl()` in it.

        `program` is a pyglet `ShaderProgram` or a GL id. Its other uniforms, and depth testing, culling and
        blending, are the game's to set. Nothing is culled. By default all entities are drawn.
        """
        name = getattr(program, "id", program)
        if not isinstance(name, int):
            raise TypeError(f"program must be a pyglet ShaderProgram or a GL id, not {program!r}")
        drawables, renderer, draw_list = self._caught_up()
        chosen = (
            range(len(draw_list.table))
            if entities is None
            else [row for entity in entities for row in drawables.rows_of(entity)]
        )
        rows = np.array(chosen, dtype=np.int64)
        rows = rows[draw_list.groups[rows] >= 0]
        renderer.draw_with(name, draw_list, rows[draw_list.groups[rows].argsort(kind="stable")])

    def to_screen(self, points: ArrayLike) -> Floats:
        """Where the latest `draw` put a point of the world, or an array of them, for placing labels.

        Gives x and y in the window's coordinates, and the depth, which is negative behind the camera.
        """
        view, given = self._latest_view(), as_rows(points, (3,), "points")
        relative, box = given - view.eye, self._window_box()
        clip = relative @ view.to_clip[:, :3].T + view.to_clip[:, 3]
        with np.errstate(divide="ignore", invalid="ignore"):
            pixels = box[:2] + box[2:] * (clip[:, :2] / clip[:, 3:] + 1) / 2
        return np.column_stack([pixels, relative @ view.forward]).reshape(np.shape(points))

    def screen_ray(self, x: float, y: float) -> tuple[Floats, Floats]:
        """The origin and unit direction of the ray through a place in the window, such as the mouse's.

        It goes by the latest `draw`: `level.raycast(*plugin.screen_ray(x, y))`.
        """
        view, box = self._latest_view(), self._window_box()
        across = (
            2 * (np.array([finite(x, "x"), finite(y, "y")]) - box[:2]) / np.where(box[2:], box[2:], 1e-9) - 1
        )
        near, further = (np.linalg.solve(view.to_clip, [*across, depth, 1]) for depth in (-1, 0))
        start, way = near[:3] / near[3], further[:3] / further[3] - near[:3] / near[3]
        return view.eye + (0 if view.is_perspective else start), way / np.linalg.norm(way)

    @locked
    def prepare(self, *looks: Model | SkinnedMesh) -> None:
        """Uploads models and compiles their shaders now, as on a loading screen, and not at first sight.

        Pass a `SkinnedMesh` for a look that needs other shaders, such as `lighting="unlit"`. Without a
        window, it only builds the models' tables.
        """
        for look in looks:
            mesh = look if isinstance(look, SkinnedMesh) else SkinnedMesh(look)
            if self._renderer and self._drawables:
                self._refresh(self._drawables)
                for instance in core_of(mesh).with_pieces():
                    if self._mesh_error:
                        instance.style.shape.simplify(instance.model)
                    self._renderer.rehearse(instance, self._drawables.surroundings())

    def _attach(self, window: Any) -> None:
        from engine_plugin.render.gl.renderer import Renderer

        compile_kernels(*KERNELS)
        drawables = self._tick.kept.get(Drawables) or Drawables(self._tick.world)
        self._renderer, self._tick.window = Renderer(window, drawables.palettes), window
        self._drawables = self._tick.kept[Drawables] = drawables

    def _detach(self) -> None:
        self._drawables = self._renderer = self._tick.window = None

    def _attached(self) -> tuple[Drawables, "Renderer"]:
        if self._drawables is None or self._renderer is None:
            raise RuntimeError("this plugin has no window, or was uninstalled: call install(window) to draw")
        return self._drawables, self._renderer

    def _caught_up(self) -> tuple[Drawables, "Renderer", DrawList]:
        """With whatever the game has changed since the tick."""
        drawables, renderer = self._attached()
        self._refresh(drawables)
        drawables.pack()
        return drawables, renderer, drawables.place()

    def _refresh(self, drawables: Drawables) -> None:
        world = self._tick.world
        if world.database.is_current():
            world.refresh()
            drawables.watch_all()
        elif world.database.exists():
            with in_world(world.database.name):
                self._refresh(drawables)

    def _window_box(self) -> Floats:
        """The latest viewport in the window's coordinates."""
        return np.array(self._attached()[1].host.window_box(self._viewport))

    def _latest_view(self) -> View:
        if self._view is None:
            raise RuntimeError("call plugin.draw() first: this needs its camera")
        return self._view


@locked
def gpu_vertices(canvas: Canvas, entity: int, origin: ArrayLike = (0, 0, 0)) -> tuple[Floats, Floats]:
    """Positions relative to `origin`, and normals, read back from the vertex shader."""
    drawables, renderer, draw_list = canvas._caught_up()
    return renderer.capture(draw_list, drawables.rows_of(entity)[0], np.array(origin, dtype=np.float64))


def draw_picture(canvas: Canvas, pixels: NDArray[np.uint8], top: int = 8) -> None:
    """Lays sRGB pixels with alpha over the viewport's top right corner, `top` pixels down."""
    canvas._attached()[1].draw_picture(pixels, top)


def pixel_ratio(canvas: Canvas) -> float:
    return canvas._attached()[1].host.pixel_ratio()


def viewport_width(canvas: Canvas) -> int:
    return canvas._attached()[1].viewport()[2]


def driver_name(canvas: Canvas) -> str:
    return canvas._attached()[1].driver
