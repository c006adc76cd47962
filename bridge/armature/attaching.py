"""Giving meshes a skeleton: in an armature of its own, or under the head bone of the one that they have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from bpy.types import Object
from scipy import sparse

from ...solver.arrays import Ints, transformed
from ...solver.errors import FacewrightError
from ...solver.skinning import reweighting
from ...solver.skinning.grafting import Attachment, Graft, Host, followers_of, graft
from ...solver.skinning.skeleton import Skeleton
from ...solver.skinning.skin import normalised
from ..mesh.meshes import require_local, unshare, world_matrix
from ..mesh.vertex_groups import read_groups
from . import new_bones, rigify
from .armatures import (
    FOLLOW,
    ROLE,
    armature_of,
    carrying_bone,
    common_armature,
    ordered_bones,
    require_bones,
    skinning_armature,
)
from .skin_weights import bind, copy_groups, read_weights

KEPT_PREFIX = "before:"
_WARNING_THRESHOLD = 0.05
_NO_VERTICES = np.zeros(0, int)


class Attached(NamedTuple):
    armature: Object
    names: list[str]  # of the skeleton's bones in the armature
    added: list[str]
    warnings: list[str]


def attach_skeleton(
    objects: Sequence[Object],
    skeleton: Skeleton,
    how: Attachment,
    face: Ints = _NO_VERTICES,
    key_bones: Mapping[str, int] = {},
) -> Attached:
    """`skeleton` is in world space, with weights over all the objects' vertices, and its first bone is the head.

    On a character, which must be at rest, the vertices `face` tell which bone is its head, and its own jaw and eye
    bones follow the skeleton's `key_bones`.
    """
    if armature := common_armature(objects):
        with rigify.metarig_of(armature) as metarig:
            return _extend(armature, metarig, objects, skeleton, how, face, key_bones)
    for obj in objects:
        require_local(obj)
    names = new_bones.unused_names(skeleton.names, _group_names(objects))
    groups = reweighting.led_by(skeleton.parents, key_bones.values())
    weights = reweighting.limited(skeleton.weights, how.influences, groups)
    armature = new_bones.add_armature(objects)
    new_bones.add_bones(armature, skeleton, names)
    warnings = [note for obj, own in _by_object(objects, weights) for note in bind(obj, armature, names, own)]
    return Attached(armature, names, names, warnings)


def _extend(
    armature: Object,
    metarig: Object | None,
    objects: Sequence[Object],
    skeleton: Skeleton,
    how: Attachment,
    face: Ints,
    key_bones: Mapping[str, int],
) -> Attached:
    old_names, host, lost = _read_host(armature, objects, skeleton, how, face)
    taken_names = {*old_names, *_group_names(objects), *(metarig.data.bones.keys() if metarig else ())} - set(lost)
    new = host.present < 0
    missing = new | np.isin(skeleton.names, lost)
    wanted = np.array(skeleton.names)[missing].tolist()
    controls = rigify.control_names(wanted, taken_names) if metarig else []
    added = [rigify.DEFORM + name for name in controls] or new_bones.unused_names(wanted, taken_names)
    fresh = iter(added)
    names = [next(fresh) if absent else old_names[row] for row, absent in zip(host.present, missing, strict=True)]
    plan = graft(skeleton, host, how, key_bones) if new.any() else None
    blocks = (
        [(obj, own) for obj, own in _by_object(objects, plan.weights) if (own[:, : len(names)] @ new).any()]
        if plan
        else []
    )
    if plan and not blocks and not lost:
        raise FacewrightError(f'"{names[0]}" holds no weight on the face to share out: name another head bone')
    matched = {} if how.take_face_weights else followers_of(skeleton, host, list(key_bones.values()))
    followers = {old_names[row]: bone for row, bone in matched.items()}
    followers = {name: bone for name, bone in followers.items() if FOLLOW not in armature.pose.bones[name].constraints}
    if not added and not followers:
        return Attached(armature, names, [], [f'"{armature.name}" has these bones already, and was left as it is'])
    for obj in (armature, *(obj for obj, _ in blocks)):
        require_local(obj)

    warnings = [f'"{armature.name}" shared its bones, and now has a copy of its own'] if unshare(armature) else []
    heads, tails = skeleton.heads.copy(), skeleton.tails.copy()
    for name, leader in followers.items():  # a follower and its leader must share a pivot
        heads[leader] = transformed(world_matrix(armature), np.array(armature.data.bones[name].head_local))
        tails[leader] += heads[leader] - skeleton.heads[leader]
    new_bones.add_bones(armature, replace(skeleton, heads=heads, tails=tails), names)
    for group in (group for obj in objects for group in obj.vertex_groups if group.name in lost):
        group.name = names[skeleton.names.index(group.name)]
    if metarig and added:
        rigify.add_controls(armature, dict(zip(added, controls, strict=True)))
        added = [*added, *controls]
        rigify.copy_to_metarig(armature, metarig, added)
        warnings.append(f'Added the bones to "{metarig.name}" too, so that Rigify generates them again')
    posed = [rigify.control_of(armature, name) for name in names]
    leaders = {name: posed[leader] for name, leader in followers.items()}
    new_bones.follow(armature, leaders)
    taken = [old_names[row] for row in plan.taken] if plan else []
    for obj, own in blocks:
        if skinning_armature(obj):
            copy_groups(obj, taken, KEPT_PREFIX)
        elif carrying_bone(obj):
            new_bones.reparent(obj, armature)
        warnings += bind(obj, armature, [*names, *taken], own)
    warnings += [f"{len(lost)} face bones were gone, and are back with the weights that they had"] if lost else []
    return Attached(armature, posed, added, warnings + _notes(plan, leaders))


def _read_host(
    armature: Object, objects: Sequence[Object], skeleton: Skeleton, how: Attachment, face: Ints
) -> tuple[list[str], Host, list[str]]:
    """The names of the host's bones, the host, and the deleted bones whose vertex groups remain.

    Objects that the armature does not move yet count as part of the head.
    """
    bones, order = ordered_bones(armature)
    names = [bone.name for bone in bones]
    require_bones(armature, [how.head_bone] if how.head_bone else [])
    weights = read_weights(objects, armature, names)
    lost, left_behind = _deleted_bones(objects, [] if how.solved else skeleton.names[1:], names, weights)
    carried = normalised(weights[face][weights[face].getnnz(1) > 0] if lost else weights[face])
    head = names.index(how.head_bone) if how.head_bone else reweighting.head_bone(np.array(order, int), carried)
    if head is None:
        raise FacewrightError(f'No one bone of "{armature.name}" carries the face: name its head bone')
    loose = np.concatenate([np.full(len(obj.data.vertices), 1.0 * (armature_of(obj) is None)) for obj in objects])
    weights = weights + reweighting.merged(sparse.csr_matrix(loose[:, None]), np.array([head]), len(bones))
    roles = {} if how.solved else {bone.bone.get(ROLE): row for row, bone in enumerate(bones)}
    roles |= {name: len(names) + row for row, name in enumerate(lost)}
    present = np.array([head, *(roles.get(name, -1) for name in skeleton.names[1:])])
    ours = np.array([bool(bone.bone.get(ROLE)) for bone in bones] + [True] * len(lost))
    weights, parents = sparse.hstack([weights, left_behind], "csr"), np.array([*order, *[head] * len(lost)], int)
    return [*names, *lost], Host(parents, weights, present, ours), lost


def _deleted_bones(
    objects: Sequence[Object], wanted: Sequence[str], bones: Sequence[str], weights: sparse.csr_matrix
) -> tuple[list[str], sparse.csr_matrix]:
    """Groups without a bone that bring the weights' sum to 1, as those of deleted face bones do."""
    boneless = _group_names(objects) - set(bones)
    names = [name for name in wanted if name in boneless]
    groups = sparse.vstack([read_groups(obj, names) for obj in objects], "csr")
    rows = np.flatnonzero(groups.getnnz(1))
    whole = np.abs(reweighting.totals(weights[rows]) + reweighting.totals(groups[rows]) - 1)
    is_lost = len(rows) and whole.mean() < 0.2 * reweighting.totals(groups[rows]).mean()
    return (names, groups) if is_lost else ([], groups[:, :0])


def _notes(plan: Graft | None, leaders: Mapping[str, str]) -> list[str]:
    if plan and len(plan.taken):
        return [f'The new bones took over from {len(plan.taken)} others, whose weights stay as "{KEPT_PREFIX}" groups']
    notes = [f"The character's own face bones keep their weights, {plan.held:.0%} of the face"] if plan else []
    notes += [f'"{follower}" follows "{leader}"' for follower, leader in leaders.items()]
    return ["; ".join(notes)] if leaders or (plan and plan.held > _WARNING_THRESHOLD) else []


def _group_names(objects: Sequence[Object]) -> set[str]:
    return {group.name for obj in objects for group in obj.vertex_groups}


def _by_object(objects: Sequence[Object], weights: sparse.csr_matrix) -> list[tuple[Object, sparse.csr_matrix]]:
    starts = np.cumsum([0, *(len(obj.data.vertices) for obj in objects)])
    return [(obj, weights[start:end]) for obj, start, end in zip(objects, starts, starts[1:], strict=False)]
