"""Split Key: cut one key into two that add up to it."""

import numpy as np
from bpy.types import Context, Object

from ...bridge.character import require_main_mesh
from ...bridge.keys.shape_keys import read_shapes, write_shapes
from ...bridge.mesh.mask_sources import from_group
from ...bridge.mesh.meshes import mesh_of, read_head
from ...bridge.records.key_record import untouched_keys
from ...bridge.records.scan_state import key_names, mask_name
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.head import Shapes
from ...solver.keys.names import in_between
from ...solver.steps import Steps
from .head import HeadWorkflow, head_meshes, read_upright_job

STEP = "split_key"
_ENDINGS = {"LEFT_RIGHT": ("Left", "Right"), "UPPER_LOWER": ("Upper", "Lower"), "MASK": ("Inside", "Outside")}


class SplitKey(HeadWorkflow):
    def read(self, context: Context) -> None:
        main, objects = require_main_mesh(context), head_meshes(context)
        self.head, self.main, key = read_head(objects), main.name, self.chosen_key(main)
        family = [other for other in key_names(main) if other == key or (in_between(other) or ("",))[0] == key]
        pieces = self._piece_names(objects, key, [other.removeprefix(key) for other in family])
        self.shapes = read_shapes(self.head, family)
        self.names = tuple(piece + other.removeprefix(key) for piece in pieces for other in self.shapes.names)
        self.whole = self.shapes.dense(key, len(self.head.vertices))
        if not self.whole.any():
            raise FacewrightError(f'The key "{key}" moves nothing')
        self.mask, group = np.full(len(self.whole), np.nan), self.options.vertex_group or mask_name(key)
        for obj, (_, span) in zip(objects, self.head.spans(), strict=True):
            if self.options.mode == "MASK" and (obj == main or group in obj.vertex_groups):
                self.mask[span] = from_group(obj, group)
        self.stand_up = read_upright_job(objects, main)

    def solve(self) -> Steps[None]:
        upright, shapes = (yield from self.stand_up), self.shapes
        if self.options.mode == "MASK":
            share = upright.whole_parts(self.mask)
        elif self.options.mode == "LEFT_RIGHT":
            share = upright.left_share(self.options.blend)
        else:
            share = upright.upper_share(self.whole, self.options.blend)
        first = shapes.deltas * share[shapes.rows, None].astype(np.float32)
        self.pieces = Shapes(self.names, shapes.rows, np.r_[first, shapes.deltas - first])

    def write(self, context: Context) -> Report:
        written = write_shapes(self.head, self.pieces, STEP, replace_edited=self.options.replace_edited, main=self.main)
        empty = [name for name, delta in zip(self.names, self.pieces.deltas, strict=True) if not delta.any()]
        warnings = written.warnings + [f'"{name}" moves nothing' for name in empty]
        return {"summary": f"Made {', '.join(written.keys)}", "keys": written.keys, "warnings": warnings}

    def _piece_names(self, objects: list[Object], key: str, suffixes: list[str]) -> list[str]:
        """Half of a pair would not add up, so a name that is taken stops everything."""
        given = self.options.first_name, self.options.second_name
        pieces = [name or key + ending for name, ending in zip(given, _ENDINGS[self.options.mode], strict=True)]
        if len({key, *pieces}) < 3:
            raise FacewrightError("The key and its two pieces need three different names")
        for obj in objects:
            ours = untouched_keys(mesh_of(obj))
            for name in (piece + suffix for piece in pieces for suffix in suffixes):
                if name in key_names(obj) and ours.get(name) != STEP and not self.options.replace_edited:
                    raise FacewrightError(f'"{obj.name}" already has a key "{name}": give the pieces other names')
        return pieces
