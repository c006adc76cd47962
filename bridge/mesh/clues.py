"""What the artist's own work says about a head's pieces: colours, keys and skin weights."""

from collections.abc import Sequence

from bpy.types import Object
from scipy import sparse

from ...solver.anatomy.clues import Clues
from ...solver.geometry.paint import Paint
from ...solver.head import Head
from ..keys.identity import identity_keys
from ..keys.shape_keys import read_shapes
from ..records.key_record import read_record
from .meshes import keys_above_basis, mesh_of
from .vertex_groups import read_groups


def read_clues(head: Head, objects: Sequence[Object], paint: Paint) -> Clues:
    """Keys that Facewright wrote are left out, or a wrong reading would confirm itself."""
    keys = {key.name for obj in objects for key in keys_above_basis(obj)}
    for obj in objects:
        keys -= {*read_record(mesh_of(obj)), *(key.name for key in identity_keys(obj))}
    armatures = {armature for obj in objects if (armature := obj.find_armature())}
    bones = sorted({bone.name for armature in armatures for bone in armature.data.bones})
    weights = sparse.vstack([read_groups(obj, bones) for obj in objects], format="csr") if bones else None
    return Clues(paint, read_shapes(head, keys), weights)
