"""Measure and set the gap between the two edges of an eye or the mouth, in every pose at once."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ..anatomy.face import EDGE_POINTS, MOUTH, OPENINGS, Face, Part
from ..anatomy.outline import TYPICAL_WIDTH
from ..arrays import Bools, Floats, norm, smoothstep
from ..geometry.proximity import SurfacePoints

_HANDLES = 9
# Shut lids overlap a little, the upper in front, so that no view finds a slit.
LID_OVERLAP, _LID_IN_FRONT = 0.25, 0.3
SHUT, _SEALING = 0.93, 1.15
_LIPS_APART = (6.0, 2.0)


class InBetweens(NamedTuple):
    edges: Floats  # (2, EDGE_POINTS, poses, 3) the motion of the reference's edges
    pairs: list[tuple[int, int]]  # the pose of each in-between, and that of its full key


class EdgeHandles:
    """Smooth handles along both edges of an opening, whose effect fades out over the surrounding edge loops."""

    def __init__(self, face: Face, opening: str, loops: int) -> None:
        self.face, self.opening = face, opening
        self.points = SurfacePoints.joined(face.curves[name] for name in OPENINGS[opening])
        upper, lower = face.edge_distances[opening]
        spacing = np.median(face.skin.graph[self.points.nearest_vertices].data)
        size = face.width(opening) / TYPICAL_WIDTH[opening] * (1.0 if opening == MOUTH else 0.75)
        reach = min(loops * np.clip(spacing, 1.5 * size, 2.5 * size), upper.max())
        distance = np.minimum(upper, lower)
        self.rows = np.flatnonzero((distance < reach) & (face.parts[: face.skin_count] == Part.SKIN))

        chart = face.chart(opening)
        start, end = chart(face.edges(opening))[0, [0, -1], 0]
        along = ((chart(face.vertices[self.rows])[:, 0] - start) / (end - start)).clip(-0.1, 1.1)
        bumps = np.exp(-(((along[:, None] * (_HANDLES - 1) - np.arange(_HANDLES)) / 0.9) ** 2))
        bumps *= (smoothstep(reach, 0, distance[self.rows]) / bumps.sum(1))[:, None]
        on_upper = smoothstep(0.3, 0.7, (lower / (upper + lower + 1e-9))[self.rows])[:, None]
        self._basis = np.c_[bumps * on_upper, bumps * (1 - on_upper)].astype(np.float32)
        effect = self.points.matrix(face.skin_count)[:, self.rows] @ self._basis
        self._fit = np.linalg.solve(effect.T @ effect + 0.03 * np.eye(2 * _HANDLES), effect.T).astype(np.float32)

    def edges(self, motion: Floats) -> Floats:
        """(2, EDGE_POINTS, poses, 3)"""
        return self.points.of(motion).reshape(2, EDGE_POINTS, -1, 3)

    def move(self, motion: Floats, by: Floats) -> None:
        """Add to `motion` what moves the edges by (2, EDGE_POINTS, poses, 3)."""
        poses = np.flatnonzero(np.abs(by).max((0, 1, 3)) > 0.01)
        handles = self._fit @ by[:, :, poses].reshape(2 * EDGE_POINTS, -1).astype(np.float32)
        motion[np.ix_(self.rows, poses)] += (self._basis @ handles).reshape(len(self.rows), len(poses), 3)

    def change_gap(self, motion: Floats, by: Floats) -> None:
        """Part the edges by (EDGE_POINTS, poses, 3). The edge that moves more in a pose gives more."""
        travel = norm(self.edges(motion)).mean(1) + 1e-3
        upper = (travel[0] / travel.sum(0))[:, None]
        self.move(motion, np.array([upper * by, (upper - 1) * by]))


def gap_changes(face: Face, opening: str, motion: Floats) -> Floats:
    """The upper edge's motion less the lower edge's, (EDGE_POINTS, poses, 3)."""
    return np.subtract(*face.edges(opening, motion))


def closures(face: Face, opening: str, motion: Floats) -> Floats:
    """(EDGE_POINTS, poses): 0 as open as at rest, 1 shut, negative wider."""
    heights = np.subtract(*face.edges(opening))[:, 2:].clip(0.1)
    change = gap_changes(face, opening, motion)[..., 2]
    return gaussian_filter1d(-change * heights, 1.5, axis=0) / gaussian_filter1d(heights**2, 1.5, axis=0)


def is_shut(closure: Floats) -> Bools:
    return np.median(closure[EDGE_POINTS // 4 : -EDGE_POINTS // 4], axis=0) > SHUT


def match_lids(handles: EdgeHandles, motion: Floats, closure: Floats, poses: Bools) -> None:
    """Close the lids by the share `closure` of their opening, in these poses."""
    rest = np.subtract(*handles.face.edges(handles.opening))[:, None]
    # A slight overlap is only a seal, which `shut_lids` makes in millimetres: as a share it would grow with the eye.
    only_seals = np.median(closure, axis=0) < _SEALING
    closure = np.where(is_shut(closure), np.where(only_seals, 1, np.maximum(closure, 1)), closure)
    change = np.subtract(*handles.edges(motion))
    meeting = smoothstep(0.3, 1, closure)[..., None]
    error = meeting * ([0, -_LID_IN_FRONT, 0] - rest - change)
    error[..., 2] = -closure * rest[..., 2] - change[..., 2]
    handles.change_gap(motion, error * poses[:, None])


def shut_lids(handles: EdgeHandles, motion: Floats, shut: Bools) -> None:
    """Leave no slit in the poses that are `shut`, however unlike the two lids' vertices are spaced."""
    rest = handles.face.edges(handles.opening)
    # At a corner both edges are one piece of skin, which cannot overlap itself.
    apart = smoothstep(
        1.5, 6, handles.face.curves[OPENINGS[handles.opening][1]].of(handles.face.edge_distances[handles.opening][0])
    )
    for _ in range(3):
        error = np.zeros((EDGE_POINTS, motion.shape[1], 3))
        posed = rest[:, :, None] + handles.edges(motion)
        for pose in np.flatnonzero(shut):
            upper, lower = posed[:, :, pose]
            slit = upper[:, 2] - np.interp(upper[:, 0], np.sort(lower[:, 0]), lower[:, 2]) + LID_OVERLAP
            error[:, pose, 2] = -gaussian_filter1d(maximum_filter1d(apart * slit.clip(0), 3), 1)
        if error.min() > -0.1:
            return
        handles.change_gap(motion, error)


