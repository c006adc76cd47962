"""Skin weights of several objects as one sparse matrix, and back."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from scipy import sparse

from ...solver.errors import FacewrightError
from ..mesh.meshes import unshare
from ..mesh.vertex_groups import read_groups, write_groups
from .armatures import carrying_bone, skinning_armature


def read_weights(objects: Sequence[Object], armature: Object, names: Sequence[str]) -> sparse.csr_matrix:
    """(vertices, names), not normalised. An object that is parented to a bone belongs wholly to it."""
    if not names:
        raise FacewrightError(f'"{armature.name}" has no bones')
    deforms = sparse.diags([float(armature.data.bones[name].use_deform) for name in names])
    blocks = []
    for obj in objects:
        bone = carrying_bone(obj)
        if skinning_armature(obj) == armature:
            blocks.append(read_groups(obj, names) @ deforms)
        else:
            row = sparse.csr_matrix([[float(bool(bone) and bone.name == name) for name in names]])
            blocks.append(row[[0] * len(obj.data.vertices)])
    weights = sparse.vstack(blocks, format="csr")
    weights.eliminate_zeros()
    return weights


def bind(obj: Object, armature: Object, names: Sequence[str], weights: sparse.csr_matrix) -> list[str]:
    """Make these groups hold `weights` (vertices, names), and the armature deform the object. Returns warnings."""
    warnings = []
    if unshare(obj):
        warnings.append(f'"{obj.name}" shared its mesh, and now has a copy with weights of its own')
    used = [column for column, count in enumerate(weights.getnnz(0)) if count or names[column] in obj.vertex_groups]
    write_groups(obj, [names[column] for column in used], weights[:, used])
    if skinning_armature(obj) != armature:
        place = max((i + 1 for i, other in enumerate(obj.modifiers) if other.type == "MIRROR"), default=0)
        obj.modifiers.new("Armature", "ARMATURE").object = armature
        obj.modifiers.move(len(obj.modifiers) - 1, place)
    return warnings


def copy_groups(obj: Object, names: Sequence[str], prefix: str) -> None:
    """Keep the groups' present weights under names that no bone has."""
    present = [name for name in names if name in obj.vertex_groups]
    weights = read_groups(obj, present)
    used = np.flatnonzero(weights.getnnz(0))
    write_groups(obj, [obj.vertex_groups.new(name=prefix + present[column]).name for column in used], weights[:, used])
