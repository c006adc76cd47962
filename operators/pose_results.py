"""Solved poses as an action and a report."""

from collections.abc import Mapping, Sequence
from math import hypot, sqrt
from typing import TYPE_CHECKING

from bpy.types import Context, Object

from .posing_operator import listed, millimetres
from .runner import Report

if TYPE_CHECKING:
    from ..solver.arrays import Bools, Floats
    from ..solver.skinning.armature import ArmatureState
    from ..solver.skinning.fitting import Fit
    from ..solver.skinning.posing import PoseSettings
    from ..solver.skinning.settling import Outcome


def write_fits(
    context: Context,
    armature: Object,
    parts: list[Object],
    fits: list["Fit"],
    order: Sequence[str],
    settings: "PoseSettings",
) -> Report:
    """Check the poses in Blender, key them, and show the first."""
    import numpy as np

    from ..bridge.armature.armatures import meshes_of
    from ..bridge.armature.puppet import puppet
    from ..bridge.keys.correctives import correctives_in, play_correctives
    from ..solver.skinning.posing import keyed_axes

    rig = fits[0].skin.rig
    with puppet(armature, parts, correctives_in(parts), rig.names) as shown:
        standing = shown.vertices(rig.pose)
        found = dict(pair for fit in fits for pair in fit.outcomes(standing, shown.vertices, settings).items())
    keyed = np.any([keyed_axes(fit.skin, settings) for fit in fits], axis=0)
    report = write_marked_poses(context, armature, rig, keyed, {name: found[name] for name in order})
    play_correctives(meshes_of(armature), [context.scene.frame_start], {})
    context.scene.frame_set(context.scene.frame_start)
    what = order[0] if len(order) == 1 else f"{len(order)} targets"
    return report | {"summary": f"Fitted {len(report['bones'])} bones to {what}: {report['summary']}"}


def write_marked_poses(
    context: Context,
    armature: Object,
    rig: "ArmatureState",
    keyed: "Bools",
    outcomes: Mapping[str, "Outcome"],
    take: tuple[str, "Floats", "Floats"] | None = None,
) -> Report:
    """One frame and marker for each outcome. A `take` (name, frames, poses) is written too, and left playing."""
    import numpy as np

    from ..bridge.animation.actions import action_of, assign_action
    from ..bridge.animation.layers import layered_bones
    from ..bridge.armature.bone_channels import set_pose
    from ..bridge.armature.poses import write_poses, write_take

    bones, first = [armature.pose.bones[name] for name in rig.names], context.scene.frame_start
    displaced, solved = action_of(armature), [name for name, axes in zip(rig.names, keyed, strict=True) if axes.any()]
    # Channels that only an earlier solve keyed would freeze wherever it left them.
    ours = np.flatnonzero(np.isin(rig.names, [*solved, *layered_bones(armature)]))
    set_pose([bones[row] for row in ours], rig.pose[ours])
    armature.data.pose_position = "POSE"
    played = take and write_take(take[0], bones, take[2], keyed, take[1])
    poses, frames = (
        np.array([outcome.pose for outcome in outcomes.values()]),
        {name: i for i, name in enumerate(outcomes)},
    )
    action = write_poses(f"{armature.name} Poses", bones, poses, keyed, frames, alone=bool(take))
    if played:
        assign_action(armature, played)

    errors = {
        when: millimetres(hypot(*(getattr(outcome, when) for outcome in outcomes.values())) / sqrt(len(outcomes)))
        for when in ("before", "after")
    }
    kept = "Kept the action that played before, and copied in what it does to other bones"
    return {
        "summary": f"from {errors['before']:.3g} to {errors['after']:.3g} mm RMS",
        "armature": armature.name,
        "action": action.name,
        "take": played and played.name,
        "bones": solved,
        "error_before": errors["before"],
        "error_after": errors["after"],
        "poses": {
            name: {
                "frame": first + frames[name],
                "error_before": millimetres(outcome.before),
                "error_after": millimetres(outcome.after),
                "worst": millimetres(outcome.worst),
                "iterations": outcome.iterations,
            }
            for name, outcome in outcomes.items()
        },
        "warnings": listed(kept, [displaced.name] if displaced else []),
    }
