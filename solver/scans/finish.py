"""Carry a change of the skin through the rest of the face. Motions are float32 (vertices, keys, 3)."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.face import EYEBALLS, Face, Part
from ..arrays import TINY, Bools, Floats, Ints, dot, norm
from ..constraints.checks import FOLDS_LIMIT, eye_showing
from ..constraints.contacts import closures, is_shut
from ..constraints.creases import Creases
from ..constraints.followers import Followers
from ..constraints.linings import Interior, outer_jaw_shares
from ..edit.rebuild import close_lids
from ..frame import LANDMARK
from ..keys.names import corrected_keys, driving_keys
from ..keys.plan import slider_names
from ..keys.poses import Poses
from ..transfer.rigid_parts import Rigid, read_jaw
from .recipe import Recipe
from .sharing import posed, shared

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
        interior, added = Interior(face), solved - start
        interior.fill(added, change, interior.jaw_shares(outer_jaw_shares(face, start, before)))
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


class Contacts:
    """What has to hold in any rig, whatever the scans say: no folds, blinks that close, lashes on their lids."""

    def __init__(self, face: Face) -> None:
        self._face, self._creases, self._followers = face, Creases(face), Followers(face)

    def restore(self, names: Sequence[str], start: Floats, solved: Floats, changed: Bools, free: Bools) -> Floats:
        """`solved` with its `changed` keys mended; the skin only where `free` (skin vertices, keys) allows."""
        face, poses, skin = self._face, Poses(names, names), slice(self._face.skin_count)
        wholes, were = poses.to_wholes(solved), poses.to_wholes(start)
        is_skin = face.parts[skin] == Part.SKIN
        # An actor's creases are their own, so they are only relaxed where there are too many for a rig.
        sliders = [names.index(name) for name in slider_names(names)]
        if 100 * self._creases.folded_share(wholes.take(sliders, axis=1)) > _FOLDS_MARGIN * FOLDS_LIMIT:
            self._creases.relax(wholes, np.pi, free & changed)
        for opening in sorted(EYEBALLS.keys() - face.sealed):
            closure = closures(face, opening, were)
            shut, moves = is_shut(closure), np.abs(closure).max(0) > _LIDS_MOVE
            lids = [
                k
                for k in np.flatnonzero(changed & moves)
                if k not in sliders or (shut[k] and eye_showing(face, opening, wholes[:, k]))
            ]
            if lids:
                motion = wholes.take(lids, axis=1)
                close_lids(face, opening, motion, closure[:, lids])
                wholes[skin, lids] = motion[skin]
        self._followers.move(wholes)
        mended = poses.to_offsets(wholes)
        mended[skin] = np.where((free | ~is_skin[:, None])[..., None], mended[skin], 0)
        return mended * (norm(mended) > 1e-5)[..., None]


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
    solved[rows] += shared(weights, variances, (motion - expected) * seen[..., None], seen).swapaxes(0, 1)
