"""Fit Bones: the poses that make a skinned mesh look like other meshes."""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ..bridge.armature.armatures import armature_of
from ..bridge.mesh.mirrors import mirrored
from ..bridge.selection import selected_meshes
from ..settings.bone_options import FitOptions, StartOptions
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready, within
from .head_anatomy import read_anatomy_job, refuse_halves
from .library_start import Started, read_start, write_start
from .pose_results import write_fits
from .posing_operator import PosingOperator, left_alone, listed, require_few_enough, unchanged_armature
from .runner import Report

if TYPE_CHECKING:
    from ..solver.anatomy.analysis import Anatomy
    from ..solver.head import Head
    from ..solver.skinning.fitting import Fit, FitTarget
    from ..solver.skinning.skin import Skin


class Fitted(NamedTuple):
    armature: str
    neutral: "Head"
    targets: list[str]
    fits: list["Fit"]


class FACEWRIGHT_OT_fit_bones(FitOptions, StartOptions, PosingOperator):
    """Pose the active mesh's bones to look like each other selected mesh, as an action with a marker for each"""

    bl_idname = "facewright.fit_bones"
    bl_label = "Fit Bones"

    from_library: BoolProperty(
        name="From Library",
        description="Take all that is selected as one face, and pose a new head from the library to look like it",
        options={"SKIP_SAVE"},
    )
    landmarks: StringProperty(
        name="Landmarks",
        description="Read the target's 14 landmarks from this JSON file",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )

    def read(self, context: Context) -> Steps[Fitted | Started]:
        if self.from_library or not any(map(armature_of, selected_meshes(context))):
            return read_start(self, context)
        return self._read_targets(context)

    def _read_targets(self, context: Context) -> Steps[Fitted]:
        from ..bridge.armature.puppet import at_rest
        from ..bridge.mesh.meshes import read_head
        from ..solver.skinning.fitting import fit_stranger, fit_twins, twin_rows

        main, parts, models = _cast(context)
        armature, settings = armature_of(main), self.pose_settings(thorough=True)
        assert armature
        refuse_halves([obj.name for obj in mirrored([main, *models])])
        name, targets = armature.name, [_read_target(obj, main, self.space) for obj in models]
        with at_rest(parts):
            neutral = read_head(parts)
        skin, head = _standing(armature, parts, neutral, self.chosen_bones(armature), targets)
        groups: dict[tuple[int, int], list[FitTarget]] = {}
        strangers = []
        for obj, target in zip(models, targets, strict=True):
            if rows := twin_rows(head, target.mesh):
                groups.setdefault((rows.start, rows.stop), []).append(target)
            else:
                strangers.append((target, _face_if_any([obj], self.landmarks)))
        with at_rest(parts):
            find_face = _face_if_any(parts) if strangers else ready(None)

        def job() -> Steps[Fitted]:
            fits, done = [], 0.0
            for rows, group in groups.items():
                start, done = done, done + len(group) / len(targets)
                fits.append((yield from within(fit_twins(skin, head, slice(*rows), group, settings), start, done)))
            ours = yield from within(find_face, done, done)
            for target, find_theirs in strangers:
                start, done = done, done + 1 / len(targets)
                theirs = (yield from within(find_theirs, start, start)) if ours else None
                faces = (ours, theirs) if ours and theirs else None
                fits.append((yield from within(fit_stranger(skin, head, target, faces, settings), start, done)))
            return Fitted(name, neutral, [target.name for target in targets], fits)

        return job()

    def write(self, context: Context, result: Fitted | Started) -> Report:
        from ..bridge.armature.puppet import at_rest
        from ..bridge.mesh.meshes import objects_of

        if isinstance(result, Started):
            return write_start(self, context, result)
        armature = unchanged_armature(result.armature, result.fits[0].skin.rig.names)
        with at_rest([armature]):
            parts = objects_of(result.neutral)
        report = write_fits(context, armature, parts, result.fits, result.targets, self.pose_settings(thorough=True))
        alone = left_alone(armature, self.chosen_bones(armature))
        report["warnings"] += listed("Left alone, because constraints or drivers control them", alone)
        return report | {"left_alone": alone}


