"""Play a Live Link Face take on the selected character."""

from typing import Any

import numpy as np
from bpy.types import Context, PoseBone

from ...bridge.animation import performances
from ...bridge.animation.bone_turns import riders, world_to_bone
from ...bridge.character import character_armatures, character_meshes, distinct_keys, sliders_of
from ...bridge.keys.shape_keys import read_shapes
from ...bridge.keys.spellings import Spellings
from ...bridge.mesh.meshes import read_head
from ...bridge.records.scan_state import key_names
from ...formats.takes import read_take
from ...settings.root import Report
from ...solver.animation.capture import ANGLES, CaptureSettings, adjusted
from ...solver.animation.capture_turns import bone_turns, facing
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.keys.spelling import arkit_name, other_side
from ...solver.steps import Progress, Steps
from ..reports import listed
from ..workflow import Workflow


class ImportCapture(Workflow):
    def read(self, context: Context) -> None:
        assert context.scene
        self.rate, self.first = performances.frames_per_second(context.scene), context.scene.frame_start
        self.take, meshes = read_take(self.path, self.options.timecode_rate), character_meshes(context)
        bones = self._bones(context)
        self.meshes = [obj.name for obj in meshes]
        self.axes = {part: world_to_bone(bone) for part, bone in bones.items()}
        self.doubled: set[str] = set()  # the gaze channels that would turn an eyeball a second time
        if bones:
            self.head = read_head(meshes)
            self.shapes = read_shapes(
                self.head, [name for obj in meshes for name in key_names(obj) if arkit_name(name)]
            )
        for part in bones.keys() - {"Head"}:
            moving = self.shapes.at(riders(bones[part], meshes)).any(axis=(1, 2))
            keys = {arkit_name(name) or "" for name, moves in zip(self.shapes.names, moving, strict=True) if moves}
            self.doubled |= {
                key for key in keys if key.startswith("eyeLook") and key.endswith(part.removesuffix("Eye"))
            }

    def solve(self) -> Steps[None]:
        yield Progress("Adjusting the take", 0)
        neutral = (self.options.neutral_frame - self.first) / self.rate if self.options.neutral_frame >= 0 else None
        self.take = adjusted(self.take, self.settings(CaptureSettings), neutral)
        face_to_world = facing(self.head, self.shapes) if self.axes else np.eye(3)
        self.turns = {part: bone_turns(self.take, part, axes @ face_to_world) for part, axes in self.axes.items()}

    def write(self, context: Context) -> Report:
        assert context.scene
        take, meshes, bones, doubled = self.take, character_meshes(context), self._bones(context), self.doubled
        if [obj.name for obj in meshes] != self.meshes:
            raise FacewrightError("The selection changed while Facewright worked: run it again")
        frames = self.first + take.times * self.rate
        turns: dict[Any, dict[str, Floats]] = {}
        for part, bone in bones.items():
            turns.setdefault(bone.id_data, {})[bone.name] = self.turns[part]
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
            raise FacewrightError(f'Cannot play {self.path.name}: the keys of "{meshes[0].name}" {cause}')
        report = performances.play(context.scene, self.path.stem, meshes, tracks, frames, turns)
        unmatched = [name for name in take.channels if name not in found and not name.startswith(tuple(bones))]
        warnings = listed("No key matches the columns", [name for name in unmatched if name not in ANGLES])
        warnings += listed("Drivers set these keys, so the take does not", sorted(found - played))
        warnings += listed("Left out, because the eye bones already turn what they would turn", sorted(doubled))
        return report | {
            "summary": f"{len(played - doubled)} expressions over {take.times[-1]:.1f} s, to frame {frames[-1]:.0f}",
            "warnings": [*take.warnings, *warnings, *report["warnings"]],
            "duration": float(take.times[-1]),
            "rows": len(take.times),
            "timecode_rate": take.timecode_rate,
            "unmatched": unmatched,
        }

    def _bones(self, context: Context) -> dict[str, PoseBone]:
        """By the part of the take that turns them."""
        options, armatures = self.options, character_armatures(context)
        named = {"Head": options.head_bone, "LeftEye": options.left_eye_bone, "RightEye": options.right_eye_bone}
        bones: dict[str, Any] = {}
        for part, name in named.items():
            if not name:
                continue
            bones[part] = next((obj.pose.bones[name] for obj in armatures if name in obj.pose.bones), None)
            if bones[part] is None:
                raise FacewrightError(f'The selected character has no bone "{name}"')
            if f"{part}Yaw" not in self.take.channels:
                raise FacewrightError(f'{self.path.name} has no column {other_side(part)}Yaw to turn "{name}" with')
        if len(set(bones.values())) < len(bones):
            raise FacewrightError("The head and each eye need a bone of their own")
        return bones
