"""Split Key: cut one key into two that add up to it."""

from typing import TYPE_CHECKING

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..bridge.records.scan_state import head_mesh, key_names, mask_name
from ..solver.errors import FacewrightError
from ..solver.keys.names import in_between
from ..solver.steps import Steps
from .runner import Report
from .scan_operator import KeyOperator, head_meshes, read_upright_job

if TYPE_CHECKING:
    from ..solver.head import Head, Shapes

STEP = "split_key"
_ENDINGS = {"LEFT_RIGHT": ("Left", "Right"), "UPPER_LOWER": ("Upper", "Lower"), "MASK": ("Inside", "Outside")}


class FACEWRIGHT_OT_split_key(KeyOperator):
    """Cut a key into two new keys that add up to it"""

    bl_idname = "facewright.split_key"
    bl_label = "Split Key"

    mode: EnumProperty(
        name="Cut",
        description="Choose how to cut the key",
        items=(
            ("LEFT_RIGHT", "Left and Right", "Cut along the centre line"),
            ("UPPER_LOWER", "Upper and Lower", "Cut through the middle of the motion, or between the lips or lids"),
            ("MASK", "By Mask", "Cut into what lies inside and outside a mask"),
        ),
    )
    blend: FloatProperty(
        name="Blend",
        description="Hand over from one piece to the other across this many millimetres of a life-size face",
        default=20,
        min=0,
        max=120,
    )
    vertex_group: StringProperty(
        name="Mask", description="Cut by this vertex group; if empty, by the key's own mask", options={"SKIP_SAVE"}
    )
    first_name: StringProperty(
        name="First Name", description="Call the left, upper or inside piece this", options={"SKIP_SAVE"}
    )
    second_name: StringProperty(
        name="Second Name", description="Call the right, lower or outside piece this", options={"SKIP_SAVE"}
    )
    replace_edited: BoolProperty(name="Replace Other Keys", description="Also replace other keys of the pieces' names")

    def read(self, context: Context) -> Steps[tuple["Head", "Shapes", str]]:
        import numpy as np

        from ..bridge.keys.shape_keys import read_shapes
        from ..bridge.mesh.mask_sources import from_group
        from ..bridge.mesh.meshes import read_head
        from ..solver.head import Shapes

        main, objects, key = head_mesh(context), head_meshes(context), self.chosen_key(context)
        head, name, mode, blend = read_head(objects), main.name, self.mode, self.blend
        family = [other for other in key_names(main) if other == key or (in_between(other) or ("",))[0] == key]
        pieces = self._piece_names(context, key, [other.removeprefix(key) for other in family])
        shapes, count = read_shapes(head, family), len(head.vertices)
        if not shapes.dense(key, count).any():
            raise FacewrightError(f'The key "{key}" moves nothing')
        mask = np.full(count, np.nan)
        group = self.vertex_group or mask_name(key)
        for obj, (_, span) in zip(objects, head.spans(), strict=True):
            if mode == "MASK" and (obj == main or group in obj.vertex_groups):
                mask[span] = from_group(obj, group)
        stand_up = read_upright_job(objects, main)

        def job() -> Steps[tuple["Head", "Shapes", str]]:
            upright = yield from stand_up
            if mode == "MASK":
                share = upright.whole_parts(mask)
            else:
                share = (
                    upright.left_share(blend)
                    if mode == "LEFT_RIGHT"
                    else upright.upper_share(shapes.dense(key, count), blend)
                )
            first = shapes.deltas * share[shapes.rows, None].astype(np.float32)
            names = tuple(piece + other.removeprefix(key) for piece in pieces for other in shapes.names)
            return head, Shapes(names, shapes.rows, np.r_[first, shapes.deltas - first]), name

        return job()

    def write(self, context: Context, result: tuple["Head", "Shapes", str]) -> Report:
        from ..bridge.keys.shape_keys import write_shapes

        head, shapes, main = result
        written = write_shapes(head, shapes, STEP, replace_edited=self.replace_edited, main=main)
        empty = [
            f'"{name}" moves nothing'
            for name, delta in zip(shapes.names, shapes.deltas, strict=True)
            if not delta.any()
        ]
        return {
            "summary": f"Made {', '.join(written.keys)}",
            "keys": written.keys,
            "warnings": written.warnings + empty,
        }

    def _piece_names(self, context: Context, key: str, suffixes: list[str]) -> list[str]:
        """Half of a pair would not add up, so a name that is taken stops everything."""
        from ..bridge.mesh.meshes import mesh_of
        from ..bridge.records.key_record import untouched_keys

        pieces = [
            name or key + ending
            for name, ending in zip((self.first_name, self.second_name), _ENDINGS[self.mode], strict=True)
        ]
        if len({key, *pieces}) < 3:
            raise FacewrightError("The key and its two pieces need three different names")
        for obj in head_meshes(context):
            ours = untouched_keys(mesh_of(obj))
            for name in (piece + suffix for piece in pieces for suffix in suffixes):
                if name in key_names(obj) and ours.get(name) != STEP and not self.replace_edited:
                    raise FacewrightError(f'"{obj.name}" already has a key "{name}": give the pieces other names')
        return pieces


CLASSES = (FACEWRIGHT_OT_split_key,)
