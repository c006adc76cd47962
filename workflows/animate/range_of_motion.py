"""Range of Motion: an action that plays every expression in turn."""

from bpy.types import Context

from ...bridge.animation import performances
from ...bridge.animation.actions import action_of
from ...bridge.character import character_meshes, distinct_keys
from ...bridge.keys.correctives import correctives_in
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.keys.sliders import range_of_motion
from ..workflow import Workflow


class MakeRangeOfMotion(Workflow):
    def write(self, context: Context) -> Report:
        assert context.scene
        owners = distinct_keys(character_meshes(context))
        acting, fixes = performances.expressions_of(list(owners.values())), correctives_in(list(owners.values()))
        sliders = {keys: [key.name for key in acting[obj] if key.name not in fixes] for keys, obj in owners.items()}
        free = {keys: names for keys, names in sliders.items() if names}
        if not free:
            raise FacewrightError("The selected meshes have no expression that is free to animate")
        every = dict.fromkeys(name for names in free.values() for name in names)
        tracks, peaks = range_of_motion(every, context.scene.frame_start, self.options.frames_each)
        own = {keys: {name: tracks[name] for name in names} for keys, names in free.items()}
        report = performances.play(context.scene, "Range of Motion", character_meshes(context), own)
        for keys, names in free.items():
            for name in names:
                action_of(keys).pose_markers.new(name).frame = peaks[name]
        return report | {
            "summary": f"{len(peaks)} expressions, {self.options.frames_each} frames each",
            "frames": peaks,
        }
