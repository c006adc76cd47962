"""Carry a change of the skin through the rest of the face. Motions are float32 (vertices, keys, 3)."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.face import EYEBALLS, Face, Part
from ..arrays import TINY, Bools, Floats, Ints, dot, norm
from ..checks.contacts import FOLDS_LIMIT, eye_showing
from ..constraints.contacts import closures, is_shut
from ..constraints.features import LID_PLAY, LidTarget
from ..constraints.linings import Linings, outer_jaw_weights
from ..constraints.solve import ConstraintSolver, Targets
from ..frame import LANDMARK
from ..geometry.rigid import Rigid
from ..keys.names import corrected_keys, driving_keys
from ..keys.plan import slider_names
from ..keys.poses import Poses
from ..steps import finish
from ..transfer.rigid_parts import read_jaw
from .attribution import attributed, posed
from .recipe import Recipe

_FOLDS_MARGIN = 0.6
_LIDS_MOVE = 0.1
_CHIN_RADIUS = 18.0
_GAIN_RANGE = (0.0, 3.0)
# A part that a scan moves by less than this share of what its keys do was left behind by whoever made the scan.
_CAPTURED = 0.2
_RIGID = (Part.LEFT_EYE, Part.RIGHT_EYE, Part.UPPER_TEETH, Part.LOWER_TEETH)


def move_inner_parts(face: Face, weights: Floats, start: Floats, solved: Floats, motion: Floats, seen: Floats) -> None:
    """Give `solved` its teeth, tongue, eyeballs and linings: the scans' where they show them, else the chin's jaw.

    `motion` (scans, n, 3) and `seen` (scans, n) are the scans, and `weights` their recipe.
    """
    before = read_jaw(face, start)
    after = _jaw_under_chin(face, before, start, solved)
    change = Rigid(np.eye(3) + after.rotations - before.rotations, after.shifts - before.shifts)
    inner = face.rows(*_RIGID, Part.TONGUE)
    solved[inner] = start[inner]
    carried = face.rows(Part.LOWER_TEETH, Part.TONGUE)
    solved[carried] += change.motion(face.vertices[carried])
    for part in (*_RIGID, Part.TONGUE):
        rows = face.rows(part)
        if len(rows) and start[rows].any():
            _adopt(rows, weights, solved, motion[:, rows], seen[:, rows])
            if part in _RIGID:
                solved[rows] = Rigid.fitted(face.vertices[rows], solved[rows]).motion(face.vertices[rows])

    unseen = np.array([1 - seen[column != 0, : face.skin_count].max(0) for column in weights.T]).T
    unseen *= (face.lining & (face.parts[: face.skin_count] == Part.SKIN))[:, None]
    if unseen.any():
        linings, added = Linings(face), solved - start
        linings.fill(added, change, linings.jaw_weights(outer_jaw_weights(face, start, before)))
        skin = slice(face.skin_count)
        solved[skin] += unseen[..., None] * (start + added - solved)[skin]


def derived_keys(face: Face, names: Sequence[str], recipe: Recipe, start: Floats, solved: Floats) -> None:
    """In-betweens and correctives grow or shrink as their keys did where they act.

    Keys that a scan shows together add up to it already, so their corrective goes.
    """
    together = [{recipe.keys[k] for k in np.flatnonzero(weights)} for weights in recipe.weights]
    areas = np.r_[face.skin.areas, np.zeros(len(face.vertices) - face.skin_count)]
    for index, name in enumerate(names):
        parents = [names.index(key) for key in driving_keys(name) if key in names]
        if corrected_keys(name) and len(parents) > 1 and any(set(corrected_keys(name)) <= keys for keys in together):
            solved[:, index] = 0
        elif len(parents) == len(driving_keys(name)) > 0:
            where = areas * dot(start[:, index], start[:, index])
            old, new = (np.sqrt(where @ norm(keys[:, parents]).sum(1) ** 2) for keys in (start, solved))
            solved[:, index] = start[:, index] * np.clip((new + TINY) / (old + TINY), *_GAIN_RANGE)


def constrained(
    solver: ConstraintSolver, names: Sequence[str], start: Floats, solved: Floats, changed: Bools, free: Bools
) -> Floats:
    """`solved` with what has to hold in any rig, whatever the scans say: no folds, blinks that close, rooted lashes.

    Only the `changed` keys are mended, and the skin only where `free` (skin vertices, keys) allows.
    """
    face, poses, skin = solver.face, Poses(names, names), slice(solver.face.skin_count)
    wholes, were, is_slider = poses.to_wholes(solved), poses.to_wholes(start), np.isin(names, slider_names(names))
    lids = {}
    for opening in sorted(EYEBALLS.keys() - face.sealed):
        closure = closures(face, opening, were)
        # A slider's lids are the actor's own, unless it is a blink that leaves the eye showing.
        mended = changed & (np.abs(closure).max(0) > _LIDS_MOVE) & (~is_slider | is_shut(closure))
        for k in np.flatnonzero(mended & is_slider):
            mended[k] = eye_showing(face, opening, wholes[:, k]) > 0
        if mended.any():
            lids[opening] = LidTarget(closure, LID_PLAY, mended)
    # An actor's creases are their own too, so they are only relaxed where there are too many for a rig.
    folds = 100 * solver.creases.folded_share(wholes.compress(is_slider, axis=1)) > _FOLDS_MARGIN * FOLDS_LIMIT
    finish(solver.solve(wholes, Targets(lids=lids, crease_angle=np.pi if folds else None, free=free & changed)))
    keys = poses.to_offsets(wholes)
    keys[skin] *= (free | (face.parts[skin] != Part.SKIN)[:, None])[..., None]
    return keys * (norm(keys) > 1e-5)[..., None]


def _jaw_under_chin(face: Face, jaw: Rigid, start: Floats, solved: Floats) -> Rigid:
    """The starting jaw, opened further or less far as the chin now is, and shifted by what the chin does besides."""
    distances = np.where(face.lining, np.inf, norm(face.skin.vertices - face.landmarks[LANDMARK["chin"]]))
    chin = np.flatnonzero(distances <= max(_CHIN_RADIUS, np.partition(distances, 3)[3]))
    old, new = (np.average(keys[chin], axis=0, weights=face.skin.areas[chin] + TINY) for keys in (start, solved))
    gains = (dot(old, new) / (dot(old, old) + TINY)).clip(*_GAIN_RANGE)[:, None]
    corners = face.landmarks[[LANDMARK["mouth_corner.L"], LANDMARK["mouth_corner.R"], LANDMARK["chin"]]]
    probes = np.r_[corners, corners + np.array([0, 30, 0])]
    motion = jaw.motion(probes)
    return Rigid.fitted(probes, (gains * motion + new - gains * old) * motion.any((0, 2))[:, None])


def _adopt(rows: Ints, weights: Floats, solved: Floats, motion: Floats, seen: Floats) -> None:
    """Make a part move as the scans show it, through the keys that move it already."""
    keys = solved[rows].swapaxes(0, 1)
    expected = posed(weights, keys)
    captured = norm(motion).mean(1) >= _CAPTURED * norm(expected).mean(1)
    variances = np.repeat(dot(keys, keys).mean(1, keepdims=True), len(rows), axis=1)
    seen = seen * captured[:, None]
    solved[rows] += attributed(weights, variances, (motion - expected) * seen[..., None], seen).swapaxes(0, 1)
