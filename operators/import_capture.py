"""Play a Live Link Face take on the selected character."""

from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object, PoseBone

from ..bridge.character import character_meshes, distinct_keys, sliders_of
from ..solver.errors import FacewrightError
from ..solver.keys.spelling import other_side
from ..solver.steps import Steps, ready
from .character_operator import CharacterOperator
from .runner import FileJobOperator, Report

if TYPE_CHECKING:
    from ..solver.animation.capture import Take


def _armatures(context: Context) -> list[Object]:
    carriers = (obj.find_armature() or obj.parent for obj in character_meshes(context))
    return [obj for obj in (*context.selected_objects, *carriers) if obj and obj.type == "ARMATURE"]


def _bone_names(_: Any, context: Context, typed: str) -> list[str]:
    return sorted({bone.name for obj in _armatures(context) for bone in obj.pose.bones})


def _bone_property(name: str, description: str) -> Any:
    return StringProperty(name=name, description=description, search=_bone_names)


class FACEWRIGHT_OT_import_capture(FileJobOperator, CharacterOperator):
    """Play a Live Link Face CSV take on the selected character, as a new action"""

    bl_idname = "facewright.import_capture"
    bl_label = "Import Capture"

    filepath: StringProperty(name="Take", description="Read this Live Link Face CSV file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    timecode_rate: IntProperty(
        name="Timecode Rate",
        description="Read the timecodes at this many frames per second; 0 infers it from the take",
        min=0,
        max=1000,
    )
    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="Subtract the actor's resting face, as it is at this frame of the scene; -1 subtracts nothing",
        default=-1,
        min=-1,
    )
    smoothing: FloatProperty(
        name="Smoothing",
        description="Smooth everything but blinks over this many seconds; 0.03 calms jitter",
        min=0,
        max=1,
        step=1,
        precision=3,
    )
    mirror: BoolProperty(name="Mirror", description="Exchange left and right, as in a mirror")
    swap_slides: BoolProperty(
        name="Swap Slides",
        description="Play the sideways slides of mouth and jaw as they are named; the app itself names them crosswise",
    )
    head_bone: _bone_property("Head Bone", "Turn this bone of the armature with the actor's head")
    left_eye_bone: _bone_property("Left Eye Bone", "Turn this bone with the actor's left eye")
    right_eye_bone: _bone_property("Right Eye Bone", "Turn this bone with the actor's right eye")

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.animation.performances import frames_per_second
        from ..formats.takes import read_take
        from ..solver.animation.capture import CaptureSettings, adjusted

        assert context.scene
        neutral = (self.neutral_frame - context.scene.frame_start) / frames_per_second(context.scene)
        take = read_take(self.path(), self.timecode_rate)
        return ready(adjusted(take, self.settings(CaptureSettings), neutral if self.neutral_frame >= 0 else None))

    def write(self, context: Context, result: "Take") -> Report:
        from ..bridge.animation import performances
        from ..bridge.keys.spellings import Spellings
        from ..solver.animation.capture import ANGLES

        assert context.scene
        take, meshes = result, character_meshes(context)
        frames = context.scene.frame_start + take.times * performances.frames_per_second(context.scene)
        bones = self._bones(context, take)
        turns, doubled = _turns(bones, meshes, take) if bones else ({}, set())
        found: set[str] = set()
        played: set[str] = set()
        tracks, spellings = {}, Spellings(meshes)
        for keys, obj in distinct_keys(meshes).items():
            channels = performances.channels_of(obj, take.channels, spellings)
            found.update(channels.values())
            free = {key.name: channels[key.name] for key in sliders_of(keys) if key.name in channels}
            played.update(free.values())
            if own := {key: (frames, take.channels[name]) for key, name in free.items() if name not in doubled}:
                tracks[keys] = own
        if not tracks and not turns:
            cause = "are all set by drivers" if found else "match none of its columns"
            raise FacewrightError(f'Cannot play {self.path().name}: the keys of "{meshes[0].name}" {cause}')
        report = performances.play(context.scene, self.path().stem, meshes, tracks, frames, turns)
        unmatched = [name for name in take.channels if name not in found and not name.startswith(tuple(bones))]
        notes = {
            "No key matches the columns": [name for name in unmatched if name not in ANGLES],
            "Drivers set these keys, so the take does not": sorted(found - played),
            "Left out, because the eye bones already turn what they would turn": sorted(doubled),
        }
        warnings = [f"{note}: {', '.join(names)}" for note, names in notes.items() if names]
        return report | {
            "summary": f"{len(played - doubled)} expressions over {take.times[-1]:.1f} s, to frame {frames[-1]:.0f}",
            "warnings": [*take.warnings, *warnings, *report["warnings"]],
            "duration": float(take.times[-1]),
            "rows": len(take.times),
            "timecode_rate": take.timecode_rate,
            "unmatched": unmatched,
        }

    def _bones(self, context: Context, take: "Take") -> dict[str, PoseBone]:
        armatures = _armatures(context)
        bones: dict[str, Any] = {}
        for part, name in {
            "Head": self.head_bone,
            "LeftEye": self.left_eye_bone,
            "RightEye": self.right_eye_bone,
        }.items():
            if not name:
                continue
            bones[part] = next((obj.pose.bones[name] for obj in armatures if name in obj.pose.bones), None)
            if bones[part] is None:
                raise FacewrightError(f'The selected character has no bone "{name}"')
            if f"{part}Yaw" not in take.channels:
                raise FacewrightError(f'{self.path().name} has no column {other_side(part)}Yaw to turn "{name}" with')
        if len(set(bones.values())) < len(bones):
            raise FacewrightError("The head and each eye need a bone of their own")
        return bones


def _turns(bones: dict[str, Any], meshes: list[Object], take: "Take") -> tuple[dict[Object, Any], set[str]]:
    """Quaternions by armature and bone, and the gaze channels that would turn an eyeball a second time."""
    from ..bridge.animation.bone_turns import riders, world_to_bone
    from ..bridge.keys.shape_keys import read_shapes
    from ..bridge.mesh.meshes import read_head
    from ..solver.animation.capture_turns import bone_turns, facing
    from ..solver.keys.spelling import arkit_name

    head = read_head(meshes)
    names = [key.name for obj in meshes for key in obj.data.shape_keys.key_blocks if arkit_name(key.name)]
    shapes = read_shapes(head, names)
    face_to_world = facing(head, shapes)
    turns: dict[Object, Any] = {}
    doubled: set[str] = set()
    for part, bone in bones.items():
        turns.setdefault(bone.id_data, {})[bone.name] = bone_turns(take, part, world_to_bone(bone) @ face_to_world)
        if part != "Head":
            moving = shapes.at(riders(bone, meshes)).any(axis=(1, 2))
            keys = {arkit_name(name) or "" for name, moves in zip(shapes.names, moving, strict=True) if moves}
            doubled |= {key for key in keys if key.startswith("eyeLook") and key.endswith(part.removesuffix("Eye"))}
    return turns, doubled


CLASSES = (FACEWRIGHT_OT_import_capture,)
