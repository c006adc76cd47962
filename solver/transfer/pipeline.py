"""The transfer, stage by stage. Motions are float32 arrays (vertices, poses, 3) in the face frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import radians

import numpy as np

from ..anatomy.face import EYEBALLS, FOLLOWERS, MOUTH, Face, Part
from ..arrays import Floats, dot, norm, smoothstep, swapped
from ..constraints.contacts import closures, gap_changes
from ..constraints.features import LidTarget, LipTarget
from ..constraints.linings import Linings, outer_jaw_weights, soften_rims
from ..constraints.solve import FALLOFF_LOOPS, ConstraintSolver, Targets
from ..head import Shapes
from ..keys.poses import Mix, Poses
from ..steps import Progress, Steps, within
from ..wrap.correspondence import Correspondence
from .eye_patches import PATCH_GAZE, EyePatch
from .local_maps import LocalMaps, feature_maps, limit_round_eyes
from .rigid_parts import carried_jaw, turn_eye
from .source import PosedReference
from .tongue import tongue_motion

# Carried offsets below the first size are dropped, and those up to the second are eased in.
_NEGLIGIBLE = (0.015, 0.05)
_ROUNDING = 0.008


@dataclass(frozen=True)
class TransferSettings:
    falloff_loops: int = FALLOFF_LOOPS
    seam_angle: float = radians(20)


DEFAULTS = TransferSettings()


def transfer(
    match: Correspondence,
    shapes: Shapes,
    keys: Sequence[str],
    mixes: Sequence[Mix] = (),
    settings: TransferSettings = DEFAULTS,
) -> Steps[Shapes]:
    """The source's `keys`, then `mixes` of its sliders, over the target face's vertices."""
    yield Progress("Carrying the expressions", 0)
    poses = Poses(shapes.names, keys, mixes)
    source, face = PosedReference(match.source, shapes, poses), match.target
    maps = LocalMaps(match)
    sized = _sized_for_head(match, maps, source)
    carried = match.carry_outside(sized)
    carried *= smoothstep(*_NEGLIGIBLE, norm(carried))[..., None]
    motion = np.zeros((len(face.vertices), len(poses.names), 3), np.float32)
    motion[: face.skin_count] = source.posed(carried)
    motion[face.parts != Part.SKIN] = 0

    yield Progress("Moving the jaw and the eyes", 0.25)
    _move_jaw(match, maps, source, motion)
    soften_rims(face, motion)
    patches = [opening for opening in face.balls if EyePatch.of(face, opening)]
    for opening in face.balls.keys() - patches:
        turn_eye(face, opening, source.gaze(opening), motion)

    lips = LipTarget(source.posed(gap_changes(source.face, MOUTH, sized)), poses.seals_lips, source.in_betweens(MOUTH))
    lids = {}
    for opening in EYEBALLS:
        closure = limit_round_eyes(match, opening, motion, closures(source.face, opening, source.motion))
        lids[opening] = LidTarget(closure, in_betweens=source.in_betweens(opening))
    constraints = ConstraintSolver(face, settings.falloff_loops)
    yield from within(constraints.solve(motion, Targets(lips, lids, settings.seam_angle)), 0.45, 0.95)
    for opening in patches:
        turn_eye(face, opening, PATCH_GAZE * source.gaze(opening), motion)
    return _as_keys(face, poses, motion, keys)


def _sized_for_head(match: Correspondence, maps: LocalMaps, source: PosedReference) -> Floats:
    """The source's offsets on its own skin, turned and scaled to the head. The jaw ignores the size of the lips."""
    of_face = maps.at(source.face.skin.vertices)
    of_features = feature_maps(match, of_face)
    offsets, jawed = source.offsets[: source.face.skin_count], np.flatnonzero(source.of_the_jaw)
    sized = offsets @ of_features.swapaxes(1, 2).astype(np.float32)
    sized[:, jawed] += source.of_the_jaw[jawed, None] * (offsets[:, jawed] @ (of_face - of_features).swapaxes(1, 2))
    return sized


def _move_jaw(match: Correspondence, maps: LocalMaps, source: PosedReference, motion: Floats) -> None:
    """With its teeth, the tongue and the linings."""
    face, jaw = match.target, carried_jaw(match, maps, source.jaw)
    carried = face.rows(Part.LOWER_TEETH, Part.TONGUE)
    motion[carried] = jaw.motion(face.vertices[carried])
    tongue = tongue_motion(source.face, source.tongue(), face)
    motion[face.rows(Part.TONGUE)] += np.einsum("kij,nkj->nki", jaw.rotations, tongue)
    linings = Linings(face)
    outside = match.carry_outside(outer_jaw_weights(source.face, source.motion, source.jaw))
    linings.fill(motion, jaw, linings.jaw_weights(outside))


def _as_keys(face: Face, poses: Poses, motion: Floats, keys: Sequence[str]) -> Shapes:
    chosen = [index for index, name in enumerate(poses.names) if name in keys or index >= poses.key_count]
    rows = np.flatnonzero(motion.reshape(len(motion), -1).any(1))
    offsets = poses.to_offsets(swapped(motion[rows]).swapaxes(0, 1)).swapaxes(0, 1)
    # Fills and fades never quite end, and taking a pose's keys back out of it leaves rounding noise.
    least = np.where(np.isin(face.parts[rows], (Part.SKIN, *FOLLOWERS)), _ROUNDING, _ROUNDING / 400)
    for index in chosen:
        offsets[index] *= (dot(offsets[index], offsets[index]) > least**2)[:, None]
    return Shapes(tuple(poses.names[index] for index in chosen), rows, offsets[chosen])
