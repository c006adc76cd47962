"""The average head as a sculptor sees it: named spots, the lines of lids and lips, and what is held still."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from ...solver.arrays import TINY, Bools, Floats, Ints, smoothstep
from ...solver.geometry.mesh import edge_graph, geodesics, pieces
from ..starter_library.head import StarterHead, body_mirror
from .fields import along, bell, curve, rbf_field, soft_ramp

# Model-labelled vertices of the body, on its left. Lips run from the middle to the corner, lids from the nose outwards.
_UPPER_LIP = (520, 7267, 7268, 7261, 7262, 11962, 7263, 7181, 7180, 7196, 10399, 7194)
_LOWER_LIP = (523, 7264, 7265, 7266, 7206, 7205, 10376, 7195)
_UPPER_LID = (13365, 13363, 13364, 13369, 13371, 13359, 13352, 13353, 13358, 13357, 13356, 13355, 13354, 13377)
_LOWER_LID = (13360, 13361, 13362, 13378, 13367, 13368, 13370, 13372, 13373, 13374, 13366, 13379, 13375, 13376)
_PALATE = 656

LIP_LINE = -65.8
MOUTH_CORNER = 22.0
_CORNER_DROOP = 0.6
_CORNER_ROUNDING = 0.06

# Across the face from its centre line, and up.
SPOTS = {
    "hairline": (0, 78),
    "forehead": (0, 42),
    "forehead_side": (36, 42),
    "glabella": (0, 16),
    "brow_head": (13, 17),
    "brow_arch": (32, 20),
    "brow_tail": (50, 16),
    "temple": (84, 12),
    "nose_root": (0, 0),
    "nose_side": (12, -17),
    "nose_tip": (0, -33),
    "nose_wing": (17, -38),
    "nose_base": (0, -45),
    "under_eye": (32, -13),
    "cheekbone": (58, -14),
    "cheek": (38, -31),
    "fold": (29, -49),
    "cheek_side": (60, -52),
    "before_ear": (100, -40),
    "lips": (0, LIP_LINE),
    "lips_side": (12, LIP_LINE),
    "corner": (MOUTH_CORNER, LIP_LINE),
    "beside_corner": (36, -66),
    "under_lip": (0, -82),
    "under_corner": (23, -83),
    "jowl": (50, -88),
    "chin": (0, -100),
}

Motion = tuple[float, float, float]


class FaceFields:
    """Per-vertex coordinates and weights (n,), in millimetres of the face frame."""

    def __init__(self, head: StarterHead) -> None:
        self.head, self.vertices = head, head.vertices
        self.x, self.y, self.z = head.vertices.T
        self._opposite = self._rows(body_mirror()[head.body_rows])
        self.skin = self.part("body")
        self.upper_lid, self.lower_lid = self._rows(_UPPER_LID), self._rows(_LOWER_LID)
        self.upper_lip, self.lower_lip = (self._both_sides(self._rows(lip)) for lip in (_UPPER_LIP, _LOWER_LIP))

        # Unrolls the cheeks, and equals x at the lips so that a lip's skin and lining move as one.
        self.across = self.x + np.tanh(self.x / 20) * 0.7 * soft_ramp(self.y - 8, 14)
        self.above_lips = self.z - LIP_LINE

        graph = edge_graph(head.vertices, head.triangles)
        from_upper, from_lower = (geodesics(graph, lip, limit=500)[0] for lip in (self.upper_lip, self.lower_lip))
        from_lips = np.minimum(from_upper, from_lower)
        # Where the lips touch, only the mesh can tell them apart.
        touching = (from_lips < 6) & (np.abs(self.x) < MOUTH_CORNER - 2)
        self.lip_side = np.where(np.where(touching, from_upper < from_lower, self.above_lips > -_CORNER_DROOP), 1, -1)
        self.lining = self._behind(np.r_[self.upper_lip, self.lower_lip], self._rows(_PALATE))

        lids = self._both_sides(np.r_[self.upper_lid, self.lower_lid])
        self.from_lids = cKDTree(self.vertices[lids]).query(self.vertices)[0]
        eye = self.vertices[self.part("helper-l-eye")]
        self.eye_centre = (eye.min(0) + eye.max(0)) / 2
        back_of_socket = cKDTree(self.vertices[self.skin]).query(self.eye_centre + np.array([0, 15, 0]))[1]
        socket = self._behind(np.r_[self.upper_lid, self.lower_lid], back_of_socket)
        self.sockets = socket | socket[self._opposite]

        # What the muscles of the face can move: not the ears, the throat, the palate or the sockets.
        self.flesh = (self.skin & ~self.sockets) * smoothstep(72, 35, self.y) * smoothstep(-135, -108, self.z)
        self.flesh *= np.where(self.lining, smoothstep(55, 18, from_lips), 1)

    def _rows(self, of_body: ArrayLike) -> Ints:
        return np.searchsorted(self.head.body_rows, np.asarray(of_body))

    def _both_sides(self, rows: Ints) -> Ints:
        both = np.union1d(rows, self._opposite[rows])
        return both[np.argsort(self.x[both])]

    def _behind(self, loop: Ints, seed: Ints | int) -> Bools:
        """The vertices that a closed edge loop cuts off together with `seed`."""
        triangles = self.head.triangles
        piece = pieces(triangles[~np.isin(triangles, loop).any(1)], len(self.vertices))
        return piece == piece[seed]

    def part(self, group: str) -> Bools:
        return np.isin(np.arange(len(self.vertices)), self.head.groups[group])

    def mirrored(self, offsets: Floats) -> Floats:
        return offsets[self._opposite] * [-1, 1, 1]

    def pull(self, reach: float, **motions: Motion) -> Floats:
        """Move the named spots of both sides by (outwards, back, up), and the flesh within `reach` along with them."""
        handles = {}
        for name, (outwards, back, up) in motions.items():
            across, height = SPOTS[name]
            handles.update({(side * across, height): (side * outwards, back, up) for side in (1, -1)})
        field = rbf_field(np.array(list(handles)), np.array(list(handles.values())), np.c_[self.across, self.z], reach)
        return field * self.flesh[:, None]

    def patch(self, across: float, height: float, half_width: float, half_height: float) -> Floats:
        """A soft oval of flesh, 1 in its middle."""
        return self.flesh * bell(np.hypot((self.across - across) / half_width, (self.z - height) / half_height))

    def swell(self, across: float, height: float, half_width: float, half_height: float, by: Motion) -> Floats:
        """Move a patch on each side by (outwards, back, up)."""
        left = along(self.patch(across, height, half_width, half_height), *by)
        return left + self.mirrored(left)

    def left_half(self, offsets: Floats, blend: float) -> Floats:
        """The left key of a pair that adds up to `offsets`, handing over within `blend` of the centre line."""
        return offsets * smoothstep(-blend, blend, self.x)[:, None]

    def sparing_lids(self, offsets: Floats, within: float = 16) -> Floats:
        """Leaves the lids' edges where they are, so that a blink still closes."""
        return offsets * smoothstep(0, within, self.from_lids)[:, None]

    def sparing_nose(self, offsets: Floats, hold: float = 0.8) -> Floats:
        """Cartilage follows the skin around it only a little."""
        nose = smoothstep(-52, -34, self.z) * smoothstep(27, 4, np.abs(self.x))
        return offsets * (1 - hold * nose)[:, None]

    def upper_weight(self) -> Floats:
        """1 on the upper lip and above, 0 on the lower lip and below, and a half at the corners and behind them.

        It is the sine of the angle in elliptic coordinates about the mouth's slit, so lips parted by it make an oval.
        """
        height = np.abs(self.above_lips + _CORNER_DROOP * smoothstep(14, MOUTH_CORNER, np.abs(self.x)))
        to_left, to_right = (np.hypot(self.across - focus, height) for focus in (MOUTH_CORNER, -MOUTH_CORNER))
        squared_sine = (1 - ((to_left - to_right) / (2 * MOUTH_CORNER)) ** 2).clip(0)
        # A true ellipse would stretch the skin without limit at the corner.
        near_corner = _CORNER_ROUNDING * bell(np.minimum(to_left, to_right) / 14)
        sine = squared_sine / np.sqrt(squared_sine + near_corner + TINY)
        fuller = 0.25 + 0.75 * smoothstep(0, 24, height)
        return 0.5 + 0.5 * self.lip_side * (sine + fuller * (np.sin(np.pi / 2 * sine) - sine))

    def fold(self, top: float, bottom: float) -> Floats:
        """Deepen the fold from nose to mouth and heap the cheek over it: by `top` at the nose, `bottom` at the lips."""
        # The fold is an arc of an oval round the mouth.
        outside = (np.hypot(self.across / 31, (self.z + 69) / 35) - 1) * 32
        strength = curve(self.z, {-92: 0, -66: bottom, -42: top, -14: 0}) * smoothstep(12, 26, np.abs(self.across))
        heap = curve(outside, {-11: 0, -1.5: -0.4, 7: 1, 26: 0})
        return along(self.flesh * ~self.lining * strength * heap, x=0.3 * np.sign(self.x), back=-1)
