"""Evidence from colour, from the artist's keys and from skin weights. All of it is zero where there is none."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints, norm
from ...frame import LANDMARK
from ...geometry.paint import Paint
from ...geometry.proximity import SurfacePoints
from ...head import Shapes
from ..clues import Clues
from ..shell import Shell
from .samples import PieceSamples

# A key that moves a chin or a lid by less than this, in millimetres, does not open or shut anything.
_TELLING = 2.0
_PROBES = [LANDMARK[name] for name in ("chin", "nose_tip", "lid_upper.L", "lid_upper.R")]


def hints(
    shell: Shell, samples: PieceSamples, feet: SurfacePoints, landmarks: Floats, clues: Clues
) -> Iterator[Floats]:
    """`feet` are the samples' closest points on the skin."""
    of_skin, vertices = shell.first[shell.skin_rows], samples.on_head.nearest_vertices
    # Not the chin itself, which hardly moves on many stylised heads, but the skin between it and the lip.
    places = landmarks[_PROBES]
    places[0] = (places[0] + 2 * landmarks[LANDMARK["lip_lower"]]) / 3
    probes, under = of_skin[cKDTree(shell.skin.vertices).query(places)[1]], of_skin[feet.nearest_vertices]
    yield from _colours(clues.paint, samples)
    yield from _motions(clues.keys, shell.to_face, vertices, under, probes)
    yield from _weights(clues.weights, vertices, under, probes)


def _colours(paint: Paint | None, samples: PieceSamples) -> Floats:
    """Whether there is a colour, its lightness and redness, and how transparent it is."""
    if paint is None:
        return np.zeros((4, len(samples)))
    red, green, blue, alpha = paint.at(samples.triangles, samples.on_head.weights).T
    known = paint.coloured[samples.triangles] * alpha
    return np.array([known, known * ((red + green + blue) / 1.5 - 1), known * 2 * (red - green), 1 - alpha])


def _motions(keys: Shapes, to_face: Floats, vertices: Ints, under: Ints, probes: Ints) -> Floats:
    """How far a vertex moves at most and how far unlike the skin; and its share of the jaw's and a lid's fall."""
    if not keys.names:
        return np.zeros((6, len(vertices)))
    turn = to_face[:3, :3].T.astype(np.float32)
    own, skin, falls = keys.at(vertices) @ turn, keys.at(under) @ turn, -(keys.at(probes) @ turn)[..., 2]
    falls = (falls - falls[:, 1:2])[:, [0, 2, 3]]
    most, keyed = falls.max(0), falls.argmax(0)
    shares = (-own[keyed, :, 2] / np.maximum(most, _TELLING)[:, None]).clip(-1, 1.5) * (most > _TELLING)[:, None]
    travels = np.tanh([norm(motion).max(0) / 4 for motion in (own, skin, own - skin)])
    return np.vstack([travels, np.full(len(vertices), most[0] > _TELLING), shares[0], shares[1:].max(0)])


def _weights(weights: sparse.csr_matrix | None, vertices: Ints, under: Ints, probes: Ints) -> Floats:
    """The share of a vertex's weight on the bones of the chin, the nose and the skin under it; if those differ."""
    if weights is None:
        return np.zeros((5, len(vertices)))
    totals = np.asarray(weights.sum(1)).ravel()
    shares = sparse.diags(1 / np.maximum(totals, 1e-6)) @ weights

    def common(ours: Ints, theirs: Ints) -> Floats:
        return np.asarray(shares[ours].minimum(shares[theirs]).sum(1)).ravel()

    chin, nose = (np.full(len(vertices), probe) for probe in probes[:2])
    weighted = (totals[vertices] > 0) & (totals[nose] > 0)
    overlaps = [common(vertices, others) for others in (chin, nose, under)]
    return weighted * np.array([np.ones(len(vertices)), *overlaps, 1 - common(chin[:1], nose[:1]).repeat(len(chin))])
