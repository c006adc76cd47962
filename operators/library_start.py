"""Fit Bones with only a target face: a new head from the library, and the base pose that makes it look alike."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from bpy.types import Context

from ..bridge.selection import selected_meshes
from ..solver.steps import Progress, Steps, within
from .head_anatomy import KnownHead, read_anatomy_job
from .pose_results import write_fits
from .reference_choice import open_library, read_choice
from .runner import Report

if TYPE_CHECKING:
    from ..formats.library_choice import Chosen
    from ..solver.skinning.fitting import Fit


class Started(NamedTuple):
    known: KnownHead
    chosen: "Chosen"
    fit: "Fit"


def read_start(operator: Any, context: Context) -> Steps[Started]:
    from ..bridge.armature.puppet import at_rest
    from ..solver.skinning.creator import fit_reference, with_shaping_bones

    choice, settings = read_choice(operator, needs_skeleton=True), operator.pose_settings(thorough=False)
    if operator.save_as:
        choice.library.require_free(operator.save_as, operator.overwrite)
    shaping = operator.shaping_bones
    with at_rest(meshes := selected_meshes(context)):
        know_head = read_anatomy_job(meshes, operator.landmarks)

    def job() -> Steps[Started]:
        known = yield from within(know_head, 0, 0.3)
        yield Progress("Choosing references", 0.3)
        chosen = choice.choose(known.anatomy.face)
        chosen = replace(chosen, reference=with_shaping_bones(chosen.reference)) if shaping else chosen
        fit = yield from within(fit_reference(known.skin_object, chosen.reference, known.anatomy, settings), 0.3, 1)
        return Started(known, chosen, fit)

    return job()


def write_start(operator: Any, context: Context, result: Started) -> Report:
    import numpy as np

    from ..bridge.armature.attaching import attach_skeleton
    from ..bridge.armature.bone_channels import read_pose
    from ..bridge.armature.poses import write_base_pose
    from ..bridge.keys.shape_keys import write_shapes
    from ..bridge.mesh.meshes import add_mesh_object, read_head
    from ..bridge.records.key_record import TRANSFER_STEP
    from ..bridge.records.rig_record import write_rig_record
    from ..solver.arrays import transformed
    from ..solver.skinning.channels import pose_matrices
    from ..solver.skinning.grafting import Attachment

    known, chosen, fit = result
    reference, to_world = chosen.reference, np.linalg.inv(known.anatomy.to_face)
    assert reference.skeleton
    skeleton = replace(reference.skeleton.transformed(to_world), base_pose=pose_matrices(fit.solved.poses[0]))
    if operator.save_as:
        saved = replace(reference, name=operator.save_as, skeleton=skeleton.transformed(known.anatomy.to_face))
        open_library(operator.library).add(saved, operator.overwrite)

    middle = to_world[:3, 3]
    head = add_mesh_object(
        operator.save_as or f"{known.skin_object} Likeness", fit.skin.vertices - middle, reference.face.triangles
    )
    head.location = middle.tolist()
    write_shapes(read_head([head]), reference.shapes.turned(to_world), TRANSFER_STEP, main=head.name)
    write_rig_record(head, reference.name, transformed(to_world, reference.face.landmarks))
    armature = attach_skeleton([head], skeleton, Attachment(len(skeleton.names))).armature
    report = write_fits(context, armature, [head], [fit], fit.names, operator.pose_settings(thorough=False))
    bones = list(armature.pose.bones)
    write_base_pose(bones, read_pose(bones))
    return report | {
        **chosen.report,
        "summary": f"{report['summary']}, starting from {chosen.label}",
        "object": head.name,
        "saved": operator.save_as or None,
        "warnings": [*known.warnings, *chosen.warnings],
    }
