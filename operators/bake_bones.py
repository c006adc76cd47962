"""Bake to Bones: shape keys and their animation as poses and an action."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import bpy
from bpy.types import Context, Object

from ..bridge.armature.armatures import armature_of, common_armature
from ..bridge.character import character_meshes, slider_keys
from ..bridge.mesh.mirrors import mirrored
from ..bridge.selection import selected_meshes
from ..settings.bone_options import BakeOptions
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, finish, within
from .character_operator import CharacterOperator
from .head_anatomy import refuse_halves
from .pose_results import write_marked_poses
from .posing_operator import PosingOperator, left_alone, listed, require_few_enough, unchanged_armature
from .runner import Report

if TYPE_CHECKING:
    from ..bridge.animation.key_animation import Performance
    from ..solver.head import Head, Shapes
    from ..solver.skinning.baking import Baked
    from ..solver.skinning.skeleton import Skeleton

MAX_KEYS = 1000


@dataclass(frozen=True)
class BakeSource:
    head: "Head"
    shapes: "Shapes"  # in world space, at rest
    performance: "Performance | None"
    others: list[str]  # selected meshes without keys, which a new armature also carries
    warnings: list[str]


class Solution(NamedTuple):
    source: BakeSource
    armature: str
    baked: "Baked"


class NewBones(NamedTuple):
    source: BakeSource
    skeleton: "Skeleton"


class FACEWRIGHT_OT_bake_bones(BakeOptions, PosingOperator, CharacterOperator):
    """Solve a bone pose for every shape key, and turn the keys' animation into a bone action"""

    bl_idname = "facewright.bake_bones"
    bl_label = "Bake to Bones"

    def read(self, context: Context) -> Steps[Solution | NewBones]:
        from ..solver.skinning.decompose import decompose

        source, armature = self._source(context)
        if not self.bones:
            assert armature
            return self._solution(source, armature, self.chosen_bones(armature))
        # Without an armature, one of the bones has to hold the skull still.
        count = self.bones - (armature is None)
        if not 0 < count <= len(source.shapes.rows):
            raise FacewrightError(f"Ask for 2 to {len(source.shapes.rows)} bones: one holds what no key moves")
        making = decompose(
            source.head.vertices, source.head.triangles, source.shapes, count, self.influences, self.scale
        )

        def job() -> Steps[NewBones]:
            return NewBones(source, (yield from within(making, 0, 0.9)))

        return job()

    def write(self, context: Context, result: Solution | NewBones) -> Report:
        from ..bridge.armature.puppet import at_rest
        from ..bridge.mesh.meshes import objects_of

        source = result.source
        with at_rest([obj for name in source.head.objects if (obj := context.scene.objects.get(name))]):
            meshes = objects_of(source.head)
            if isinstance(result, NewBones):
                armature, chosen = self._add_bones(context, result, meshes)
        if isinstance(result, NewBones):
            result = finish(self._solution(source, armature, chosen))
        else:
            armature = unchanged_armature(result.armature, result.baked.skin.rig.names)
            chosen = self.chosen_bones(armature)
        report = self._write_bake(context, result, armature, meshes)
        alone = left_alone(armature, chosen)
        notes = listed("Left alone, because constraints or drivers control them", alone)
        return report | {"left_alone": alone, "warnings": [*source.warnings, *notes, *report["warnings"]]}

    def _source(self, context: Context) -> tuple[BakeSource, Object | None]:
        from ..bridge.animation.key_animation import (
            facial_keys,
            keys_to_bake,
            read_masked_shapes,
            read_performance,
            require_moving_together,
        )
        from ..bridge.armature.puppet import at_rest
        from ..bridge.keys.shape_keys import require_writable
        from ..bridge.mesh.meshes import read_head
        from ..solver.skinning.baking import off_the_face

        meshes = character_meshes(context)
        armature = common_armature(meshes)
        if not armature and not self.bones:
            raise FacewrightError(f'"{meshes[0].name}" has no armature: use Add Skeleton, or ask for new bones')
        loose = [] if self.bones else [obj for obj in meshes if not armature_of(obj)]
        meshes = [obj for obj in meshes if obj not in loose]
        if linked := [obj for obj in loose if slider_keys(obj) in map(slider_keys, meshes)]:
            raise FacewrightError(
                f'"{linked[0].name}" shares the sliders but is not skinned: skin it, or ask for new bones'
            )
        refuse_halves([obj.name for obj in mirrored(meshes)])
        for obj in meshes:
            require_writable(obj)
        if armature:
            require_moving_together(armature, meshes)
        names, left = keys_to_bake(meshes)
        if len(names) > MAX_KEYS:
            raise FacewrightError(f"There are {len(names):,} shape keys: bake at most {MAX_KEYS:,}")
        with at_rest(meshes):
            head = read_head(meshes)
            shapes = read_masked_shapes(head, names)
        left += off_the_face(head.vertices, shapes, facial_keys(meshes))
        shapes = shapes.only(set(names) - set(left))
        if not shapes.deltas.any():
            raise FacewrightError(f'"{meshes[0].name}" has no key to bake: they are muted, empty or shape the body')
        others = [
            obj.name
            for obj in selected_meshes(context)
            if not (armature or obj in meshes or armature_of(obj) or obj.library)
        ]
        warnings = [
            *listed("Not baked, because they are muted or belong to the body", left),
            *listed("Not baked, because no bone moves them", [obj.name for obj in loose]),
        ]
        return BakeSource(head, shapes, read_performance(meshes, shapes.names), others, warnings), armature

    def _solution(self, source: BakeSource, armature: Object, chosen: list[str]) -> Steps[Solution]:
        from ..bridge.animation.layers import read_base_pose
        from ..bridge.armature.puppet import puppet
        from ..bridge.keys.correctives import correctives_in
        from ..solver.skinning.baking import bake

        meshes = [bpy.context.scene.objects[name] for name in source.head.objects]
        with puppet(armature, meshes, {*source.shapes.names, *correctives_in(meshes)}) as shown:
            free = shown.free(chosen)
            skin = shown.skin(shown.released(read_base_pose(shown.bones), free), free)
        require_few_enough(skin)
        values = source.performance and source.performance.values
        baking = bake(skin, source.head, source.shapes, values, self.pose_settings(thorough=False), bool(chosen))
        name = armature.name

        def job() -> Steps[Solution]:
            return Solution(source, name, (yield from baking))

        return job()

    def _add_bones(self, context: Context, result: NewBones, meshes: list[Object]) -> tuple[Object, list[str]]:
        import numpy as np
        from scipy import sparse

        from ..bridge.armature.attaching import attach_skeleton
        from ..solver.skinning.grafting import Attachment

        source, skeleton = result
        others = [obj for name in source.others if (obj := context.scene.objects.get(name))]
        still = sparse.identity(len(skeleton.names), format="csr")[
            np.zeros(sum(len(o.data.vertices) for o in others), int)
        ]
        skeleton = replace(skeleton, weights=sparse.vstack([skeleton.weights, still], "csr"))
        travel = np.abs(source.shapes.deltas).max((0, 2))
        how = Attachment(self.influences, self.head_bone, take_face_weights=True, solved=True)
        attached = attach_skeleton([*meshes, *others], skeleton, how, source.shapes.rows[travel > 0.05 * travel.max()])
        source.warnings.extend(attached.warnings)
        return attached.armature, attached.names[1:]

    def _write_bake(self, context: Context, solution: Solution, armature: Object, meshes: list[Object]) -> Report:
        import numpy as np

        from ..bridge.animation import key_animation
        from ..bridge.armature.puppet import puppet
        from ..bridge.keys import correctives
        from ..bridge.keys.silencing import silence

        (source, _, baked), scene = solution, context.scene
        names, performance = source.shapes.names, source.performance
        replaced = {*names, *correctives.correctives_in(meshes)}
        with puppet(armature, meshes, replaced, baked.skin.rig.names) as shown:
            seen = baked.seen(shown.vertices, self.pose_settings(thorough=False), self.correctives)

        report = write_marked_poses(
            context,
            armature,
            baked.skin.rig,
            seen.keyed,
            seen.outcomes,
            performance and (f"{performance.name} Bones", performance.frames, seen.take),
        )
        stopped = silence(meshes, replaced, bpy.data.actions[report["take"]] if performance else None)
        for obj in meshes:
            key_animation.drop_keys(obj, [*correctives.stale_correctives(obj), *names * self.drop_keys])
        # Correctives play in step with the action that is left playing.
        _, moments, values = performance or ("", scene.frame_start + np.arange(len(names)), np.eye(len(names)))
        tracks = dict(zip(names, values.T, strict=True))
        fixes = correctives.write_correctives(meshes, seen.correctives, moments, tracks)
        scene.frame_set(scene.frame_current)
        frames = f" and {len(values):,} frames" if performance else ""
        return report | {
            "summary": f"Baked {len(names)} keys{frames} to {len(report['bones'])} bones: {report['summary']}",
            "correctives": fixes,
            "warnings": listed("Switched off and kept, so that the face is not deformed twice", stopped)
            + report["warnings"],
        }


CLASSES = (FACEWRIGHT_OT_bake_bones,)
