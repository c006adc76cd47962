"""Every key of a face as a labelled picture."""

from collections.abc import Mapping, Sequence

import numpy as np

from .anatomy.face import FOLLOWERS, Face, Part
from .arrays import Floats, smoothstep
from .frame import LANDMARK
from .geometry.clay import BACKGROUND, CLAY, clay
from .geometry.raster import Grid, view_turn
from .geometry.triangle_mesh import TriangleMesh
from .head import Shapes
from .keys.names import PLAYED_OVER
from .steps import Progress, Steps

TILE_WIDTH, _TILE_HEIGHT, _CAPTION_HEIGHT = 200, 250, 22
_LETTER_PIXELS = 17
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


def portrait(face: Face, delta: Floats | float = 0, yaw: float = 12, scale: float = 1) -> Floats:
    """An RGB picture of the face in a pose."""
    chin = face.landmarks[LANDMARK["chin"], 2]
    top, bottom = -0.55 * chin, 1.38 * chin
    step = (top - bottom) / (_TILE_HEIGHT * scale)
    grid = Grid.around(0, (top + bottom) / 2, TILE_WIDTH * scale * step / 2, (top - bottom) / 2, step)
    return clay((face.vertices + delta - [0, 15, 0]) @ view_turn(yaw, 0).T, face.triangles, grid, face_colours(face))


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


def contact_sheet(face: Face, shapes: Shapes, captions: Mapping[str, TriangleMesh]) -> Steps[Floats]:
    """One tile for each caption: of the key of that name, or of the neutral."""
    tiles: list[Floats] = []
    for name, lettering in captions.items():
        yield Progress("Drawing the keys", len(tiles) / len(captions))
        keys = [key for key in shapes.names if key in (name, PLAYED_OVER.get(name))]
        tiles.append(captioned(portrait(face, sum(shapes.dense(key, len(face.vertices)) for key in keys)), lettering))
    return tiled(tiles)