def match_lips(handles: EdgeHandles, motion: Floats, wanted: Floats, sealing: Bools | bool) -> None:
    """Change the gap between the lips by `wanted` (EDGE_POINTS, poses, 3), and close it in the `sealing` poses."""
    resting = np.subtract(*handles.face.edges(MOUTH))[:, 2:].clip(0)
    wanted = wanted.copy()
    wanted[..., 2] = np.where(sealing, -resting, wanted[..., 2])
    # Lips that are well apart have no relation to keep, and forcing one would only ripple them.
    touching = smoothstep(*_LIPS_APART, gaussian_filter1d(wanted[..., 2], EDGE_POINTS / 8, axis=0))
    handles.change_gap(motion, touching[..., None] * (wanted - np.subtract(*handles.edges(motion))))


def place_in_betweens(handles: EdgeHandles, motion: Floats, reference: InBetweens) -> None:
    """Put each in-between's edges at the fraction of the head's full pose that the reference's are at.

    On an axis where the reference's full pose barely moves, the carried offset stays.
    """
    ours, theirs = reference.edges, handles.edges(motion)
    error = np.zeros_like(theirs)
    for between, full in reference.pairs:
        moves = smoothstep(0.5, 1.5, np.abs(ours[:, :, full]))
        fraction = ours[:, :, between] / np.where(moves > 0, ours[:, :, full], 1)
        error[:, :, between] = moves * (fraction * theirs[:, :, full] - theirs[:, :, between])
    handles.move(motion, error)
