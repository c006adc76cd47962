"""Make, paint and mirror the keys' masks."""

import json
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context

from ..bridge.character import keys_of, sliders_of
from ..bridge.records.scan_state import head_mesh, key_names, mask_name
from ..formats.name_lists import split_names
from ..settings.scans import MaskOptions, ReplaceOption
from ..solver.errors import FacewrightError
from ..solver.keys.names import PLAYED_OVER
from ..solver.keys.spelling import partner
from ..solver.steps import Steps, ready
from .head_anatomy import read_anatomy_job
from .runner import Report, Status
from .scan_operator import HeadOperator, KeyOperator, head_meshes, read_upright_job, starting_keys

if TYPE_CHECKING:
    from ..solver.arrays import Floats
    from ..solver.head import Head
    from ..solver.scans.settings import MaskSettings


class NewMasks(NamedTuple):
    head: "Head"
    main: str
    masks: dict[str, "Floats"]


class ReplacesPainted(ReplaceOption):
    def write_new_masks(self, new: NewMasks, verb: str, automatic: bool) -> Report:
        from ..bridge.mesh.masks import read_masks, write_masks

        present = read_masks(new.head, list(new.masks))
        changed = present.changed(new.masks)
        kept = [] if self.replace_painted else sorted(present.painted & set(changed))
        if kept and len(kept) == len(new.masks) and not automatic:
            raise FacewrightError(f"The mask of {', '.join(kept)} is painted: turn on Replace Painted Masks")
        masks = {key: mask for key, mask in new.masks.items() if key not in kept}
        write_masks(new.head, masks, new.main, automatic)
        return {
            "summary": f"{verb} {len(masks)} mask{'s' * (len(masks) != 1)}",
            "masks": list(masks),
            "kept": kept,
            "warnings": [f"Kept the painted masks of {', '.join(kept)}"] if kept else [],
        }


class FACEWRIGHT_OT_make_masks(MaskOptions, ReplacesPainted, HeadOperator):
    """Give each key a mask: the region that it moves, with a soft edge"""

    bl_idname = "facewright.make_masks"
    bl_label = "Make Masks"

    single_keys: StringProperty(
        name="Keys", description="Make only these keys' masks, given with commas between", options={"SKIP_SAVE"}
    )

    def read(self, context: Context) -> Steps[NewMasks]:
        from ..solver.keys.plan import slider_names
        from ..solver.scans.recipe import find_key
        from ..solver.scans.settings import MaskSettings

        names = key_names(head_mesh(context))
        keys = [find_key(name, names, "Keys") for name in split_names(self.single_keys)] or slider_names(names)
        return _read_masks_job(context, keys, MaskSettings(self.soft_edge, self.centre_blend))

    def write(self, context: Context, result: NewMasks) -> Report:
        return self.write_new_masks(result, "Made", automatic=True)


class FACEWRIGHT_OT_paint_mask(KeyOperator):
    """Open the key's mask in Weight Paint, with that key shown"""

    bl_idname = "facewright.paint_mask"
    bl_label = "Paint Mask"

    def read(self, context: Context) -> Steps[NewMasks | None]:
        from ..solver.scans.settings import MaskSettings

        main, settings = head_mesh(context), context.scene.facewright.scans
        self.key = self.chosen_key(context)
        if not main.visible_get() or not main.data.is_editable:
            raise FacewrightError(f'"{main.name}" is hidden or linked, so it cannot be painted')
        if mask_name(self.key) in main.vertex_groups:
            return ready(None)
        return _read_masks_job(context, [self.key], MaskSettings(settings.soft_edge, settings.centre_blend))

    def write(self, context: Context, result: NewMasks | None) -> Report:
        from ..bridge.mesh.masks import write_masks

        if result:
            write_masks(result.head, result.masks, result.main, automatic=True)
        main, settings = (
            context.scene.objects[result.main] if result else head_mesh(context),
            context.scene.facewright.scans,
        )
        _put_sliders_back(context)
        sliders = sliders_of(keys_of(main))
        settings.before_painting = json.dumps([main.name, {key.name: key.value for key in sliders}])
        for key in sliders:
            key.value = key.name in (self.key, PLAYED_OVER.get(self.key))
        main.active_shape_key_index = keys_of(main).key_blocks.find(self.key)
        main.vertex_groups.active_index = main.vertex_groups[mask_name(self.key)].index
        main.select_set(True)
        context.view_layer.objects.active = main
        with context.temp_override(active_object=main, object=main):
            bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
        return {"summary": f"Painting the mask of {self.key}"}


