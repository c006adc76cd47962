"""Every key of a face as a labelled picture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .anatomy.analysis import Anatomy
from .anatomy.face import FOLLOWERS, Face, Part
from .arrays import Floats, smoothstep, transformed, unit
from .frame import LANDMARK
from .geometry.clay import BACKGROUND, CLAY, painted
from .geometry.mesh import area_vectors, summed_at_vertices
from .geometry.paint import NO_TEXTURE, Paint
from .geometry.raster import Grid, view_turn
from .geometry.rigid import affine
from .geometry.triangle_mesh import TriangleMesh
from .head import Head, Shapes
from .keys.names import PLAYED_OVER
from .steps import Progress, Steps

TILE_WIDTH, _TILE_HEIGHT, _CAPTION_HEIGHT = 200, 250, 22
_LETTER_PIXELS = 17
_YAW = 12
# A short face has its brows as high as any other.
_HIGHEST_CHIN = -100.0
_TINTS = {
    Part.UPPER_TEETH: (1, 0.98, 0.92),
    Part.LOWER_TEETH: (1, 0.98, 0.92),
    Part.TONGUE: (0.8, 0.42, 0.44),
    **dict.fromkeys(FOLLOWERS, (0.3, 0.23, 0.2)),
}
_LINING, _SCLERA, _IRIS = (0.5, 0.25, 0.25), (1, 1, 1), (0.2, 0.3, 0.4)


def face_colours(face: Face) -> Floats:
    """Clay, with just enough colour to read teeth, tongue and gaze."""
    colours = np.tile(CLAY, (len(face.vertices), 1))
    depth = face.lining * smoothstep(1.5, 4, face.to_edges)
    colours[: face.skin_count] += depth[:, None] * np.subtract(_LINING, CLAY)
    for part, tint in _TINTS.items():
        colours[face.parts == part] = tint
    for part in (Part.LEFT_EYE, Part.RIGHT_EYE):
        if len(rows := face.rows(part)):
            flat = face.vertices[rows][:, [0, 2]]
            off_axis = np.linalg.norm(flat - (flat.min(0) + flat.max(0)) / 2, axis=1)
            colours[rows] = np.where(off_axis[:, None] < 0.42 * off_axis.max(), _IRIS, _SCLERA)
    return colours


class Portraits:
    """Pictures of a head in its own paint, and in clay where it has none."""

    def __init__(self, head: Head, paint: Paint, anatomy: Anatomy, scale: float = 1) -> None:
        face, in_face = anatomy.face, (anatomy.rows[head.triangles] >= 0).all(1)
        of_face = paint[np.flatnonzero(in_face)]
        # One colour all over, such as an importer's default material, shows less than clay does.
        is_plain = (of_face.slots == NO_TEXTURE).all() and not np.ptp(of_face.tints, axis=(0, 1)).any()
        paint = Paint.blank(len(in_face)) if is_plain else paint
        chin = min(face.landmarks[LANDMARK["chin"], 2], _HIGHEST_CHIN)
        top, bottom = -0.55 * chin, 1.38 * chin
        step = (top - bottom) / (_TILE_HEIGHT * scale)
        self._grid = Grid.around(0, (top + bottom) / 2, TILE_WIDTH * scale * step / 2, (top - bottom) / 2, step)
        self._to_view = affine(turn := view_turn(_YAW, 0), turn @ [0, -15, 0]) @ anatomy.to_face
        vertices = transformed(self._to_view, head.vertices)

        # Hair cards and lenses without their alpha would hide the face.
        near = (np.abs(vertices[:, ::2]) < top - bottom).all(1)[head.triangles].any(1)
        drawn = np.flatnonzero(in_face | (paint.coloured & near))
        self._rows, corners = np.unique(head.triangles[drawn].ravel(), return_inverse=True)
        self._vertices, self._triangles, paint = vertices[self._rows], corners.reshape(-1, 3), paint[drawn]
        tints = paint.tints.copy()
        tints[~paint.coloured, :, :3] = anatomy.on_head(face_colours(face))[head.triangles[drawn[~paint.coloured]]]
        self._paint, self._clear = replace(paint, tints=tints), paint.see_through()
        # The copies that a seam made of a vertex share one normal.
        on_face = anatomy.rows[self._rows]
        self._welded = np.where(on_face >= 0, on_face, len(face.vertices) + np.arange(len(on_face)))

    def draw(self, shapes: Shapes, weights: Mapping[str, float]) -> Floats:
        """An RGB picture, with world-space keys of the head at these values."""
        shown = shapes.only(weights).turned(self._to_view)
        values = np.array([weights[name] for name in shown.names])
        vertices = self._vertices + np.tensordot(values, shown.at(self._rows), 1)
        areas = area_vectors(vertices, self._triangles)
        normals = unit(summed_at_vertices(areas, self._welded[self._triangles], self._welded.max() + 1))[self._welded]
        return painted(vertices, self._triangles, normals, self._grid, self._paint, self._clear)


def captioned(picture: Floats, lettering: TriangleMesh) -> Floats:
    """`lettering` is flat text in the XZ plane, one unit high; it shrinks to fit under the picture."""
    width, ink = picture.shape[1], 0.0
    if len(lettering):
        low, high = lettering.vertices[:, 0].min(), lettering.vertices[:, 0].max()
        step = max(1 / _LETTER_PIXELS, (high - low) / (width - 8))
        grid = Grid.around((low + high) / 2, 0.22, width * step / 2, _CAPTION_HEIGHT * step / 2, step / 3)
        ink = (lettering.view(grid).hit >= 0).reshape(_CAPTION_HEIGHT, 3, width, 3).mean((1, 3))[..., None]
    return np.vstack([picture, np.broadcast_to(BACKGROUND / 2 + 0.9 * ink, (_CAPTION_HEIGHT, width, 3))])


def tiled(pictures: Sequence[Floats], columns: int = 9) -> Floats:
    columns = min(columns, len(pictures))
    padded = [*pictures, *[np.full_like(pictures[0], BACKGROUND)] * (-len(pictures) % columns)]
    return np.vstack([np.hstack(padded[first : first + columns]) for first in range(0, len(padded), columns)])


def contact_sheet(portraits: Portraits, shapes: Shapes, captions: Mapping[str, TriangleMesh]) -> Steps[Floats]:
    """One tile for each caption: of the key of that name, or of the neutral."""
    tiles: list[Floats] = []
    for name, lettering in captions.items():
        yield Progress("Drawing the keys", len(tiles) / len(captions))
        tiles.append(captioned(portraits.draw(shapes, {name: 1, PLAYED_OVER.get(name, name): 1}), lettering))
    return tiled(tiles)
