"""The eyes in every pose that moves them or their lids."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..anatomy.face import EYEBALLS, FOLLOWERS, Part
from ..arrays import Bools, Ints, dot, norm
from ..frame import SIDES
from .camera import YAWS, Camera, Shot
from .check import Check
from .contacts import BLINK_OPEN
from .rigged_head import RiggedHead

EYE_THROUGH = Check("Eye showing through the skin", 0, "%", 3.0)
EYE_HOLES = Check("Hole beside the eye", 0, "%", 3.0)
LID_RAGGED = Check("Ragged line of a shut lid", 0, "%", 5.0)
IRIS_STILL = Check("Iris that stays still in a look", 0, "%", 50.0)

_PIXELS_ACROSS = 40
# As shares of the opening's width.
_SURROUND, _DEEPEST, _RIM, _LEAST_LOOK, _SKIN_BEHIND = 0.3, 1.2, 0.06, 0.04, 0.4
# The motion for which a pose is looked at from the front, and from the sides too.
_FELT, _FAR = 0.03, 0.12
# A piece that spans this much of the opening and is no eye is a film over it, such as a tear or shadow shell.
_FILM_WIDTH = 0.8
# A key of any name is a blink if it leaves this share of the gap between the lids.
_SHUT = 0.1
# The lid is what falls by this share of its edge's fall.
_LID = 0.4
# An iris is at least this much darker than the white.
_CONTRAST = 0.15


class EyeChecks:
    def __init__(self, head: RiggedHead, opening: str) -> None:
        self.head, self.opening, self.width = head, opening, head.face.width(opening)
        self.side = next(word for word, letter in SIDES.items() if opening.endswith(letter))
        self.edges = head.edges(opening)
        low, high = self.edges.min((0, 1)), self.edges.max((0, 1))
        low = low - self.width * np.array([_SURROUND, 0, _SURROUND])
        high = high + self.width * np.array([_SURROUND, _DEEPEST, _SURROUND])
        # From the other side the nose is in the way.
        yaws = [yaw for yaw in YAWS if yaw * self.edges[..., 0].mean() >= 0]
        self.cameras = [Camera(head, low, high, self.width / _PIXELS_ACROSS, yaw) for yaw in yaws]
        self._outer = head.triangles_in(head.outer)
        self._film = self.cameras[0].neutral.opening(opening)
        self._middle = ~self.cameras[0].grown(np.isinf(self._film), _RIM * self.width)
        self._fills = self._filling()
        self._corners = np.unique(head.mesh.triangles[self._fills[:-1]])
        self._area = max(int(np.isfinite(self._film).sum()), 1)

    def checks(self) -> Iterator[tuple[str, Check]]:
        for camera in self.cameras:
            rest = camera.neutral
            shown_at_rest = camera.grown(self._fills[rest.hit], _RIM * self.width)
            for key in self._keys(_FAR if camera.yaw else _FELT):
                shot = camera.shot(key)
                yield "eye_through", self._through(shot, shown_at_rest)
                yield "eye_holes", self._holes(shot)
                if key in self._blinks:
                    yield "blink_open", self._share(BLINK_OPEN, key, shot.hit[self._fills[shot.hit]])
                    if not camera.yaw:
                        yield from (("lid_ragged", self._ragged(shot, layer)) for layer in self._lid_layers)
        for key in filter(None, (self.head.key_for(f"eyeLook{way}{self.side}") for way in ("In", "Out"))):
            if len(self._iris):
                yield "iris_still", self._still(key)

    def _keys(self, least: float) -> list[str]:
        """The blinks, and the keys that move the eye or the edges of its lids by this share of its width."""
        head = self.head
        moved = np.c_[head.travels(self._corners), norm(head.edge_motions[self.opening]).max((1, 2))].max(1)
        return [
            key for key, far in zip(head.keys, moved, strict=True) if far > least * self.width or key in self._blinks
        ]

    @cached_property
    def _blinks(self) -> set[str | None]:
        head, rest = self.head, np.subtract(*self.edges[..., 2]).sum()
        shut = {key for key in head.keys if np.subtract(*head.edges(self.opening, key)[..., 2]).sum() < _SHUT * rest}
        return {*shut, head.key_for(f"eyeBlink{self.side}")}

    def _filling(self) -> Bools:
        """The triangles that are taken for the eye, and whatever else lies behind the middle of the opening."""
        head, rest = self.head, self.cameras[0].neutral
        behind = rest.hit[self._middle & (rest.depth > self._film) & (rest.hit >= 0)]
        fills = head.triangles_in(head.parts == EYEBALLS[self.opening])
        fills[behind[~self._outer[behind] & ~np.isin(head.parts[head.mesh.triangles[behind, 0]], FOLLOWERS)]] = True
        return fills

    def _share(self, check: Check, key: str | None, triangles: Ints) -> Check:
        """Of the opening's area, from the triangle at each faulty pixel."""
        return check.at(100 * len(triangles) / self._area, key or "", self.head.head_rows(triangles))

    def _through(self, shot: Shot, at_rest: Bools) -> Check:
        outside = self._fills[shot.hit] & ~at_rest
        if outside.any():
            outside &= ~shot.camera.grown(np.isfinite(shot.opening(self.opening)), _RIM * self.width)
            outside &= shot.over(self._outer, _SKIN_BEHIND * self.width)
        return self._share(EYE_THROUGH, shot.key, shot.hit[outside])

    def _holes(self, shot: Shot) -> Check:
        was = shot.camera.neutral.hit
        holes = (shot.hit < 0) & self._fills[was]
        if holes.any():
            holes &= np.isfinite(shot.opening(self.opening))
        return self._share(EYE_HOLES, shot.key, was[holes])

    @cached_property
    def _lid_layers(self) -> list[Bools]:
        return [self._outer, self.head.triangles_in(np.isin(self.head.parts, FOLLOWERS))]

    def _ragged(self, shot: Shot, layer: Bools) -> Check:
        """How far the fall of the lid, or of its lashes, is from a parabola along the eye: RMS, over the eye's size."""
        head, key = self.head, shot.key or ""
        lid = shot.of(layer)
        shown = lid.depth < shot.of(np.logical_or(*self._lid_layers)).depth + _FELT * self.width
        points, falls = lid.points(shown), np.zeros(shown.shape)
        falls[shown] = -dot(points.weights, head.motion(key, points.corners)[..., 2])
        profile, furthest = falls.max(0), (self.edges - head.edges(self.opening, key))[0, :, 2].max()
        columns = np.flatnonzero(profile > _LID * max(furthest, _FELT * self.width))
        if len(columns) < _PIXELS_ACROSS / 4:
            return LID_RAGGED
        off = profile[columns] - np.polyval(np.polyfit(columns, profile[columns], 2), columns)
        size = np.sqrt(self.width * head.face.height(self.opening))
        return LID_RAGGED.at(100 * off.std() / size, key, head.head_rows(lid.hit[falls > _LID * furthest]))

    @cached_property
    def _iris(self) -> Ints:
        """The triangle at each pixel of the dark of the eye or, if it is all one colour, of what lies in it."""
        head, camera = self.head, self.cameras[0]
        low, high = head.piece_boxes
        is_eye = head.parts == EYEBALLS[self.opening]
        films = ((high - low)[head.pieces, 0] > _FILM_WIDTH * self.width) & ~is_eye & (head.parts != Part.SKIN)
        # Hair and lashes may hang before the eye, but no part of an eye is far from the middle of its opening.
        off_centre = np.abs((low + high) / 2 - self.edges.mean((0, 1)))[:, 2] > head.face.height(self.opening) / 3
        films |= off_centre[head.pieces] & ~is_eye & (head.parts != Part.SKIN)
        shot = camera.neutral.of(~head.triangles_in(films))
        middle = self._middle & (shot.hit >= 0)
        if not middle.any():
            return shot.hit[middle]
        brightness = head.paint.at(shot.hit[middle], shot.points(middle).weights)[:, :3].mean(1)
        shown = shot.hit[middle]
        is_loose = head.triangles_in(head.parts != Part.SKIN)[shown]
        if not is_loose.any() and not is_eye.any():
            return shown[:0]  # that there is no eyeball is told with the keys that it limits
        if np.ptp(brightness) > _CONTRAST:
            return shown[brightness < (brightness.min() + brightness.max()) / 2]
        return shown[is_loose] if is_loose.any() else shown

    def _still(self, key: str) -> Check:
        head, part, corners = self.head, EYEBALLS[self.opening], self.head.mesh.triangles[self._iris]
        still = np.abs(head.motion(key, corners)[..., 0]).mean(1) < _LEAST_LOOK * self.width
        mistaken = corners[still & ~np.isin(head.parts[corners[:, 0]], (Part.SKIN, part)), 0]
        if len(mistaken):
            return IRIS_STILL.at(100 * still.mean(), key, head.whole_pieces(mistaken), part)
        return IRIS_STILL.at(100 * still.mean(), key, head.head_rows(self._iris[still]))
