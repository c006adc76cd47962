"""The mouth: how it opens, and what shows of its inside in every pose that moves it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..anatomy.face import MOUTH, Part
from ..arrays import Bools, Floats, Ints, cells, dot
from .camera import YAWS, Camera, Shot
from .check import Check
from .rigged_head import RiggedHead

MOUTH_SLIT = Check("Lips that stay together with the jaw open", 0, "%", 55.0)
MOUTH_NARROW = Check("Open mouth that is tall and narrow", 0, "%", 125.0)
MOUTH_HOLES = Check("Hole in the inside of the mouth", 0, "%", 5.0)
TEETH_THROUGH = Check("Teeth, gums or tongue through the skin", 0, "%", 1.0)
NO_PART_IN_MOUTH = Check("Piece in the mouth that has no part", 0, "%", 3.0)

JAW_PARTS = (Part.UPPER_TEETH, Part.LOWER_TEETH, Part.TONGUE)
_PIXELS_ACROSS = 40
# As shares of the mouth's width: how far the view reaches beside, behind, above and below the lips.
_BESIDE, _BEHIND, _ABOVE, _BELOW = 0.4, 0.8, 0.5, 1.0
_RIM, _SKIN_BEHIND, _PARTED = 0.06, 0.4, 0.04
# The motion of teeth towards the skin for which a pose is looked at from the front, and from the sides too.
_FRONT_VIEW, _SIDE_VIEW = 0.03, 0.15
_LEAST_JAW_DROP, _TOOTH = 0.2, 0.3
# In millimetres behind the lips, since a small mouth has as deep a throat as a large one.
_THROAT = 100.0
# A mouth that shows more emptiness than this was modelled without an inside.
_HOLLOW = 0.5


class MouthChecks:
    def __init__(self, head: RiggedHead) -> None:
        self.head, self.width, self.edges = head, head.face.width(MOUTH), head.edges(MOUTH)
        self.low = self.edges.min((0, 1)) - self.width * np.array([_BESIDE, 0, _BELOW])
        self.high = self.edges.max((0, 1)) + self.width * np.array([_BESIDE, _BEHIND, _ABOVE])
        self.step = self.width / _PIXELS_ACROSS
        self.open_key = head.key_for("jawOpen") or self._widest_key()

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield from (("teeth_through", check) for check in self._through())
        if self.open_key:
            yield "mouth_slit", self._slit(self.open_key)
            yield "no_part_in_mouth", self._without_part(self.open_key)
            if not self.is_hollow:
                yield "mouth_holes", self._holes(self.open_key)
        # A vowel may be meant to be narrow.
        if key := self.head.key_for("jawOpen"):
            tallness = self._gap.sum(0).max() / max(self._gap.sum(1).max(), 1)
            yield "mouth_narrow", MOUTH_NARROW.at(100 * tallness, key, self._around(self._gap))

    @property
    def is_hollow(self) -> bool:
        return bool(self.open_key and self._empty.sum() > _HOLLOW * self._opening.sum())

    @cached_property
    def contents(self) -> Bools:
        """(n,) what is taken for teeth and tongue, and every other loose piece that shows inside the open mouth."""
        head, inside = self.head, np.isin(self.head.parts, JAW_PARTS)
        if self.open_key:
            shot = self._open
            behind = self._opening & (shot.hit >= 0) & (shot.depth > shot.opening(MOUTH))
            low, high = head.piece_boxes
            slack = self.width / 2
            enclosed = ((low > self.low - slack) & (high < self.high + [0, _THROAT, 0] + slack)).all(1)
            # A moustache reaches in front of the lips.
            enclosed &= low[:, 1] > self.edges[..., 1].min()
            shown = np.isin(head.pieces, head.pieces[head.mesh.triangles[shot.hit[behind], 0]])
            inside |= shown & enclosed[head.pieces] & (head.parts != Part.SKIN)
        return inside

    def jaw_of(self, rows: Ints) -> Part:
        above = self.head.mesh.vertices[rows, 2].mean() > self.edges[..., 2].mean()
        return Part.UPPER_TEETH if above else Part.LOWER_TEETH

    def _widest_key(self) -> str | None:
        """Of keys under other names, the one that drops the lower lip most, if that is as far as a jaw would."""
        drops = -self.head.edge_motions[MOUTH][:, 1, :, 2].mean(1)
        return self.head.keys[drops.argmax()] if drops.max() > _LEAST_JAW_DROP * self.width else None

    @cached_property
    def _open(self) -> Shot:
        return Camera(self.head, self.low, self.high + [0, 2 * _THROAT, 0], self.step).shot(self.open_key)

    @cached_property
    def _opening(self) -> Bools:
        return np.isfinite(self._open.opening(MOUTH))

    @cached_property
    def _empty(self) -> Bools:
        """Where the open mouth shows nothing, or the far side of the head. A throat may be as deep as it likes."""
        head, hit, behind = self.head, self._open.hit, self._open.depth - self.edges[..., 1].min()
        faces_away = head.triangles_in(head.mesh.normals[:, 1] > 0)[hit]
        far = behind > np.where(faces_away, _THROAT / 2, _THROAT)
        return self._opening & far & ~head.triangles_in(head.lining | self.contents)[hit]

    @cached_property
    def _gap(self) -> Bools:
        """Where the opening has no skin across it."""
        skin = self._open.of(self.head.triangles_in(self.head.outer))
        return self._opening & (skin.depth > self._open.opening(MOUTH) + _RIM * self.width)

    def _around(self, pixels: Bools) -> Ints:
        return self.head.head_rows(self._open.hit[self._open.camera.grown(pixels, self.step) & ~pixels])

    def _slit(self, key: str) -> Check:
        """The share of the mouth's width at which the skin has no gap."""
        head, shot = self.head, self._open
        parted = self._gap.sum(0) * self.step > _PARTED * self.width
        shut = 1 - parted.sum() * self.step / np.ptp(head.edges(MOUTH, key)[..., 0]).clip(self.width)
        together = shot.hit[shot.camera.grown(self._opening, self.step) & ~parted]
        return MOUTH_SLIT.at(100 * max(shut, 0), key, head.head_rows(together))

    def _holes(self, key: str) -> Check:
        share = self._empty.sum() / max(self._opening.sum(), 1)
        return MOUTH_HOLES.at(100 * share, key, self._around(self._empty))

    def _without_part(self, key: str) -> Check:
        head, hit = self.head, self._open.hit
        shown = hit[self._opening & head.triangles_in(self.contents & ~np.isin(head.parts, JAW_PARTS))[hit]]
        if not len(shown):
            return NO_PART_IN_MOUTH
        pieces, areas = np.unique(head.pieces[head.mesh.triangles[shown, 0]], return_counts=True)
        parts = np.array([self._likely_part(np.flatnonzero(head.pieces == piece)) for piece in pieces])
        part = Part(int(np.bincount(parts, areas).argmax()))
        rows = np.flatnonzero(np.isin(head.pieces, pieces[parts == part]))
        share = len(shown) / self._opening.sum()
        return NO_PART_IN_MOUTH.at(100 * share, key, head.rows[rows], part)

    def _likely_part(self, rows: Ints) -> Part:
        width, depth, _ = np.ptp(self.head.mesh.vertices[rows], axis=0)
        return Part.TONGUE if depth > max(width, _TOOTH * self.width) else self.jaw_of(rows)

    def _near_skin(self) -> tuple[Bools, Floats]:
        """The contents (n,) that some key brings near the skin, and how far each key (keys,) brings any towards it.

        The rest is most of a detailed mouth, and need not be drawn.
        """
        head, near = self.head, np.zeros(len(self.head.mesh), bool)
        rows, skin, vertices = np.flatnonzero(self.contents), np.flatnonzero(head.outer), head.mesh.vertices
        # One vertex stands for all in its cell.
        first, cell = cells(vertices[rows], 2 * self.step)
        above = skin[cKDTree(vertices[skin], balanced_tree=False).query(vertices[rows[first]], eps=0.2)[1]]
        depths = np.abs(dot(vertices[above] - vertices[rows[first]], head.mesh.normals[above]))
        closing = dot(head.motions(rows[first]) - head.motions(above), head.mesh.normals[above])
        reaches = depths - closing < 2 * self.step
        near[rows] = reaches.any(0)[cell]
        return near, (closing * reaches).max(1)

    def _through(self) -> Iterator[Check]:
        """The area that shows on the skin outside the lips, over the square of the mouth's width."""
        head = self.head
        if not self.contents.any():
            return
        inside, outer = head.triangles_in(self.contents), head.triangles_in(head.outer)
        tongue = head.triangles_in(head.parts == Part.TONGUE)
        near, closing = self._near_skin()
        drawn = np.where(inside, ~head.triangles_in(~near), ~head.triangles_in(head.lining))
        yield TEETH_THROUGH
        for yaw in YAWS:
            poses = np.flatnonzero(closing > (_SIDE_VIEW if yaw else _FRONT_VIEW) * self.width)
            if not len(poses):
                continue
            camera = Camera(head, self.low, self.high, self.step, yaw, drawn)
            at_rest = camera.grown(inside[camera.neutral.hit], _RIM * self.width)
            for index in poses:
                shot = camera.shot(head.keys[index])
                outside = inside[shot.hit] & ~at_rest & shot.over(outer, _SKIN_BEHIND * self.width)
                if outside.any():
                    opening = camera.grown(np.isfinite(shot.opening(MOUTH)), _RIM * self.width)
                    # A tongue may come out between the lips and hang over them.
                    patches = ndimage.label(tongue[shot.hit])[0]
                    outside &= ~opening & ~np.isin(patches, patches[opening & (patches > 0)])
                share = outside.sum() / _PIXELS_ACROSS**2
                yield TEETH_THROUGH.at(100 * share, head.keys[index], head.head_rows(shot.hit[outside]))
