"""Fit Bones: the poses that make a skinned mesh look like other meshes."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Context, Object

from ...bridge.animation.layers import layered_bones, read_base_pose
from ...bridge.armature.armatures import armature_of
from ...bridge.armature.poses import has_base_pose
from ...bridge.armature.puppet import Puppet, at_rest, evaluated_vertices, puppet, show_own_vertices
from ...bridge.keys.correctives import correctives_in
from ...bridge.mesh.meshes import mesh_of, neutral, read_head, triangles, world_matrix
from ...bridge.mesh.mirrors import mirrored
from ...bridge.selection import selected_meshes
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.geometry.triangle_mesh import TriangleMesh
from ...solver.head import Head
from ...solver.skinning.fitting import Fit, FitTarget, fit_stranger, fit_twins, remoteness, shares_topology, twin_rows
from ...solver.skinning.skin import Skin
from ...solver.steps import Steps, ready, within
from ..heads import read_optional_anatomy_job, refuse_halves, resting_objects
from ..workflow import Workflow
from .evaluation import Evaluator
from .fits import settled, write_fits
from .likeness import StartFromLibrary
from .posing import chosen_bones, pose_settings, require_few_enough, unchanged_armature, with_left_alone


def fit_bones(context: Context, options: Any) -> Workflow:
    from_library = options.from_library or not any(map(armature_of, selected_meshes(context)))
    return (StartFromLibrary if from_library else FitBones)(context, options)


class FitBones(Workflow):
    def read(self, context: Context) -> None:
        main, parts, models = _cast(context)
        armature, self.posing = armature_of(main), pose_settings(self.options, thorough=True)
        assert armature
        refuse_halves([obj.name for obj in mirrored([main, *models])])
        self.armature, self.targets = armature.name, [_read_target(obj, main, self.options.space) for obj in models]
        with at_rest(parts):
            self.neutral = read_head(parts)
        self.chosen = chosen_bones(self.options, armature)
        self.skin, self.head = _standing(armature, parts, self.neutral, self.chosen, self.targets)
        self.twins: dict[tuple[int, int], list[FitTarget]] = {}
        self.strangers = []
        for obj, target in zip(models, self.targets, strict=True):
            if rows := twin_rows(self.head, target.mesh):
                self.twins.setdefault((rows.start, rows.stop), []).append(target)
            else:
                # Bones can be fitted to anything; where it is a face, its landmarks help.
                self.strangers.append((target, read_optional_anatomy_job([obj], self.options.landmarks)))
        with at_rest(parts):
            self.find_face = read_optional_anatomy_job(parts) if self.strangers else ready(None)

    def solve(self) -> Steps[None]:
        self.fits = yield from within(self._fits(), 0, 0.9)
        found = yield from within(settled(self.fits, Evaluator(self._puppet), self.posing), 0.9, 1)
        self.outcomes = {target.name: found[target.name] for target in self.targets}

    def write(self, context: Context) -> Report:
        armature = unchanged_armature(self.armature, self.skin.rig.names)
        resting_objects(self.neutral)
        report = write_fits(context, armature, self.fits, self.outcomes, self.posing)
        report, notes = with_left_alone(report, armature, self.chosen)
        return report | {"warnings": report["warnings"] + notes}

    def _fits(self) -> Steps[list[Fit]]:
        skin, head, fits, done = self.skin, self.head, [], 0.0
        for rows, group in self.twins.items():
            start, done = done, done + len(group) / len(self.targets)
            fits.append((yield from within(fit_twins(skin, head, slice(*rows), group, self.posing), start, done)))
        ours = yield from within(self.find_face, done, done)
        for target, find_theirs in self.strangers:
            start, done = done, done + 1 / len(self.targets)
            theirs = (yield from within(find_theirs, start, start)) if ours else None
            faces = (ours, theirs) if ours and theirs else None
            fits.append((yield from within(fit_stranger(skin, head, target, faces, self.posing), start, done)))
        return fits

    def _puppet(self) -> AbstractContextManager[Puppet]:
        armature, parts = unchanged_armature(self.armature, self.skin.rig.names), resting_objects(self.neutral)
        return puppet(armature, parts, correctives_in(parts), self.skin.rig.names)


def _cast(context: Context) -> tuple[Object, list[Object], list[Object]]:
    """The skinned mesh, all selected parts of its character, and the targets. A sculpted duplicate is a target."""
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


def _read_target(obj: Object, main: Object, space: str) -> FitTarget:
    """As it shows, with its keys and its own pose."""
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
    armature: Object, parts: list[Object], neutral: Head, chosen: list[str], targets: list[FitTarget]
) -> tuple[Skin, Head]:
    """The fit starts from the artist's own pose if the targets look more like it, and else from the base pose."""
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
