"""What the workflows that solve poses share: their settings, and solved poses as an action and a report."""

from collections.abc import Mapping, Sequence
from math import hypot, sqrt
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...bridge.animation.actions import action_of, assign_action
from ...bridge.animation.layers import layered_bones
from ...bridge.animation.performances import require_animatable
from ...bridge.armature.armatures import controlled_bones, require_bones
from ...bridge.armature.bone_channels import set_pose
from ...bridge.armature.poses import write_poses, write_take
from ...formats.name_lists import split_names
from ...settings.root import Report
from ...solver.arrays import Bools, Floats
from ...solver.errors import FacewrightError
from ...solver.skinning.armature import ArmatureState
from ...solver.skinning.posing import PoseSettings, useful_bones
from ...solver.skinning.settling import Outcome
from ...solver.skinning.skin import Skin
from ..reports import listed

MAX_SOLVED_BONES = 512


def pose_settings(options: Any, thorough: bool) -> PoseSettings:
    """`options` has the properties of PoseOptions."""
    return PoseSettings(options.threshold / millimetres(1), options.iterations, options.scale, thorough)


def chosen_bones(options: Any, armature: Object) -> list[str]:
    require_animatable(armature, armature)
    require_bones(armature, names := split_names(options.only_bones))
    return names


def millimetres(length: float) -> float:
    """A length of the scene, as its units show it."""
    return float(f"{length * 1000 * bpy.context.scene.unit_settings.scale_length:.6g}")


def require_few_enough(skin: Skin) -> None:
    if (count := useful_bones(skin, helpers=True).sum()) > MAX_SOLVED_BONES:
        raise FacewrightError(f"{count} bones move the mesh: choose at most {MAX_SOLVED_BONES} of them to pose")


def unchanged_armature(name: str, bones: Sequence[str]) -> Object:
    armature = bpy.context.scene.objects.get(name)
    if armature is None or armature.type != "ARMATURE" or set(armature.pose.bones.keys()) != set(bones):
        raise FacewrightError(f'"{name}" was changed while Facewright worked: run it again')
    return armature


def with_left_alone(report: Report, armature: Object, chosen: Sequence[str]) -> tuple[Report, list[str]]:
    """The report with the chosen bones that could not be posed, and a warning of them."""
    alone = sorted(name for name in controlled_bones(armature) if not chosen or name in chosen)
    return report | {"left_alone": alone}, listed("Left alone, because constraints or drivers control them", alone)


def write_marked_poses(
    context: Context,
    armature: Object,
    rig: ArmatureState,
    keyed: Bools,
    outcomes: Mapping[str, Outcome],
    take: tuple[str, Floats, Floats] | None = None,
) -> Report:
    """One frame and marker for each outcome. A `take` (name, frames, poses) is written too, and left playing."""
    bones, first = [armature.pose.bones[name] for name in rig.names], context.scene.frame_start
    displaced, solved = action_of(armature), [name for name, axes in zip(rig.names, keyed, strict=True) if axes.any()]
    # Channels that only an earlier solve keyed would freeze wherever it left them.
    ours = np.flatnonzero(np.isin(rig.names, [*solved, *layered_bones(armature)]))
    set_pose([bones[row] for row in ours], rig.pose[ours])
    armature.data.pose_position = "POSE"
    played = take and write_take(take[0], bones, take[2], keyed, take[1])
    poses = np.array([outcome.pose for outcome in outcomes.values()])
    frames = {name: i for i, name in enumerate(outcomes)}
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
