"""Make a source's blinks close, its gaze keys turn the eyes and its mouthClose seal. Sound keys stay as they are."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ..anatomy.face import EDGE_POINTS, EYEBALLS, MOUTH, Face
from ..arrays import TINY, Floats, norm, smoothstep
from ..constraints.contacts import closures, gap_changes, is_shut
from ..constraints.features import LidTarget, LipTarget
from ..constraints.solve import FALLOFF_LOOPS, ConstraintSolver, Targets
from ..frame import SIDES, eye_centre
from ..keys.names import ARKIT, in_between
from ..steps import finish
from ..transfer.pipeline import transfer
from ..transfer.rigid_parts import read_gaze, turn_eye
from ..wrap.correspondence import Correspondence
from .reference import Reference

_BLINKS = {f"eyeBlink{word}": f"eye.{side}" for word, side in SIDES.items()}
_LOOKS = {f"eyeLook{way}{word}": f"eye.{side}" for word, side in SIDES.items() for way in ("Up", "Down", "In", "Out")}
# A blink that closes less than this has too little of a shape to finish, and borrows the rest.
_USABLE_CLOSURE = 0.5
_LEAST_GAZE = np.radians(8)
_STILL_SKIN, _STRAY = 0.05, 0.2
_EYE_REACH = (120.0, 95.0)
_BLINK_PERCENTS = (33, 67)
# Millimetres by which lips may miss each other, and the least and most that a mouthClose is scaled by to seal them.
_SEALED, _CLOSING_SCALES = 0.6, (0.5, 2.0)
_FORWARD = np.array([0, -1.0, 0])


def has_exchanged_sides(face: Face, keys: Mapping[str, Floats]) -> bool:
    """Whether left and right are the viewer's: each blink moves the other eye."""
    travel = [
        [norm(face.edges(eye, keys[name])).mean() for eye in sorted(EYEBALLS, key=lambda eye: eye != opening)]
        for name, opening in _BLINKS.items()
        if name in keys
    ]
    return bool(travel) and all(other > 1 + 3 * own for own, other in travel)


def closed_blinks(match: Correspondence, model: Reference, keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """The blinks that needed it, finished. `match` leads from the model to the source."""
    face, solver, closed = match.target, ConstraintSolver(match.target, FALLOFF_LOOPS), {}
    for name, opening in _BLINKS.items():
        if name not in keys or opening in face.sealed:
            continue
        motion = keys[name][:, None].astype(np.float32)
        closure = closures(face, opening, motion)
        if is_shut(closure)[0]:
            continue
        if (share := np.median(closure)) < _USABLE_CLOSURE:
            motion[:, 0] += (1 - share) * _borrowed(match, model, name)
        finish(solver.solve(motion, Targets(lids={opening: LidTarget(np.ones((EDGE_POINTS, 1)))})))
        closed[name] = motion[:, 0]
    return closed


def blink_paths(keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """In-betweens for the blinks that have none. They lie on the straight path, which cuts through the eyeball:
    the transfer lifts each onto the eyeball of the head that it rigs.
    """
    curved = {between.key for between in map(in_between, keys) if between}
    straight = [name for name in _BLINKS if name in keys and name not in curved]
    return {f"{name}~{percent}": np.zeros_like(keys[name]) for name in straight for percent in _BLINK_PERCENTS}


def without_strays(face: Face, keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """The eye keys that moved something far from their eye, such as the back of the head, without that."""
    cleaned = {}
    for word, side in SIDES.items():
        near = smoothstep(*_EYE_REACH, norm(face.vertices - eye_centre(face.landmarks, side)))[:, None]
        for name in (name for name in ARKIT if name in keys and name.startswith("eye") and name.endswith(word)):
            if norm(keys[name] * (1 - near)).max() > _STRAY:
                cleaned[name] = keys[name] * near
    return cleaned


def sealed_lips(match: Correspondence, model: Reference, keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """`mouthClose`, if it needed mending so that it brings the lips back together over `jawOpen`."""
    face = match.target
    if not {"jawOpen", "mouthClose"} <= keys.keys() or MOUTH in face.sealed:
        return {}
    jaw, own = keys["jawOpen"], keys["mouthClose"]
    opened = gap_changes(face, MOUTH, jaw)[:, 2]
    middle = slice(EDGE_POINTS // 4, -EDGE_POINTS // 4)
    if abs((opened + gap_changes(face, MOUTH, own)[:, 2])[middle].mean()) < _SEALED:
        return {}

    def candidates() -> Iterator[Floats]:
        """Some rigs store the whole pose, with the jaw open, and some only a token movement."""
        yield from (own, own - jaw) if np.vdot(own, jaw) > np.vdot(jaw, jaw) / 2 else (own,)
        yield _borrowed(match, model, "mouthClose")

    for delta in candidates():
        closing = -gap_changes(face, MOUTH, delta)[:, 2]
        scale = opened @ closing / (closing @ closing + TINY)
        if _CLOSING_SCALES[0] < scale < _CLOSING_SCALES[1]:
            motion = (jaw + scale * delta)[:, None].astype(np.float32)
            lips = LipTarget(gap_changes(face, MOUTH, motion) * [1, 1, 0])
            finish(ConstraintSolver(face, FALLOFF_LOOPS).solve(motion, Targets(lips, keeps_followers=True)))
            return {"mouthClose": motion[:, 0] - jaw}
    return {}


def with_eyeballs(match: Correspondence, keys: Mapping[str, Floats]) -> Face:
    """The source's face, with the model's eyeballs added where a gaze key has none to turn."""
    model, face = match.source, match.target
    for opening in sorted({opening for name, opening in _LOOKS.items() if name in keys} - face.balls.keys()):
        eyeball = model.mesh_of(EYEBALLS[opening])[1]
        ours, theirs = (each.edges(opening).mean((0, 1)) for each in (model, face))
        placed = theirs + (eyeball.vertices - ours) * face.width(opening) / model.width(opening)
        face = replace(
            face,
            vertices=np.r_[face.vertices, placed],
            triangles=np.r_[face.triangles, eyeball.triangles + len(face.vertices)],
            parts=np.r_[face.parts, np.full(len(placed), EYEBALLS[opening])],
        )
    return face


def turned_gaze(face: Face, match: Correspondence, model: Reference, keys: Mapping[str, Floats]) -> dict[str, Floats]:
    """The gaze keys that needed it, with the eyeball turned as far as the model's. Empty ones get its lids too."""
    turned = {}
    for name, opening in _LOOKS.items():
        if name not in keys:
            continue
        wanted = read_gaze(model.face, opening, model.shapes.dense(name, len(model.face.vertices))[:, None])
        aim, found = (
            Rotation.from_rotvec(turn[0]).apply(_FORWARD)[[0, 2]]
            for turn in (wanted, read_gaze(face, opening, keys[name][:, None]))
        )
        if found @ aim / norm(aim) < np.sin(_LEAST_GAZE):
            delta = keys[name].astype(np.float32)
            if norm(delta[: face.skin_count]).max() < _STILL_SKIN:
                delta[: len(match.target.vertices)] = _borrowed(match, model, name)
            turn_eye(face, opening, wanted, delta[:, None])
            turned[name] = delta
    return turned


def _borrowed(match: Correspondence, model: Reference, name: str) -> Floats:
    return finish(transfer(match, model.shapes, [name])).dense(name, len(match.target.vertices))
