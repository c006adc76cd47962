"""Sampled animation, and the curves that a file's tree of nodes needs to play it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, norm, unit
from ..skinning.channels import LOCATION, ROTATION, SCALE, continuous_signs, pose_channels

PROPERTIES = {"translation": LOCATION, "rotation": ROTATION, "scale": SCALE}
# Changes below these are rounding: of a rotation, a scale or a length in metres, and of a key's weight.
_STILL, STILL_WEIGHT = 1e-5, 1e-4


class Joint(NamedTuple):
    """An object, or one of its bones."""

    obj: str
    bone: str = ""


@dataclass(frozen=True)
class Samples:
    """The scene as it is evaluated at some moments."""

    matrices: dict[Joint, Floats]  # (moments, 4, 4): an object's in the world, a bone's in its armature
    weights: dict[str, dict[str, Floats]]  # (moments,) by object and key
    lenses: dict[str, Floats]  # (moments,) focal lengths by camera

    def world(self, joint: Joint) -> Floats:
        own = self.matrices[joint].astype(float)
        return self.matrices[Joint(joint.obj)] @ own if joint.bone else own


@dataclass(frozen=True)
class Clip:
    name: str
    times: Floats  # (moments,) ascending seconds
    at_keyframes: Bools  # (moments,) the others lie between keyframes, in case the motion is not straight
    samples: Samples
    idle: Samples  # one moment: what holds where the clip does nothing
    keyed: frozenset[tuple[Joint, str]]  # a joint's property, or an object's key, even if it holds still

    def weights(self, obj: str) -> Iterator[tuple[str, Floats]]:
        """The keys that the clip sets."""
        for name, values in self.samples.weights.get(obj, {}).items():
            if (Joint(obj), name) in self.keyed or np.abs(values - self.idle.weights[obj][name]).max() > STILL_WEIGHT:
                yield name, values

    def thinned(self, values: Floats, tolerance: float, are_turns: bool = False) -> Bools:
        """The fewest moments that play a curve (moments, d) linearly: its ends, its keyframes, or all."""
        ends = np.isin(np.arange(len(values)), [0, len(values) - 1])
        for kept in (ends, ends | self.at_keyframes)[int(np.ptp(values, axis=0).max() > tolerance) :]:
            straight = np.array([np.interp(self.times, self.times[kept], column[kept]) for column in values.T]).T
            if np.abs((unit(straight) if are_turns else straight) - values).max() <= tolerance:
                return kept
        return np.ones(len(values), bool)


class Node(NamedTuple):
    joint: Joint
    axes: Floats  # (4, 4) from the node's own space in the file to the joint's in Blender
    parent: "Node | None"
    outer: Floats  # (4, 4) from Blender's world to the space of a node without a parent
    fixed: Floats | None = None  # the world matrix of a node that the file does not let move

    def world(self, samples: Samples) -> Floats:
        return (samples.world(self.joint) if self.fixed is None else self.fixed) @ self.axes

    def poses(self, samples: Samples) -> Floats:
        """(moments, 10) relative to its parent."""
        own = self.world(samples)
        if self.parent is None:
            return _decomposed(self.outer @ own)
        above = self.parent.world(samples)
        hidden = np.linalg.det(above) == 0  # nothing shows under a parent that is scaled to zero
        return _decomposed(np.linalg.inv(np.where(hidden[:, None, None], np.eye(4), above)) @ own)

    def curves(self, clip: Clip) -> Iterator[tuple[str, Floats, Bools]]:
        """Each property that the clip sets: its name, its values at every moment, and the moments that it needs."""
        if self.fixed is not None:
            return
        poses, idle = self.poses(clip.samples), self.poses(clip.idle)
        poses[:, ROTATION] = continuous_signs(np.r_[idle, poses][:, ROTATION])[1:]
        above = self.parent.world(clip.idle)[0] if self.parent else np.linalg.inv(self.outer)
        for name, columns in PROPERTIES.items():
            tolerance = _STILL / max(norm(above[:3, :3].T).max(), 1e-6) if columns is LOCATION else _STILL
            values = poses[:, columns]
            if (self.joint, name) in clip.keyed or np.abs(values - idle[:, columns]).max() > tolerance:
                yield name, values, clip.thinned(values, tolerance, columns is ROTATION)


class StageObject(NamedTuple):
    """What a file's writer must know of an object."""

    kind: str  # Blender's type of object
    ancestors: frozenset[str]
    is_skinned: bool
    instance_offset: Floats  # (4, 4) of a collection's instance


@dataclass(frozen=True)
class Stage:
    """A scene at rest."""

    objects: Mapping[str, StageObject]
    rest: Samples  # one moment
    leaders: Mapping[Joint, Joint]  # the bones that follow another as if it were their parent

    def joints(self, names: Sequence[str], are_bones: Sequence[bool], parents: Sequence[int]) -> list[Joint | None]:
        """What each of a file's nodes stands for; None for those that its exporter made up."""

        def joint(node: int) -> Joint:
            above = parents[node]
            return Joint(joint(above).obj if above >= 0 else "", names[node]) if are_bones[node] else Joint(names[node])

        return [found if (found := joint(node)) in self.rest.matrices else None for node in range(len(names))]

    def new_parents(self, joints: Sequence[Joint | None]) -> dict[int, int]:
        """For each node that follows another, that one. No file has constraints, so it has to hang from it."""
        return {node: joints.index(self.leaders[own]) for node, own in enumerate(joints) if own and own in self.leaders}


def _decomposed(matrices: Floats) -> Floats:
    """Like `pose_channels`, for matrices that may be scaled to zero."""
    if len(matrices) > 1 and np.ptp(matrices, axis=0).max() < _STILL / 10:
        return np.repeat(_decomposed(matrices[:1]), len(matrices), axis=0)
    sizes = norm(matrices[:, :3, :3].swapaxes(1, 2))
    flat = np.abs(np.linalg.det(matrices)) <= 1e-6 * sizes.prod(1)
    upright = matrices.copy()
    upright[flat, :3, :3] = np.eye(3)
    poses = pose_channels(upright)
    poses[flat, SCALE] = sizes[flat]
    return poses