def _cast(context: Context) -> tuple[Object, list[Object], list[Object]]:
    """The skinned mesh, all selected parts of its character, and the targets. A sculpted duplicate is a target."""
    from ..bridge.mesh.meshes import mesh_of, neutral, triangles
    from ..solver.geometry.triangle_mesh import TriangleMesh
    from ..solver.skinning.fitting import shares_topology

    meshes, active = selected_meshes(context), context.active_object
    skinned = [obj for obj in meshes if armature_of(obj) and armature_of(obj) == (active and armature_of(active))]
    skinned = skinned or [obj for obj in meshes if armature_of(obj)]
    main = active if active in skinned else max(skinned, key=lambda obj: len(obj.data.vertices))
    assert main
    own = triangles(mesh_of(main)), len(main.data.vertices)

    def is_part(obj: Object) -> bool:
        copy = obj != main and shares_topology(*own, TriangleMesh(neutral(mesh_of(obj)), triangles(mesh_of(obj))))
        return armature_of(obj) == armature_of(main) and not copy

    parts = [obj for obj in meshes if is_part(obj)]
    if len(parts) == len(meshes):
        raise FacewrightError(f'There is no target: select the meshes to fit to, and then "{main.name}"')
    return main, parts, [obj for obj in meshes if obj not in parts]


def _read_target(obj: Object, main: Object, space: str) -> "FitTarget":
    """As it shows, with its keys and its own pose."""
    import numpy as np

    from ..bridge.animation.layers import layered_bones
    from ..bridge.armature.poses import has_base_pose
    from ..bridge.armature.puppet import at_rest, evaluated_vertices, show_own_vertices
    from ..bridge.mesh.meshes import mesh_of, triangles, world_matrix
    from ..solver.geometry.triangle_mesh import TriangleMesh
    from ..solver.skinning.fitting import FitTarget

    if not obj.data.vertices:
        raise FacewrightError(f'"{obj.name}": the mesh is empty')
    armature: Any = armature_of(obj)
    with ExitStack() as undo:
        # A duplicate of the skinned mesh also shows the last fit, which is no part of what was sculpted.
        if armature == armature_of(main) and layered_bones(armature) and not has_base_pose(armature):
            undo.enter_context(at_rest([obj]))
        show_own_vertices(undo, [obj])
        vertices, to_world = evaluated_vertices([obj]), world_matrix(obj)
    ways = {"WORLD": np.eye(4), "LOCAL": world_matrix(main) @ np.linalg.pinv(to_world)}
    placements = tuple(matrix for name, matrix in ways.items() if space in (name, "AUTO"))
    return FitTarget(obj.name, TriangleMesh(vertices, triangles(mesh_of(obj))), placements)


def _standing(
    armature: Object, parts: list[Object], neutral: "Head", chosen: list[str], targets: list["FitTarget"]
) -> tuple["Skin", "Head"]:
    """The fit starts from the artist's own pose if the targets look more like it, and else from the base pose."""
    import numpy as np

    from ..bridge.animation.layers import layered_bones, read_base_pose
    from ..bridge.armature.puppet import puppet
    from ..bridge.keys.correctives import correctives_in
    from ..solver.skinning.fitting import remoteness

    ours = layered_bones(armature)
    with puppet(armature, parts, correctives_in(parts)) as shown:
        free, base = shown.free(chosen), read_base_pose(shown.bones)
        solved_before = np.array([bone.name in ours for bone in shown.bones])[:, None, None]
        poses = [shown.released(base, free), shown.released(base, free & solved_before)]
        heads = [replace(neutral, vertices=shown.vertices(pose)) for pose in poses]
        best = int(
            (poses[0] != poses[1]).any() and remoteness(heads[1], targets[0]) < 0.8 * remoteness(heads[0], targets[0])
        )
        skin = shown.skin(poses[best], free)
    require_few_enough(skin)
    return skin, heads[best]


def _face_if_any(objects: list[Object], landmarks: str = "") -> Steps["Anatomy | None"]:
    """Bones can be fitted to anything; where it is a face, its landmarks help."""
    try:
        know_head = read_anatomy_job(objects, landmarks)
    except FacewrightError:
        if landmarks:
            raise
        return ready(None)

    def job() -> Steps["Anatomy | None"]:
        try:
            return (yield from know_head).anatomy
        except FacewrightError:
            return None

    return job()


CLASSES = (FACEWRIGHT_OT_fit_bones,)
