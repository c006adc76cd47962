"""MakeHuman's face bones and skin weights, on any shape of the starter head."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from ...solver.arrays import Floats, Ints, dot, transformed, unit
from ...solver.geometry.rigid import best_rigid
from ...solver.skinning.armature import lineage
from ...solver.skinning.skeleton import Skeleton
from .. import makehuman
from ..starter_keys import starter_poses
from .head import StarterHead, starter_head

_ROOT = "head"
_RIGID = {"helper-l-eye": "eye.L", "helper-r-eye": "eye.R", "helper-upper-teeth": _ROOT, "helper-lower-teeth": "jaw"}


def starter_skeleton(body_vertices: Floats | None = None) -> Skeleton:
    """In the face frame, with weights over the vertices of `starter_head(body_vertices)`."""
    head, bones = starter_head(body_vertices), _face_bones()
    shaped = makehuman.average_adult() if body_vertices is None else body_vertices
    names = tuple(bones)
    heads, tails = (
        transformed(head.to_face, np.array([_joint(bone[end], shaped) for bone in bones.values()]))
        for end in ("head", "tail")
    )
    along = unit(tails - heads)
    z_axes = np.array([_z_axis(bone) for bone in bones.values()]) @ head.to_face[:3, :3].T
    parents = np.array([-1 if name == _ROOT else names.index(bones[name]["parent"]) for name in names])
    return Skeleton(
        names=names,
        parents=parents,
        heads=heads,
        tails=tails,
        z_axes=unit(z_axes - along * dot(z_axes, along)[:, None]),
        weights=_weights(head, names, parents),
    )


@cache
def _face_bones() -> dict[str, Any]:
    """The head bone and all below it, parents first."""
    rig = makehuman.read_json("mpfb2/rigs/standard/rig.default.json")
    names = [_ROOT]
    for parent in names:
        names += sorted(name for name, bone in rig.items() if bone["parent"] == parent)
    return {name: rig[name] for name in names}


def _joint(rule: dict[str, Any], vertices: Floats) -> Floats:
    if rule["strategy"] == "CUBE":
        return vertices[np.unique(makehuman.body().groups[rule["cube_name"]])].mean(0)
    return vertices[rule.get("vertex_indices") or [rule["vertex_index"]]].mean(0)


def _z_axis(bone: dict[str, Any]) -> Floats:
    """Blender's roll, read on the default body: for a bone that points forward it swings with the slightest move."""
    along = unit(np.subtract(bone["tail"]["default_position"], bone["head"]["default_position"]))
    x, y, z = along
    unrolled = np.array([-x * z / (1 + y), -z, 1 - z * z / (1 + y)]) if 1 + y > 1e-8 else np.array([0, 0, 1.0])
    return unrolled * np.cos(bone["roll"]) + np.cross(along, unrolled) * np.sin(bone["roll"])


def _weights(head: StarterHead, names: tuple[str, ...], parents: Ints) -> sparse.csr_matrix:
    """The head bone takes what the neck and shoulders had. Strays between skin, eyes, teeth and tongue are removed."""
    published = makehuman.read_json("mpfb2/rigs/standard/weights.default.json")["weights"]
    weights = np.zeros((len(makehuman.body().vertices), len(names)))
    for name, entries in published.items():
        rows, values = np.reshape(entries, (-1, 2)).T
        weights[rows.astype(int), names.index(name) if name in names else 0] += values
    weights = weights[head.body_rows]
    weights[head.groups["body"][:, None], [names.index("eye.L"), names.index("eye.R")]] = 0
    weights[head.groups["helper-tongue"]] *= [name.startswith("tongue") or name == "jaw" for name in names]
    for group, bone in _RIGID.items():
        weights[head.groups[group]] = [name == bone for name in names]
    # As published, the lower lip hangs from the skull at both ends, and an open mouth is a V.
    skin, jaw = head.groups["body"], names.index("jaw")
    on_jaw, jaw_weights = lineage(parents)[:, jaw], _jaw_weights()[skin, None]
    weights[skin[:, None], [0, jaw]] += 0.03
    for side, total in ((on_jaw, jaw_weights), (~on_jaw, 1 - jaw_weights)):
        own = weights[np.ix_(skin, side)]
        weights[np.ix_(skin, side)] = total * own / own.sum(1, keepdims=True)
    weights *= weights > 2e-3
    return sparse.csr_matrix(weights / weights.sum(1, keepdims=True))


@cache
def _jaw_weights() -> Floats:
    """How much of the lower teeth's motion each vertex takes in the starter heads' jawOpen."""
    head = starter_head()
    opened, teeth = starter_poses(head)["jawOpen"], head.groups["helper-lower-teeth"]
    rotation, shift = best_rigid(head.vertices[teeth], head.vertices[teeth] + opened[teeth])
    rigid = head.vertices @ rotation.T + shift - head.vertices
    return (dot(opened, rigid) / dot(rigid, rigid)).clip(0, 1)
