"""Set how far the eyes turn, and what the jaw turns about."""

from math import degrees

import numpy as np
from bpy.types import Context

from ...settings.root import Report
from ...solver.anatomy.face import Face
from ...solver.arrays import transformed
from ...solver.edit.refine import GazeRange, jaw_hinge, with_gaze_range, with_jaw_pivot
from ...solver.keys.names import driving_keys
from ...solver.steps import Steps, ready
from .rigged_face import RiggedFace


class SetGazeRange(RiggedFace):
    def change(self, face: Face) -> Steps[str]:
        wanted = self.settings(GazeRange)
        turned = with_gaze_range(self.solver, self.keys, wanted)
        looks = [name for name in turned if not driving_keys(name)]
        self.keys |= turned
        self.strengths |= dict.fromkeys(looks, 1.0)
        yield from self.rebuild(looks)
        up, down, sideways = map(degrees, (wanted.up, wanted.down, wanted.sideways))
        return f"The eyes turn {up:.0f}° up, {down:.0f}° down and {sideways:.0f}° sideways"


class FindJawPivot(RiggedFace):
    def change(self, face: Face) -> Steps[str]:
        self.pivot = transformed(np.linalg.inv(self.known.anatomy.to_face), jaw_hinge(face, self.keys)[0]).tolist()
        return ready("The 3D cursor is on the jaw's pivot: move it in a side view")

    def write(self, context: Context) -> Report:
        context.scene.cursor.location = self.pivot
        return {"summary": self.summary, "pivot": self.pivot}


class MoveJawPivot(RiggedFace):
    def read(self, context: Context) -> None:
        if not self.options.is_property_set("pivot"):
            self.options.pivot = context.scene.cursor.location
        super().read(context)

    def change(self, face: Face) -> Steps[str]:
        moved = with_jaw_pivot(face, self.keys, transformed(self.known.anatomy.to_face, np.array(self.options.pivot)))
        self.keys |= moved
        yield from self.rebuild([name for name in moved if not driving_keys(name)])
        return "Moved the jaw's pivot"
