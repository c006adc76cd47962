"""A scale pyramid: the mesh sampled for every size that a face in it could have, from the largest down."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Ints, norm
from ..geometry.mesh import area_vectors
from .cloud import Cloud, sample_surface
from .scan import SMALLEST_AREA

LEVEL_RATIO = 2**0.5
# In pixels of a level, where a face is about 20 across.
_FIRST_EXTENT = 20
_LARGEST_TRIANGLE = 25
# Less than this cannot show eyes and a mouth.
_FEWEST_TRIANGLES = 60


def levels(vertices: Floats, triangles: Ints, budget: float) -> Iterator[Cloud]:
    """Each level's points, until their pixels add up to `budget`. Floors and other coarse shapes drop out."""
    areas = norm(area_vectors(vertices, triangles)).astype(float)
    corners = vertices[triangles[:, 0]]
    pixel = 2 * float(norm(corners - np.average(corners, axis=0, weights=areas + 1e-30)).max()) / _FIRST_EXTENT
    while pixel > 0:
        fine = (areas > 0) & (areas < _LARGEST_TRIANGLE * pixel**2)
        if not fine.all():
            triangles, areas = triangles[fine], areas[fine]
        budget -= areas.sum() / pixel**2
        if len(areas) < _FEWEST_TRIANGLES or budget < 0:
            return
        if areas.sum() > SMALLEST_AREA * pixel**2:
            yield Cloud(sample_surface(vertices, triangles, areas, pixel), pixel)
        pixel /= LEVEL_RATIO
