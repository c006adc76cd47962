"""Fit Bones with only a target face: a new head from the library, and the base pose that makes it look alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from bpy.types import Context, Object

from ...bridge.armature.attaching import attach_skeleton
from ...bridge.armature.bone_channels import read_pose
from ...bridge.armature.poses import write_base_pose
from ...bridge.armature.puppet import Puppet, at_rest, puppet
from ...bridge.keys.shape_keys import write_shapes
from ...bridge.mesh.meshes import add_mesh_object, read_head
from ...bridge.records.key_record import TRANSFER_STEP
from ...bridge.records.rig_record import RigSetup, write_rig_record
from ...bridge.selection import selected_meshes
from ...bridge.visibility import update_transforms
from ...settings.root import Report
from ...solver.arrays import transformed
from ...solver.skinning.channels import pose_matrices
from ...solver.skinning.creator import fit_reference, with_shaping_bones
from ...solver.skinning.grafting import Attachment
from ...solver.steps import Progress, Steps, within
from ..heads import read_anatomy_job
from ..library.choice import choice_report, open_library, read_choice
from ..workflow import Workflow
from .evaluation import Evaluator, temporary_objects
from .fits import settled, write_fits
from .posing import pose_settings


class StartFromLibrary(Workflow):
    def read(self, context: Context) -> None:
        self.choice = read_choice(self.options, needs_skeleton=True)
        self.posing = pose_settings(self.options, thorough=False)
        if self.options.save_as:
            self.choice.library.require_free(self.options.save_as, self.options.overwrite)
        with at_rest(meshes := selected_meshes(context)):
            self.know_head = read_anatomy_job(meshes, self.options.landmarks)

    def solve(self) -> Steps[None]:
        self.known = yield from within(self.know_head, 0, 0.3)
        yield Progress("Choosing references", 0.3)
        anatomy, name = self.known.anatomy, self.known.skin_object
        self.chosen, self.to_world = self.choice.choose(anatomy.face), np.linalg.inv(anatomy.to_face)
        reference = self.chosen.reference
        self.reference = reference = with_shaping_bones(reference) if self.options.shaping_bones else reference
        self.fit = yield from within(fit_reference(name, reference, anatomy, self.posing), 0.3, 0.9)
        assert reference.skeleton
        base_pose = pose_matrices(self.fit.solved.poses[0])
        self.skeleton = replace(reference.skeleton.transformed(self.to_world), base_pose=base_pose)
        self.outcomes = yield from within(settled([self.fit], Evaluator(self._trial), self.posing), 0.9, 1)

    def write(self, context: Context) -> Report:
        reference, save_as = self.reference, self.options.save_as
        if save_as:
            saved = replace(reference, name=save_as, skeleton=self.skeleton.transformed(self.known.anatomy.to_face))
            open_library(self.options.library).add(saved, self.options.overwrite)
        head, armature = self._add_head()
        write_shapes(read_head([head]), reference.shapes.turned(self.to_world), TRANSFER_STEP, main=head.name)
        write_rig_record(head, reference.name, transformed(self.to_world, reference.face.landmarks), RigSetup())
        report = write_fits(context, armature, [self.fit], self.outcomes, self.posing)
        bones = list(armature.pose.bones)
        write_base_pose(bones, read_pose(bones))
        return report | {
            **choice_report(self.chosen),
            "summary": f"{report['summary']}, starting from {self.chosen.label}",
            "object": head.name,
            "saved": save_as or None,
            "warnings": [*self.known.warnings, *self.chosen.warnings],
        }

    def _add_head(self) -> tuple[Object, Object]:
        """The mesh and its armature."""
        name, middle = self.options.save_as or f"{self.known.skin_object} Likeness", self.to_world[:3, 3]
        head = add_mesh_object(name, self.fit.skin.vertices - middle, self.reference.face.triangles)
        head.location = middle.tolist()
        update_transforms([head])
        return head, attach_skeleton([head], self.skeleton, Attachment(len(self.skeleton.names))).armature

    @contextmanager
    def _trial(self) -> Iterator[Puppet]:
        with temporary_objects():
            head, armature = self._add_head()
            with puppet(armature, [head], order=self.fit.skin.rig.names) as shown:
                yield shown
