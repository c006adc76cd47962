"""A character's face skeleton as arrays, for a reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...solver.anatomy.analysis import Anatomy
from ...solver.arrays import Floats, transformed, unit
from ...solver.skinning import reweighting
from ...solver.skinning.armature import lineage
from ...solver.skinning.channels import pose_matrices
from ...solver.skinning.placing import upper_face
from ...solver.skinning.skeleton import Skeleton
from ...solver.skinning.skin import normalised
from ..animation.layers import read_base_pose
from ..mesh.meshes import world_matrix
from . import new_bones
from .armatures import common_armature, ordered_bones
from .poses import has_base_pose, marked_poses, pose_at
from .skin_weights import read_weights


def read_skeleton(objects: Sequence[Object], anatomy: Anatomy) -> Skeleton | None:
    """The head bone and those under it that move the face, in the face frame. None if no bone does."""
    armature = common_armature(objects)
    if armature is None or not armature.pose.bones:
        return None
    bones, order = ordered_bones(armature)
    parents, names = np.array(order), [bone.name for bone in bones]
    weights = normalised(read_weights(objects, armature, names))[anatomy.head_vertices()]
    head, below = reweighting.head_bone(parents, weights[upper_face(anatomy.face)]), lineage(parents)
    kept = below[weights.getnnz(0) > 0].any(0)
    if head is not None:
        kept &= below[:, head] & (np.arange(len(bones)) != head)
    if not kept.any():
        return None

    # The root stands for the head bone and the rest of the body, or for the armature itself.
    rows, places = np.flatnonzero(kept), np.r_[np.cumsum(kept) * kept, 0]
    chosen, to_face = [bones[row] for row in rows], anatomy.to_face @ world_matrix(armature)
    first = chosen[0] if head is None else bones[head]
    rest = to_face @ np.array([bone.bone.matrix_local for bone in (first, *chosen)])
    skeleton = Skeleton(
        (*new_bones.unused_names([first.name], [bone.name for bone in chosen]), *(bone.name for bone in chosen)),
        np.r_[-1, places[parents[rows]]],
        rest[:, :3, 3],
        transformed(to_face, np.array([bone.bone.tail_local for bone in (first, *chosen)])),
        unit(rest[:, :3, 2]),
        reweighting.merged(weights, places[:-1], len(rest)),
    )
    change = np.linalg.inv(skeleton.rest_matrices()) @ rest

    def converted(pose: Floats, with_root: bool) -> Floats:
        matrices = change @ pose_matrices(pose) @ np.linalg.inv(change)
        matrices[0] = matrices[0] if with_root else np.eye(4)
        return matrices

    posed = [first, *chosen]
    base = converted(read_base_pose(posed), head is not None) if has_base_pose(armature) else None
    poses = {name: converted(pose_at(posed, *mark), False) for name, mark in marked_poses(armature).items()}
    if base is not None:
        poses = {name: np.r_[pose[:1], (np.linalg.inv(base) @ pose)[1:]] for name, pose in poses.items()}
    moving = {name: pose for name, pose in poses.items() if not np.allclose(pose, np.eye(4), atol=1e-3)}
    return replace(skeleton, poses=moving, base_pose=base)
