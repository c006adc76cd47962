"""Add Skeleton: a reference's face bones and weights on the selected head."""

import sys
from typing import TYPE_CHECKING, NamedTuple

from bpy.types import Context

from ..bridge.selection import selected_meshes
from ..settings.bone_options import SkeletonOptions
from ..settings.reference_options import ReferenceOptions
from ..solver.steps import Progress, Steps, within
from .head_anatomy import KnownHead, LandmarksOption, read_anatomy_job
from .reference_choice import read_choice
from .runner import JobOperator, Report

if TYPE_CHECKING:
    from ..formats.library_choice import Chosen
    from ..solver.skinning.skeleton import Skeleton


class PlacedSkeleton(NamedTuple):
    known: KnownHead
    chosen: "Chosen"
    skeleton: "Skeleton"  # in world space, over the head's vertices
    key_bones: dict[str, str]


class FACEWRIGHT_OT_add_skeleton(LandmarksOption, SkeletonOptions, ReferenceOptions, JobOperator):
    """Give the selected head face bones and skin weights, under its own head bone if it has an armature"""

    bl_idname = "facewright.add_skeleton"
    bl_label = "Add Skeleton"
    needs_rest_pose = True

    def read(self, context: Context) -> Steps[PlacedSkeleton]:
        from ..bridge.records.rig_record import read_rig_record
        from ..solver.skinning import placing
        from ..solver.wrap.correspondence import correspond

        meshes, which = selected_meshes(context), self.face_bones
        # With few bones, the weights of the others merge, and little is left to cut.
        influences = self.influences if which == "ALL" else sys.maxsize
        record = read_rig_record(meshes)
        choice = read_choice(self, needs_skeleton=True, preferred=record.reference if record else "")
        know_head = read_anatomy_job(meshes, self.landmarks)

        def job() -> Steps[PlacedSkeleton]:
            known = yield from within(know_head, 0, 0.4)
            chosen = choice.choose(known.anatomy.face)
            reference = chosen.reference
            assert reference.skeleton
            keys = placing.key_bones(reference.face, reference.skeleton)
            kept = placing.wanted_bones(reference.skeleton, keys, which)
            match = yield from within(correspond(reference.face, known.anatomy.face), 0.4, 0.8)
            yield Progress("Carrying the weights", 0.8)
            skeleton = placing.only_bones(
                placing.placed_skeleton(match, reference.skeleton, reference.shapes, influences), kept
            )
            named = {role: reference.skeleton.names[bone] for role, bone in keys.items() if kept[bone]}
            return PlacedSkeleton(known, chosen, placing.on_head(known.anatomy, skeleton), named)

        return job()

    def write(self, context: Context, result: PlacedSkeleton) -> Report:
        from ..bridge.armature.attaching import attach_skeleton
        from ..bridge.mesh.meshes import objects_of
        from ..solver.skinning.grafting import Attachment
        from ..solver.skinning.placing import upper_face

        known, chosen, skeleton, key_bones = result
        face = known.anatomy.head_vertices()[upper_face(known.anatomy.face)]
        rows = {role: skeleton.names.index(name) for role, name in key_bones.items()}
        how = Attachment(self.influences, self.head_bone, self.take_face_weights)
        attached = attach_skeleton(objects_of(known.head), skeleton, how, face, rows)
        return {
            "summary": f"{len(attached.added)} bones on {attached.armature.name}, from {chosen.label}",
            **chosen.report,
            "armature": attached.armature.name,
            "bones": attached.added,
            "key_bones": {"head": attached.names[0], **{role: attached.names[row] for role, row in rows.items()}},
            "warnings": [*known.warnings, *chosen.warnings, *attached.warnings],
        }


CLASSES = (FACEWRIGHT_OT_add_skeleton,)