class FACEWRIGHT_OT_finish_painting(bpy.types.Operator):
    """Leave Weight Paint, and put the sliders back as they were"""

    bl_idname = "facewright.finish_painting"
    bl_label = "Finish Painting"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Context | None) -> bool:
        return bool(context and context.scene.facewright.scans.before_painting)

    def execute(self, context: Context | None) -> Status:
        assert context
        _put_sliders_back(context)
        if context.mode == "PAINT_WEIGHT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return {"FINISHED"}


class FACEWRIGHT_OT_mirror_mask(ReplacesPainted, KeyOperator):
    """Mirror the key's mask to its partner on the other side, or make a central key's mask symmetric"""

    bl_idname = "facewright.mirror_mask"
    bl_label = "Mirror Mask"

    keep: EnumProperty(
        name="Keep",
        description="Choose the half that a central key's mask keeps",
        items=(("LEFT", "Left", "Copy the character's left to the right"), ("RIGHT", "Right", "Copy right to left")),
    )

    def read(self, context: Context) -> Steps[NewMasks]:
        from ..bridge.mesh.masks import read_masks
        from ..bridge.mesh.meshes import read_head

        main, objects, key = head_mesh(context), head_meshes(context), self.chosen_key(context)
        head, name, other = read_head(objects), main.name, partner(key, key_names(main))
        mask = read_masks(head, [key]).values.get(key)
        if mask is None:
            raise FacewrightError(f'The key "{key}" has no mask: make or paint one first')
        if other not in key_names(main):
            raise FacewrightError(f'There is no key "{other}" to mirror the mask to')
        keep = 0 if other != key else 1 if self.keep == "LEFT" else -1
        # To make a mask symmetric is to ask for its other half to be replaced.
        self.replace_painted |= other == key
        stand_up = read_upright_job(objects, main)

        def job() -> Steps[NewMasks]:
            return NewMasks(head, name, {other: (yield from stand_up).mirrored(mask, keep)})

        return job()

    def write(self, context: Context, result: NewMasks) -> Report:
        return self.write_new_masks(result, "Mirrored", automatic=False)


def _read_masks_job(context: Context, keys: Collection[str], settings: "MaskSettings") -> Steps[NewMasks]:
    from ..bridge.mesh.meshes import read_head
    from ..solver.scans.masks import masks_of_keys

    main, objects = head_mesh(context), head_meshes(context)
    head, name, know_head = read_head(objects), main.name, read_anatomy_job(objects)
    # A half's mask depends on its partner.
    names = {*keys, *(partner(key, key_names(main)) for key in keys)}
    start = starting_keys(head, names, names)

    def job() -> Steps[NewMasks]:
        masks = masks_of_keys((yield from know_head).anatomy, start, settings)
        return NewMasks(head, name, {key: masks[key] for key in keys})

    return job()


def _put_sliders_back(context: Context) -> None:
    settings = context.scene.facewright.scans
    name, values = json.loads(settings.before_painting or '["", {}]')
    obj = context.scene.objects.get(name)
    for key in keys_of(obj).key_blocks if obj and keys_of(obj) else ():
        if key.name in values:
            key.value = values[key.name]
    settings.before_painting = ""


CLASSES = (FACEWRIGHT_OT_make_masks, FACEWRIGHT_OT_paint_mask, FACEWRIGHT_OT_finish_painting, FACEWRIGHT_OT_mirror_mask)
