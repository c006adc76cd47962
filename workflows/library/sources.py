"""Read what Add Reference takes: meshes in the scene, a file, or a folder of meshes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from ...bridge.armature.armatures import common_armature
from ...bridge.armature.puppet import at_rest
from ...bridge.armature.skeletons import read_skeleton
from ...bridge.files.mesh_files import MESH_SUFFIXES, borrowed_meshes, read_mesh_file
from ...bridge.keys.source_keys import borrowed_blend, read_source_keys
from ...bridge.mesh.masks import read_masks
from ...bridge.mesh.meshes import read_head
from ...bridge.modes import object_mode
from ...formats.expression_folders import expression_files, stands_for_folder
from ...solver.anatomy.analysis import Anatomy
from ...solver.errors import FacewrightError
from ...solver.geometry.mesh import is_same_mesh
from ...solver.head import Head
from ...solver.library.intake import RiggedSource, without_placement
from ...solver.skinning.skeleton import Skeleton
from ...solver.skinning.skin import posed_shapes
from ...solver.steps import Progress, Steps, within
from ..heads import read_anatomy_job, resting_objects

Borrow = Callable[[], AbstractContextManager[list[Object]]]


def read_source_job(
    objects: Sequence[Object], landmarks: str, warnings: list[str], borrow: Borrow | None = None
) -> Steps[RiggedSource]:
    """An expression may also be a marked pose of the bones; a shape key of the same name wins.

    Which bones are the face's is known only once the head is analysed. Objects of a file are gone by then, and
    `borrow` brings them back.
    """
    with at_rest(objects):
        know_head, head = read_anatomy_job(objects, landmarks), read_head(objects)
        shapes, has_bones = read_source_keys(head), common_armature(objects) is not None
        masks = read_masks(head, shapes.names)

    def skeleton_of(anatomy: Anatomy) -> Skeleton | None:
        with (
            object_mode(bpy.context),
            borrow() if borrow else nullcontext(resting_objects(head)) as again,
            at_rest(again),
        ):
            return read_skeleton(again, anatomy)

    def job() -> Steps[RiggedSource]:
        _, anatomy, doubts, *_ = yield from know_head
        warnings.extend(doubts)
        found, skeleton = [anatomy.shapes_on_face(shapes)], skeleton_of(anatomy) if has_bones else None
        if skeleton:
            skeleton = replace(skeleton, poses={k: pose for k, pose in skeleton.poses.items() if k not in shapes.names})
            found.append(posed_shapes(skeleton, anatomy.face.vertices))
        keys = {name: own.dense(name, len(anatomy.face.vertices)) for own in found for name in own.names}
        rows = anatomy.head_vertices()
        painted = {key: np.nan_to_num(masks.values[key][rows]) for key in sorted(masks.painted)}
        return RiggedSource(head, anatomy, keys, painted, skeleton)

    return job()


def read_file_job(path: Path, landmarks: str, warnings: list[str]) -> Steps[RiggedSource]:
    """`path` may also be a folder of a neutral and its expressions."""
    files: Mapping[str, Path] = {}
    if path.is_dir() or stands_for_folder(path):
        path, files = expression_files(path if path.is_dir() else path.parent, MESH_SUFFIXES)
    borrow = partial(borrowed_blend if path.suffix.lower() == ".blend" else borrowed_meshes, path)
    with borrow() as objects:
        return _with_expressions(read_source_job(objects, landmarks, warnings, borrow), path, files)


def _with_expressions(
    know_source: Steps[RiggedSource], neutral: Path, files: Mapping[str, Path]
) -> Steps[RiggedSource]:
    source = yield from within(know_source, 0, 0.5)
    anatomy, keys = source.anatomy, dict(source.keys)
    rows = anatomy.head_vertices()
    for done, (name, path) in enumerate(files.items()):
        yield Progress("Reading the expressions", 0.5 + 0.5 * done / len(files))
        with object_mode(bpy.context):
            posed = read_mesh_file(path)
        _require_same_mesh(source.head, neutral, posed, path)
        delta = (posed.vertices - source.head.vertices)[rows] @ anatomy.to_face[:3, :3].T
        keys[name] = without_placement(delta, anatomy.face.vertices).astype("float32")
    return replace(source, keys=keys)


def _require_same_mesh(head: Head, neutral: Path, posed: Head, path: Path) -> None:
    if len(posed.vertices) != len(head.vertices):
        raise FacewrightError(
            f"{path} has {len(posed.vertices):,} vertices and {neutral.name} has {len(head.vertices):,}:"
            " every expression must be the neutral's mesh"
        )
    if not is_same_mesh(posed.triangles, head.triangles):
        raise FacewrightError(
            f"{path} has its vertices in another order than {neutral.name}: export it keeping the order"
        )
