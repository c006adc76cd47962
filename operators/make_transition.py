"""Make Transition, and the base pose that it starts from."""

from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ..bridge.armature.armatures import active_armature, controlled_bones, meshes_of, ordered_bones
from ..formats.name_lists import split_names
from ..settings.bone_options import TransitionOptions
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready
from .posing_operator import listed
from .runner import FileJobOperator, JobOperator, Report


class ArmatureOperator(JobOperator):
    """Quick enough to do all its work in `write`."""

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        armature = active_armature(context)
        return None if armature and armature.pose.bones else "Select an armature, or a mesh that one moves"

    def read(self, context: Context) -> Steps[Any]:
        return ready(None)

    def armature(self, context: Context) -> Object:
        from ..bridge.animation.performances import require_animatable

        armature = active_armature(context)
        if armature is None:
            raise FacewrightError("No armature is selected")
        require_animatable(armature, armature)
        return armature


class FACEWRIGHT_OT_make_transition(TransitionOptions, ArmatureOperator):
    """Write an action that goes from the base pose to the present pose, or through named poses"""

    bl_idname = "facewright.make_transition"
    bl_label = "Make Transition"

    def write(self, context: Context, result: None) -> Report:
        import numpy as np

        from ..bridge.animation.actions import action_of
        from ..bridge.animation.layers import read_base_pose
        from ..bridge.armature.bone_channels import read_pose
        from ..bridge.armature.poses import animated_bones, marked_poses, pose_at, write_poses
        from ..solver.animation.transition import progress, transition

        armature, names = self.armature(context), split_names(self.poses)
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

        along, reached = progress(len(stops), self.frames, self.easing)
        displaced, first, label = action_of(armature), context.scene.frame_start, ", ".join(names) or "Pose"
        keyed = np.broadcast_to(moved[:, None, None], (len(bones), 3, 3))
        action = write_poses(f"To {label}", bones, transition(np.array(stops), along), keyed, {})
        _ease_correctives(meshes_of(armature), names, first + np.arange(self.frames), along)
        context.scene.frame_set(context.scene.frame_current)
        return {
            "summary": f"{self.frames} frames from the base pose to {label}, on {moved.sum()} bones",
            "action": action.name,
            "frames": (first + reached).tolist(),
            "warnings": listed("Kept the action that played before", [displaced.name] if displaced else []),
        }


class FACEWRIGHT_OT_set_base_pose(ArmatureOperator):
    """Make the present pose the one that fits, bakes and transitions start from"""

    bl_idname = "facewright.set_base_pose"
    bl_label = "Set Base Pose"

    clear: BoolProperty(name="Clear", description="Make the rest pose the base pose again", options={"SKIP_SAVE"})

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.armature.bone_channels import read_pose
        from ..bridge.armature.poses import write_base_pose
        from ..solver.skinning.channels import rest_pose

        armature = self.armature(context)
        bones = list(armature.pose.bones)
        write_base_pose(bones, rest_pose(len(bones)) if self.clear else read_pose(bones))
        return {"summary": f'The base pose of "{armature.name}" is its {"rest" if self.clear else "present"} pose'}


class FACEWRIGHT_OT_render_transition(FileJobOperator, ArmatureOperator):
    """Render the armature's action, through the scene's camera or else from in front of what moves"""

    bl_idname = "facewright.render_transition"
    bl_label = "Render Transition"

    filepath: StringProperty(
        name="Output",
        description="Write this .mp4 video, or numbered frames named after this .png",
        subtype="FILE_PATH",
    )
    filter_glob: StringProperty(default="*.mp4;*.png", options={"HIDDEN"})

    def write(self, context: Context, result: None) -> Report:
        from ..bridge.files.renders import render_action

        files = render_action(self.armature(context), self.path())
        shown = files[0].name if len(files) == 1 else f"{files[0].name} to {files[-1].name}"
        return {"summary": f"Rendered {shown}", "files": list(map(str, files))}


def _ease_correctives(meshes: list[Object], poses: list[str], frames: Any, along: Any) -> None:
    """A baked key's corrective is full at that key's pose; towards the present pose, each goes to its present value."""
    import numpy as np

    from ..bridge.keys.correctives import PREFIX, correctives_in, play_correctives

    stops = {
        name: [float(name == PREFIX + pose) for pose in poses] or [obj.data.shape_keys.key_blocks[name].value]
        for obj in meshes
        for name in correctives_in([obj])
    }
    tracks = {name: np.interp(along, range(len(own) + 1), [0, *own]) for name, own in stops.items() if any(own)}
    play_correctives(meshes, frames, tracks)


CLASSES = (FACEWRIGHT_OT_make_transition, FACEWRIGHT_OT_set_base_pose, FACEWRIGHT_OT_render_transition)
