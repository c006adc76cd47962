"""Read what Add Reference takes: meshes in the scene, a file, or a folder of meshes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bpy.types import Object

from ..solver.errors import FacewrightError
from ..solver.steps import finish
from .head_anatomy import read_anatomy_job

if TYPE_CHECKING:
    from ..solver.head import Head
    from ..solver.library.intake import RiggedSource


def scene_source(objects: Sequence[Object], landmarks: str, warnings: list[str]) -> "RiggedSource":
    """An expression may also be a marked pose of the bones; a shape key of the same name wins."""
    import numpy as np

    from ..bridge.armature.puppet import at_rest
    from ..bridge.armature.skeletons import read_skeleton
    from ..bridge.keys.source_keys import read_source_keys
    from ..bridge.mesh.masks import read_masks
    from ..solver.library.intake import RiggedSource
    from ..solver.skinning.skin import posed_shapes

    with at_rest(objects):
        head, anatomy, doubts = finish(read_anatomy_job(objects, landmarks))
        found, skeleton = [anatomy.shapes_on_face(read_source_keys(head))], read_skeleton(objects, anatomy)
        masks = read_masks(head, found[0].names)
    warnings += doubts
    if skeleton:
        skeleton = replace(skeleton, poses={k: pose for k, pose in skeleton.poses.items() if k not in found[0].names})
        found.append(posed_shapes(skeleton, anatomy.face.vertices))
    keys = {name: shapes.dense(name, len(anatomy.face.vertices)) for shapes in found for name in shapes.names}
    rows = anatomy.head_vertices()
    painted = {key: np.nan_to_num(masks.values[key][rows]) for key in sorted(masks.painted)}
    return RiggedSource(head, anatomy, keys, painted, skeleton)


def file_source(path: Path, landmarks: str, warnings: list[str]) -> "RiggedSource":
    from ..bridge.files.mesh_files import borrowed_meshes
    from ..bridge.keys.source_keys import borrowed_blend
    from ..formats.expression_folders import stands_for_folder

    if path.is_dir() or stands_for_folder(path):
        return _folder_source(path if path.is_dir() else path.parent, landmarks, warnings)
    with (borrowed_blend if path.suffix.lower() == ".blend" else borrowed_meshes)(path) as objects:
        return scene_source(objects, landmarks, warnings)


def _folder_source(folder: Path, landmarks: str, warnings: list[str]) -> "RiggedSource":
    from ..bridge.files.mesh_files import MESH_SUFFIXES, borrowed_meshes, read_mesh_file
    from ..formats.expression_folders import expression_files
    from ..solver.library.intake import without_placement

    neutral, files = expression_files(folder, MESH_SUFFIXES)
    with borrowed_meshes(neutral) as objects:
        source = scene_source(objects, landmarks, warnings)
    anatomy, keys = source.anatomy, dict(source.keys)
    rows = anatomy.head_vertices()
    for name, path in files.items():
        posed = read_mesh_file(path)
        _require_same_mesh(source.head, neutral, posed, path)
        delta = (posed.vertices - source.head.vertices)[rows] @ anatomy.to_face[:3, :3].T
        keys[name] = without_placement(delta, anatomy.face.vertices).astype("float32")
    return replace(source, keys=keys)


def _require_same_mesh(head: "Head", neutral: Path, posed: "Head", path: Path) -> None:
    from ..solver.geometry.mesh import is_same_mesh

    if len(posed.vertices) != len(head.vertices):
        raise FacewrightError(
            f"{path} has {len(posed.vertices):,} vertices and {neutral.name} has {len(head.vertices):,}:"
            " every expression must be the neutral's mesh"
        )
    if not is_same_mesh(posed.triangles, head.triangles):
        raise FacewrightError(
            f"{path} has its vertices in another order than {neutral.name}: export it keeping the order"
        )
