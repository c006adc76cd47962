"""The end of Fit Bones: check the poses in Blender, key them, and show the first."""

from collections.abc import Mapping, Sequence

import numpy as np
from bpy.types import Context, Object

from ...bridge.armature.armatures import meshes_of
from ...bridge.keys.correctives import play_correctives
from ...settings.root import Report
from ...solver.skinning.fitting import Fit
from ...solver.skinning.posing import PoseSettings, keyed_axes
from ...solver.skinning.settling import Outcome
from ...solver.steps import Steps
from .evaluation import Evaluator
from .posing import write_marked_poses


def settled(fits: Sequence[Fit], blender: Evaluator, settings: PoseSettings) -> Steps[dict[str, Outcome]]:
    def job() -> Steps[dict[str, Outcome]]:
        standing = blender.vertices(fits[0].skin.rig.pose)
        found: dict[str, Outcome] = {}
        for fit in fits:
            found |= yield from fit.outcomes(standing, blender.vertices, settings)
        return found

    return blender.run(job())


def write_fits(
    context: Context, armature: Object, fits: Sequence[Fit], outcomes: Mapping[str, Outcome], settings: PoseSettings
) -> Report:
    keyed = np.any([keyed_axes(fit.skin, settings) for fit in fits], axis=0)
    report = write_marked_poses(context, armature, fits[0].skin.rig, keyed, outcomes)
    play_correctives(meshes_of(armature), np.array([float(context.scene.frame_start)]), {})
    context.scene.frame_set(context.scene.frame_start)
    what = next(iter(outcomes)) if len(outcomes) == 1 else f"{len(outcomes)} targets"
    return report | {"summary": f"Fitted {len(report['bones'])} bones to {what}: {report['summary']}"}
