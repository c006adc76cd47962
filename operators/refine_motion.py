"""Set how far the eyes turn, and what the jaw turns about."""

from math import degrees, radians
from typing import Any

import bpy
from bpy.props import FloatProperty, FloatVectorProperty
from bpy.types import Context, Event

from ..solver.keys.names import driving_keys
from ..solver.steps import Steps, ready
from .rigged_face import RefineOperator, RiggedFace
from .runner import Report, Status

_ANGLE: dict[str, Any] = {"subtype": "ANGLE", "min": radians(2), "max": radians(60)}


class FACEWRIGHT_OT_set_gaze_range(RefineOperator):
    """Set how far the gaze keys turn the eyes; the lids follow in proportion"""

    bl_idname = "facewright.set_gaze_range"
    bl_label = "Set Gaze Range"

    up: FloatProperty(name="Up", description="Look this far up", default=radians(26), **_ANGLE)
    down: FloatProperty(name="Down", description="Look this far down", default=radians(35), **_ANGLE)
    sideways: FloatProperty(name="Sideways", description="Look this far in and out", default=radians(35), **_ANGLE)

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context
        return self.execute(context) if bpy.app.background else context.window_manager.invoke_props_dialog(self)

    def read(self, context: Context) -> Steps[Any]:
        from ..solver.edit.refine import GazeRange, with_gaze_range

        wanted = self.settings(GazeRange)

        def change(rigged: RiggedFace) -> Steps[None]:
            turned = with_gaze_range(rigged.known.anatomy.face, rigged.keys, wanted)
            looks = [name for name in turned if not driving_keys(name)]
            rigged.keys |= turned
            rigged.strengths |= dict.fromkeys(looks, 1.0)
            yield from rigged.rebuild(looks)
            up, down, sideways = map(degrees, (wanted.up, wanted.down, wanted.sideways))
            rigged.summary = f"The eyes turn {up:.0f}° up, {down:.0f}° down and {sideways:.0f}° sideways"

        return self.job(context, change)


class FACEWRIGHT_OT_find_jaw_pivot(RefineOperator):
    """Put the 3D cursor on the line that the jaw opens about"""

    bl_idname = "facewright.find_jaw_pivot"
    bl_label = "Cursor to Jaw Pivot"

    def read(self, context: Context) -> Steps[Any]:
        return self.job(context, lambda rigged: ready(None))

    def write(self, context: Context, result: Any) -> Report:
        import numpy as np

        from ..solver.arrays import transformed
        from ..solver.edit.refine import jaw_hinge

        anatomy = result[0].known.anatomy
        pivot = transformed(np.linalg.inv(anatomy.to_face), jaw_hinge(anatomy.face, result[0].keys)[0]).tolist()
        context.scene.cursor.location = pivot
        return {"summary": "The 3D cursor is on the jaw's pivot: move it in a side view", "pivot": pivot}


class FACEWRIGHT_OT_move_jaw_pivot(RefineOperator):
    """Open the jaw about the 3D cursor from now on, in every key that opens it"""

    bl_idname = "facewright.move_jaw_pivot"
    bl_label = "Jaw Pivot to Cursor"

    pivot: FloatVectorProperty(
        name="Pivot",
        description="Turn about this point in world space, not about the 3D cursor",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )

    def read(self, context: Context) -> Steps[Any]:
        import numpy as np

        from ..solver.arrays import transformed
        from ..solver.edit.refine import with_jaw_pivot

        if not self.properties.is_property_set("pivot"):
            self.pivot = context.scene.cursor.location
        pivot = np.array(self.pivot)

        def change(rigged: RiggedFace) -> Steps[None]:
            anatomy = rigged.known.anatomy
            moved = with_jaw_pivot(anatomy.face, rigged.keys, transformed(anatomy.to_face, pivot))
            rigged.keys |= moved
            yield from rigged.rebuild([name for name in moved if not driving_keys(name)])
            rigged.summary = "Moved the jaw's pivot"

        return self.job(context, change)


CLASSES = (FACEWRIGHT_OT_set_gaze_range, FACEWRIGHT_OT_find_jaw_pivot, FACEWRIGHT_OT_move_jaw_pivot)
