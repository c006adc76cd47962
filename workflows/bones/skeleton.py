"""Add Skeleton: a reference's face bones and weights on the selected head."""

import sys

from bpy.types import Context

from ...bridge.armature.attaching import attach_skeleton
from ...bridge.mesh.meshes import objects_of
from ...bridge.records.rig_record import read_rig_record
from ...bridge.selection import selected_meshes
from ...settings.root import Report
from ...solver.skinning import placing
from ...solver.skinning.grafting import Attachment
from ...solver.steps import Progress, Steps, within
from ...solver.wrap.correspondence import correspond
from ..heads import read_anatomy_job
from ..library.choice import choice_report, read_choice
from ..workflow import Workflow


class AddSkeleton(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        record = read_rig_record(meshes := selected_meshes(context))
        self.choice = read_choice(self.options, needs_skeleton=True, preferred=record.reference if record else "")
        self.know_head = read_anatomy_job(meshes, self.options.landmarks)

    def solve(self) -> Steps[None]:
        self.known = yield from within(self.know_head, 0, 0.4)
        anatomy, which = self.known.anatomy, self.options.face_bones
        self.chosen = self.choice.choose(anatomy.face)
        reference = self.chosen.reference
        assert reference.skeleton
        keys = placing.key_bones(reference.face, reference.skeleton)
        kept = placing.wanted_bones(reference.skeleton, keys, which)
        match = yield from within(correspond(reference.face, anatomy.face), 0.4, 0.8)
        yield Progress("Carrying the weights", 0.8)
        # With few bones, the weights of the others merge, and little is left to cut.
        influences = self.options.influences if which == "ALL" else sys.maxsize
        placed = placing.placed_skeleton(match, reference.skeleton, reference.shapes, influences)
        self.skeleton = placing.on_head(anatomy, placing.only_bones(placed, kept))
        self.key_bones = {role: reference.skeleton.names[bone] for role, bone in keys.items() if kept[bone]}

    def write(self, context: Context) -> Report:
        known, chosen, skeleton, key_bones = self.known, self.chosen, self.skeleton, self.key_bones
        face = known.anatomy.head_vertices()[placing.upper_face(known.anatomy.face)]
        rows = {role: skeleton.names.index(name) for role, name in key_bones.items()}
        how = Attachment(self.options.influences, self.options.head_bone, self.options.take_face_weights)
        attached = attach_skeleton(objects_of(known.head), skeleton, how, face, rows)
        return {
            "summary": f"{len(attached.added)} bones on {attached.armature.name}, from {chosen.label}",
            **choice_report(chosen),
            "armature": attached.armature.name,
            "bones": attached.added,
            "key_bones": {"head": attached.names[0], **{role: attached.names[row] for role, row in rows.items()}},
            "warnings": [*known.warnings, *chosen.warnings, *attached.warnings],
        }
