"""Make, paint and mirror the keys' masks."""

import json
from collections.abc import Sequence
from typing import Any

import bpy
from bpy.types import Context

from ...bridge.character import keys_of, require_main_mesh, sliders_of
from ...bridge.mesh.masks import read_masks, write_masks
from ...bridge.mesh.meshes import read_head
from ...bridge.records.scan_state import key_names, mask_name
from ...formats.name_lists import split_names
from ...settings.root import Report
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.head import Head
from ...solver.keys.names import PLAYED_OVER
from ...solver.keys.plan import slider_names
from ...solver.keys.spelling import partner
from ...solver.scans.masks import masks_of_keys
from ...solver.scans.recipe import find_key
from ...solver.scans.settings import MaskSettings
from ...solver.steps import Steps, ready
from ..heads import read_anatomy_job
from .head import HeadWorkflow, head_meshes, read_upright_job, starting_keys
from .state import put_sliders_back


class MaskWorkflow(HeadWorkflow):
    """Subclasses work out new `masks` over a `head`, whose sliders the object `main` holds."""

    head: Head
    main: str
    masks: dict[str, Floats]

    def write_new_masks(self, verb: str, automatic: bool) -> Report:
        present = read_masks(self.head, list(self.masks))
        kept = [] if self.options.replace_painted else sorted(present.painted & set(present.changed(self.masks)))
        if kept and len(kept) == len(self.masks) and not automatic:
            raise FacewrightError(f"The mask of {', '.join(kept)} is painted: turn on Replace Painted Masks")
        masks = {key: mask for key, mask in self.masks.items() if key not in kept}
        write_masks(self.head, masks, self.main, automatic)
        return {
            "summary": f"{verb} {len(masks)} mask{'s' * (len(masks) != 1)}",
            "masks": list(masks),
            "kept": kept,
            "warnings": [f"Kept the painted masks of {', '.join(kept)}"] if kept else [],
        }


class MakeMasks(MaskWorkflow):
    def read(self, context: Context) -> None:
        names = key_names(require_main_mesh(context))
        keys = [find_key(name, names, "Keys") for name in split_names(self.options.single_keys)] or slider_names(names)
        self.read_keys(context, keys, self.options)

    def read_keys(self, context: Context, keys: Sequence[str], edges: Any) -> None:
        """`edges` has the properties of MaskOptions."""
        main, objects = require_main_mesh(context), head_meshes(context)
        self.head, self.main, self.know_head = read_head(objects), main.name, read_anatomy_job(objects)
        self.keys, self.edges = keys, MaskSettings(edges.soft_edge, edges.centre_blend)
        # A half's mask depends on its partner.
        names = {*keys, *(partner(key, key_names(main)) for key in keys)}
        self.start_keys = starting_keys(self.head, names, names)

    def solve(self) -> Steps[None]:
        masks = masks_of_keys((yield from self.know_head).anatomy, self.start_keys, self.edges)
        self.masks = {key: masks[key] for key in self.keys}

    def write(self, context: Context) -> Report:
        return self.write_new_masks("Made", automatic=True)


class PaintMask(MakeMasks):
    def read(self, context: Context) -> None:
        main = require_main_mesh(context)
        self.options.key = self.chosen_key(main)
        if not main.visible_get() or not main.data.is_editable:
            raise FacewrightError(f'"{main.name}" is hidden or linked, so it cannot be painted')
        self.main, self.has_mask = main.name, mask_name(self.options.key) in main.vertex_groups
        if not self.has_mask:
            self.read_keys(context, [self.options.key], context.scene.facewright.scans)

    def solve(self) -> Steps[None]:
        return ready(None) if self.has_mask else super().solve()

    def write(self, context: Context) -> Report:
        if not self.has_mask:
            write_masks(self.head, self.masks, self.main, automatic=True)
        main, settings = context.scene.objects[self.main], context.scene.facewright.scans
        put_sliders_back(context)
        sliders = sliders_of(keys_of(main))
        settings.before_painting = json.dumps([main.name, {key.name: key.value for key in sliders}])
        for key in sliders:
            key.value = key.name in (self.options.key, PLAYED_OVER.get(self.options.key))
        main.active_shape_key_index = keys_of(main).key_blocks.find(self.options.key)
        main.vertex_groups.active_index = main.vertex_groups[mask_name(self.options.key)].index
        main.select_set(True)
        context.view_layer.objects.active = main
        with context.temp_override(active_object=main, object=main):
            bpy.ops.object.mode_set(mode="WEIGHT_PAINT")
        return {"summary": f"Painting the mask of {self.options.key}"}


class MirrorMask(MaskWorkflow):
    def read(self, context: Context) -> None:
        main, objects = require_main_mesh(context), head_meshes(context)
        self.head, self.main, key = read_head(objects), main.name, self.chosen_key(main)
        masks, self.other = read_masks(self.head, [key]).values, partner(key, key_names(main))
        if key not in masks:
            raise FacewrightError(f'The key "{key}" has no mask: make or paint one first')
        if self.other not in key_names(main):
            raise FacewrightError(f'There is no key "{self.other}" to mirror the mask to')
        self.mask, self.keep = masks[key], 0 if self.other != key else 1 if self.options.keep == "LEFT" else -1
        # To make a mask symmetric is to ask for its other half to be replaced.
        self.options.replace_painted |= self.other == key
        self.stand_up = read_upright_job(objects, main)

    def solve(self) -> Steps[None]:
        self.masks = {self.other: (yield from self.stand_up).mirrored(self.mask, self.keep)}

    def write(self, context: Context) -> Report:
        return self.write_new_masks("Mirrored", automatic=False)
