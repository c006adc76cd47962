"""The base pose, transitions from it, and their rendering."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from ...bridge.animation.actions import action_of
from ...bridge.animation.layers import read_base_pose
from ...bridge.animation.performances import require_animatable
from ...bridge.armature.armatures import active_armature, controlled_bones, meshes_of, ordered_bones
from ...bridge.armature.bone_channels import read_pose
from ...bridge.armature.poses import animated_bones, marked_poses, pose_at, write_base_pose, write_poses
from ...bridge.files.renders import render_action
from ...bridge.keys.correctives import PREFIX, correctives_in, play_correctives
from ...formats.name_lists import split_names
from ...settings.root import Report
from ...solver.animation.transition import progress, transition
from ...solver.errors import FacewrightError
from ...solver.skinning.channels import rest_pose
from ...solver.steps import Progress, Steps
from ..reports import listed
from ..workflow import Workflow, saving
from .posing import unchanged_armature


class SetBasePose(Workflow):
    def write(self, context: Context) -> Report:
        armature, clear = _armature(context), self.options.clear
        bones = list(armature.pose.bones)
        write_base_pose(bones, rest_pose(len(bones)) if clear else read_pose(bones))
        return {"summary": f'The base pose of "{armature.name}" is its {"rest" if clear else "present"} pose'}


class MakeTransition(Workflow):
    def read(self, context: Context) -> None:
        armature, names = _armature(context), split_names(self.options.poses)
        bones = ordered_bones(armature)[0]
        base, known = read_base_pose(bones), marked_poses(armature)
        stops, moved = [base], np.zeros(len(bones), bool)
        for name in names:
            action = bpy.data.actions.get(name)
            mark = known.get(name) or (action and (action, action.frame_range[0]))
            if not mark or not (animated := animated_bones(bones, mark[0])).any():
                raise FacewrightError(f'"{armature.name}" has no pose marker or action "{name}"')
            stops.append(np.where(animated[:, None], pose_at(bones, *mark), base))
            moved |= animated
        if not names:
            stops.append(read_pose(bones))
            moved = ~np.isclose(stops[1], base, atol=1e-6).all(1)
        controlled = controlled_bones(armature)
        moved &= [bone.name not in controlled for bone in bones]
        if not moved.any():
            raise FacewrightError(f'"{armature.name}" is in its base pose: pose it, or name the poses to pass through')
        self.armature, self.bones = armature.name, [bone.name for bone in bones]
        self.names, self.stops, self.moved = names, np.array(stops), moved

    def solve(self) -> Steps[None]:
        yield Progress("Blending the poses", 0)
        self.along, self.reached = progress(len(self.stops), self.options.frames, self.options.easing)
        self.poses = transition(self.stops, self.along)

    def write(self, context: Context) -> Report:
        armature, frames = unchanged_armature(self.armature, self.bones), self.options.frames
        displaced, first, label = action_of(armature), context.scene.frame_start, ", ".join(self.names) or "Pose"
        keyed = np.broadcast_to(self.moved[:, None, None], (len(self.bones), 3, 3))
        action = write_poses(f"To {label}", [armature.pose.bones[name] for name in self.bones], self.poses, keyed, {})
        _ease_correctives(meshes_of(armature), self.names, first + np.arange(frames), self.along)
        context.scene.frame_set(context.scene.frame_current)
        return {
            "summary": f"{frames} frames from the base pose to {label}, on {self.moved.sum()} bones",
            "action": action.name,
            "frames": (first + self.reached).tolist(),
            "warnings": listed("Kept the action that played before", [displaced.name] if displaced else []),
        }


class RenderTransition(Workflow):
    def solve(self) -> Steps[None]:
        self.files = yield from saving("Rendering", lambda: render_action(_armature(bpy.context), self.path))

    def write(self, context: Context) -> Report:
        files = self.files
        shown = files[0].name if len(files) == 1 else f"{files[0].name} to {files[-1].name}"
        return {"summary": f"Rendered {shown}", "files": list(map(str, files))}


def _armature(context: Context) -> Object:
    armature = active_armature(context)
    if armature is None:
        raise FacewrightError("No armature is selected")
    require_animatable(armature, armature)
    return armature


def _ease_correctives(meshes: list[Object], poses: list[str], frames: Any, along: Any) -> None:
    """A baked key's corrective is full at that key's pose; towards the present pose, each goes to its present value."""
    stops = {
        name: [float(name == PREFIX + pose) for pose in poses] or [obj.data.shape_keys.key_blocks[name].value]
        for obj in meshes
        for name in correctives_in([obj])
    }
    tracks = {name: np.interp(along, range(len(own) + 1), [0, *own]) for name, own in stops.items() if any(own)}
    play_correctives(meshes, frames, tracks)
