"""The skin as a whole, and the pieces that lie on it or near it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.face import EYEBALLS, OPENINGS, Part
from ..arrays import Bools, Floats, Ints, dot, norm
from ..frame import EYE_DISTANCE, LANDMARK
from ..geometry.proximity import ProximityQuery
from ..geometry.triangle_mesh import View
from .camera import YAWS, Camera
from .check import Check
from .mouth import JAW_PARTS
from .rigged_head import RiggedHead

TORN_SEAMS = Check("Seam that tears", 0, "mm", 0.2)
THROUGH_GLASSES = Check("Skin through the glasses", 0, "%", 3.0)
NO_PART_ON_SKIN = Check("Still piece on moving skin", 0, "mm", 2.0)
STRAY_MOTION = Check("Hair, glasses or clothes that move", 0, "mm", 0.3)

# Lids and lips are meant to part, this share of their opening's width from its edges.
_RIM = 0.08
# The rest are millimetres.
_PIXEL, _AROUND_LANDMARKS = 2.0, 60.0
# A piece lies on the skin if this share of it is this close.
_ON_SKIN_SHARE, _ON_SKIN = 0.8, 3.0
# A piece that is longer than this, and mostly further than this from the skin of the face, is no feature of it.
_LARGE, _OFF_SKIN = 100.0, 8.0
_HAIRLINE, _EARS = 55.0, 85.0
# Glasses stay this close to the height of the eyes.
_GLASSES_REACH, _GLASSES_PIXEL = 45.0, 1.0
_SAMPLES = 3000


class ExteriorChecks:
    def __init__(self, head: RiggedHead) -> None:
        self.head, marks = head, head.face.landmarks
        low, high = marks.min(0) - _AROUND_LANDMARKS, marks.max(0) + _AROUND_LANDMARKS
        self._views = [Camera(head, low, high + [0, _AROUND_LANDMARKS, 0], _PIXEL, yaw).neutral for yaw in YAWS]
        self._piece_parts = np.zeros(head.pieces.max() + 1, int)
        self._piece_parts[head.pieces] = head.parts
        self._piece_shows = np.zeros(len(self._piece_parts), bool)
        for view in self._views:
            self._piece_shows[head.pieces[head.mesh.triangles[view.hit[view.hit >= 0], 0]]] = True

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "torn_seams", self._torn()
        yield "no_part_on_skin", self._left_behind()
        yield "stray_motion", self._stray()
        yield from (("through_glasses", check) for check in self._through_glasses())

    def _shows(self, rows: Ints) -> Bools:
        shows = np.zeros(len(rows), bool)
        for view in self._views:
            points = view.camera.seen(self.head.mesh.vertices[rows])
            depths = View(self.head.mesh, view.camera.grid, view.hit, view.depth).depths_around(points)
            shows |= (points[:, 1] < depths.max(0) + _PIXEL) & np.isfinite(depths).any(0)
        return shows

    def _torn(self) -> Check:
        """The most that a key widens a seam of the skin."""
        head = self.head
        seams = head.seams[head.reach[head.seams].max(1) > 0]
        kept = head.outer[seams].any(1) & np.isin(head.parts[seams], (Part.SKIN, Part.STILL)).all(1)
        kept &= dot(*head.mesh.normals[seams.T]) > 0
        for opening in OPENINGS.keys() - head.face.sealed:
            gaps = cKDTree(head.edges(opening).reshape(-1, 3)).query(head.mesh.vertices[seams[:, 0]])[0]
            kept &= gaps > _RIM * head.face.width(opening)
        seams = seams[kept]
        seams = seams[self._shows(seams[:, 0])]
        if not len(seams):
            return TORN_SEAMS
        rest = np.subtract(*head.mesh.vertices[seams.T])
        # Vertices that are apart at rest also part as the skin between them stretches.
        widths = norm(rest + head.motions(seams[:, 0]) - head.motions(seams[:, 1])) - 2 * norm(rest)
        key = widths.max(1).argmax()
        torn = np.unique(seams[widths[key] > TORN_SEAMS.limit])
        still = torn[head.parts[torn] == Part.STILL]
        if len(still):
            return TORN_SEAMS.at(widths.max(), head.keys[key], head.whole_pieces(still), Part.SKIN)
        return TORN_SEAMS.at(max(widths.max(), 0), head.keys[key], head.rows[torn])

    def _near_moving_skin(self, pieces: Bools, reach: float) -> tuple[Floats, Ints, Ints]:
        """Each piece's share within `reach`; the samples of them that are, and the skin under each."""
        head = self.head
        rows = np.flatnonzero(pieces[head.pieces])
        rows = rows[:: len(rows) // _SAMPLES + 1]
        skin = head.mesh.triangles[head.triangles_in(head.outer)[:-1] & (head.reach[head.mesh.triangles] > 0).any(1)]
        if not len(rows) or not len(skin):
            return np.zeros(len(pieces)), rows[:0], rows[:0]
        under, _, gaps = ProximityQuery(head.mesh.vertices, skin).closest(head.mesh.vertices[rows], reach=reach)
        near, owners = gaps < reach, head.pieces[rows]
        shares = np.bincount(owners, near, len(pieces)) / np.bincount(owners, minlength=len(pieces)).clip(1)
        return shares, rows[near], under.nearest_vertices[near]

    def _left_behind(self) -> Check:
        """How far the skin moves, on average, under a still piece that shows and lies on it."""
        head, high = self.head, self.head.piece_boxes[1]
        on_face = (high[:, 2] < _HAIRLINE) & (high[:, 1] < _EARS) & ~self._glasses
        on_face &= self._piece_shows & (self._piece_parts == Part.STILL)
        shares, rows, under = self._near_moving_skin(on_face, _ON_SKIN)
        lying = shares[head.pieces[rows]] > _ON_SKIN_SHARE
        if not lying.any():
            return NO_PART_ON_SKIN
        rows, under = rows[lying], under[lying]
        owners = np.unique(head.pieces[rows], return_inverse=True)[1]
        slips = norm(head.motions(under) - head.motions(rows))
        means = np.array([np.bincount(owners, slip) for slip in slips]) / np.bincount(owners)
        faulty = rows[means.max(0)[owners] > NO_PART_ON_SKIN.limit]
        return NO_PART_ON_SKIN.at(
            means.max(), head.keys[means.max(1).argmax()], head.whole_pieces(faulty), Part.FOLLOWER
        )

    def _stray(self) -> Check:
        """The furthest that a key moves a large piece which stands off the face, and is no beard."""
        head, (low, high) = self.head, self.head.piece_boxes
        nose, chin = head.face.landmarks[[LANDMARK["nose_tip"], LANDMARK["chin"]]]
        moves = np.bincount(head.pieces, head.reach > STRAY_MOTION.limit) > 0
        large = self._piece_shows & moves & (norm(high - low) > _LARGE)
        large &= ~np.isin(self._piece_parts, (Part.SKIN, *JAW_PARTS))
        beard = (high[:, 2] < _HAIRLINE / 2) & (low[:, 2] < nose[2]) & (high[:, 2] > chin[2])
        beard &= high[:, 1] < _EARS + _LARGE / 4
        large &= ~beard | self._glasses
        # Brows may be one long piece on the skin, and an outline is a shell around all of it, but a cap is neither.
        over_nose = np.bincount(head.pieces, norm(head.mesh.vertices - nose) < _OFF_SKIN) > 0
        may_follow = large & ~self._glasses & (over_nose | (high[:, 2] < _HAIRLINE))
        large &= self._near_moving_skin(may_follow, _OFF_SKIN)[0] < _ON_SKIN_SHARE
        rows = np.flatnonzero(large[head.pieces])
        if not len(rows):
            return STRAY_MOTION
        travels = head.travels(rows).max(1)
        return STRAY_MOTION.at(travels.max(), head.keys[travels.argmax()], head.rows[rows], Part.STILL)

    @cached_property
    def _glasses(self) -> Bools:
        """By piece: frames and lenses, which reach above and below the eyes, in front of them."""
        head, (low, high) = self.head, self.head.piece_boxes
        lids = np.concatenate([head.edges(opening) for opening in EYEBALLS]).reshape(-1, 3)
        level = (high[:, 2] < _GLASSES_REACH) & (low[:, 2] > -_GLASSES_REACH) & (low[:, 2] < 0) & (high[:, 2] > 0)
        before = low[:, 1] < lids[:, 1].min() - _ON_SKIN
        spans_both = (low[:, 0] < -EYE_DISTANCE / 2) & (high[:, 0] > EYE_DISTANCE / 2)
        still = (self._piece_parts == Part.STILL) & ((high - low)[:, 0] > EYE_DISTANCE / 2)
        return level & before & (spans_both | still) & (self._piece_parts != Part.SKIN)

    def _through_glasses(self) -> Iterator[Check]:
        """The share of the glasses that a pose hides behind skin or brows."""
        head = self.head
        rows = np.flatnonzero(self._glasses[head.pieces])
        if not len(rows):
            return
        yield THROUGH_GLASSES
        glasses = head.triangles_in(self._glasses[head.pieces])
        low, high = head.mesh.vertices[rows].min(0), head.mesh.vertices[rows].max(0)
        high[1] = head.face.landmarks[:, 1].max() + _OFF_SKIN
        face = head.triangles_in(head.parts != Part.STILL)
        near = np.flatnonzero(((head.mesh.vertices > low) & (head.mesh.vertices < high)).all(1) & (head.reach > 0))
        gaps = cKDTree(head.mesh.vertices[rows]).query(head.mesh.vertices[near])[0]
        # The vertices of a lens can be far apart, so a pose that comes half way is looked at.
        reaching = (2 * head.travels(near) > gaps).any(1)
        camera = Camera(head, low, high, _GLASSES_PIXEL, drawn=glasses | face)
        shown = glasses[camera.neutral.hit]
        for index in np.flatnonzero(reaching):
            hit = camera.shot(head.keys[index]).hit
            hidden = shown & face[hit] & ~glasses[hit]
            rows = np.r_[head.head_rows(hit[hidden]), head.head_rows(camera.neutral.hit[hidden])]
            yield THROUGH_GLASSES.at(100 * hidden.sum() / max(shown.sum(), 1), head.keys[index], rows)
