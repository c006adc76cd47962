"""Bake to Bones: shape keys and their animation as poses and an action."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from scipy import sparse

from ...bridge.animation.key_animation import (
    drop_keys,
    facial_keys,
    keys_to_bake,
    read_masked_shapes,
    read_performance,
    require_moving_together,
)
from ...bridge.animation.layers import read_base_pose
from ...bridge.armature.armatures import armature_of, common_armature
from ...bridge.armature.attaching import attach_skeleton
from ...bridge.armature.puppet import Puppet, at_rest, puppet
from ...bridge.character import character_meshes, slider_keys
from ...bridge.keys.correctives import correctives_in, stale_correctives, write_correctives
from ...bridge.keys.shape_keys import require_writable
from ...bridge.keys.silencing import silence
from ...bridge.mesh.meshes import mesh_of, read_head, require_local
from ...bridge.mesh.mirrors import mirrored
from ...bridge.modes import object_mode
from ...bridge.selection import selected_meshes
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.skinning.baking import bake, off_the_face
from ...solver.skinning.decompose import decompose
from ...solver.skinning.grafting import Attachment
from ...solver.skinning.skeleton import Skeleton
from ...solver.steps import Steps, within
from ..heads import refuse_halves, resting_objects
from ..reports import listed
from ..workflow import Workflow
from .evaluation import Evaluator, trial_copies
from .posing import (
    chosen_bones,
    pose_settings,
    require_few_enough,
    unchanged_armature,
    with_left_alone,
    write_marked_poses,
)

MAX_KEYS = 1000


class BakeBones(Workflow):
    skeleton: Skeleton | None = None  # the new bones, if any are asked for

    def read(self, context: Context) -> None:
        meshes, self.posing = character_meshes(context), pose_settings(self.options, thorough=False)
        armature = common_armature(meshes)
        self._read_keys(meshes, armature)
        self.armature = (armature.name, armature.pose.bones.keys()) if armature else None
        self.chosen = chosen_bones(self.options, armature) if armature and not self.options.bones else []
        # A new armature also carries the selected meshes that have no keys.
        others = [] if armature else [obj for obj in selected_meshes(context) if obj not in meshes]
        self.others = [obj.name for obj in others if not (armature_of(obj) or obj.library)]
        # Without an armature, one of the bones has to hold the skull still.
        self.count = self.options.bones - (armature is None)
        if self.options.bones and not 0 < self.count <= len(self.shapes.rows):
            raise FacewrightError(f"Ask for 2 to {len(self.shapes.rows)} bones: one holds what no key moves")
        if self.options.bones and armature:
            require_local(armature)

    def solve(self) -> Steps[None]:
        head, options, begun = self.head, self.options, 0.7 * bool(self.options.bones)
        if options.bones:
            making = decompose(
                head.vertices, head.triangles, self.shapes, self.count, options.influences, options.scale
            )
            self.skeleton = yield from within(making, 0, begun)
        with object_mode(bpy.context), self._puppet() as shown:
            free = shown.free(self.chosen)
            skin = shown.skin(shown.released(read_base_pose(shown.bones), free), free)
        require_few_enough(skin)
        values = self.performance.values if self.performance else None
        baked = yield from within(bake(skin, head, self.shapes, values, self.posing, bool(self.chosen)), begun, 0.9)
        self.rig, blender = baked.skin.rig, Evaluator(partial(self._puppet, skin.rig.names))
        self.seen = yield from within(
            blender.run(baked.seen(blender.vertices, self.posing, options.correctives)), 0.9, 1
        )

    def write(self, context: Context) -> Report:
        armature, meshes, others = self._objects()
        if self.skeleton:
            armature, warnings = self._add_bones(self.skeleton, meshes, others)
            self.warnings += warnings
        report, notes = with_left_alone(self._write_bake(context, armature, meshes), armature, self.chosen)
        return report | {"warnings": [*self.warnings, *notes, *report["warnings"]]}

    def _read_keys(self, meshes: list[Object], armature: Object | None) -> None:
        if not armature and not self.options.bones:
            raise FacewrightError(f'"{meshes[0].name}" has no armature: use Add Skeleton, or ask for new bones')
        loose = [] if self.options.bones else [obj for obj in meshes if not armature_of(obj)]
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
        self.head, self.shapes, self.performance = head, shapes, read_performance(meshes, shapes.names)
        self.replaced = {*shapes.names, *correctives_in(meshes)}
        self.warnings = [
            *listed("Not baked, because they are muted or belong to the body", left),
            *listed("Not baked, because no bone moves them", [obj.name for obj in loose]),
        ]

    def _objects(self) -> tuple[Any, list[Object], list[Object]]:
        """The armature, if there is one, the meshes with keys, and the others."""
        meshes, others = resting_objects(self.head), map(bpy.context.scene.objects.get, self.others)
        return self.armature and unchanged_armature(*self.armature), meshes, list(filter(None, others))

    @contextmanager
    def _puppet(self, order: Sequence[str] = ()) -> Iterator[Puppet]:
        """New bones are tried out on copies, so that the character is not changed before `write`."""
        armature, meshes, others = self._objects()
        with ExitStack() as undo:
            if self.skeleton:
                copies = undo.enter_context(trial_copies([*meshes, *others]))
                meshes, others = copies[: len(meshes)], copies[len(meshes) :]
                armature, _ = self._add_bones(self.skeleton, meshes, others)
            yield undo.enter_context(puppet(armature, meshes, self.replaced, order))

    def _add_bones(self, skeleton: Skeleton, meshes: list[Object], others: list[Object]) -> tuple[Object, list[str]]:
        """Makes them the chosen bones, and returns their armature and warnings."""
        count = sum(len(mesh_of(obj).vertices) for obj in others)
        still = sparse.identity(len(skeleton.names), format="csr")[np.zeros(count, int)]
        skeleton = replace(skeleton, weights=sparse.vstack([skeleton.weights, still], "csr"))
        travel = np.abs(self.shapes.deltas).max((0, 2))
        how = Attachment(self.options.influences, self.options.head_bone, take_face_weights=True, solved=True)
        with at_rest(meshes):
            attached = attach_skeleton(
                [*meshes, *others], skeleton, how, self.shapes.rows[travel > 0.05 * travel.max()]
            )
        self.chosen = attached.names[1:]
        return attached.armature, attached.warnings

    def _write_bake(self, context: Context, armature: Object, meshes: list[Object]) -> Report:
        scene, seen, names, performance = context.scene, self.seen, self.shapes.names, self.performance
        take = None
        if performance and seen.take is not None:
            take = f"{performance.name} Bones", performance.frames, seen.take
        report = write_marked_poses(context, armature, self.rig, seen.keyed, seen.outcomes, take)
        stopped = silence(meshes, self.replaced, bpy.data.actions[report["take"]] if performance else None)
        for obj in meshes:
            drop_keys(obj, [*stale_correctives(obj), *names * self.options.drop_keys])
        # Correctives play in step with the action that is left playing.
        _, moments, values = performance or ("", scene.frame_start + np.arange(len(names)), np.eye(len(names)))
        tracks = dict(zip(names, values.T, strict=True))
        fixes = write_correctives(meshes, seen.correctives, moments, tracks)
        scene.frame_set(scene.frame_current)
        frames = f" and {len(values):,} frames" if performance else ""
        return report | {
            "summary": f"Baked {len(names)} keys{frames} to {len(report['bones'])} bones: {report['summary']}",
            "correctives": fixes,
            "warnings": listed("Switched off and kept, so that the face is not deformed twice", stopped)
            + report["warnings"],
        }
