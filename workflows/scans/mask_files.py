"""Import and export masks."""

import bpy
from bpy.types import Context, Object

from ...bridge.character import require_main_mesh
from ...bridge.files.pictures import save_png
from ...bridge.mesh import mask_sources
from ...bridge.mesh.masks import over_head, read_masks
from ...bridge.mesh.meshes import read_head
from ...bridge.records.scan_state import key_names, mask_name
from ...formats.files import all_or_nothing
from ...formats.mask_files import mask_path, write_mask
from ...settings.root import Report
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.steps import Progress, Steps
from ..reports import listed
from .head import HeadWorkflow, full_path
from .masks import MaskWorkflow

# An image may get this share of a mask's vertices wrong by this much before that is worth a warning.
_WRONG_SHARE, _WRONG_VALUE = 0.02, 0.25


class ImportMasks(MaskWorkflow):
    def read(self, context: Context) -> None:
        main = require_main_mesh(context)
        self.head, self.main = read_head([main]), main.name
        self.masks = over_head(self.head, main, self._from_source(main))

    def write(self, context: Context) -> Report:
        return self.write_new_masks("Imported", automatic=False)

    def _from_source(self, main: Object) -> dict[str, Floats]:
        options = self.options
        # The file browser fills in both the folder and the file.
        path = full_path(options.filepath or options.directory) if options.filepath or options.directory else None
        if sum(map(bool, (path, options.image, options.vertex_group, options.color_attribute))) != 1:
            raise FacewrightError("Choose one source: a folder, a file, an image, a vertex group or a color attribute")
        if path and (path.is_dir() or not options.filepath):
            return mask_sources.from_folder(main, path, key_names(main))
        if path:
            key = path.stem if path.stem in key_names(main) and not options.key else self.chosen_key(main)
            return {key: mask_sources.from_file(main, path)}
        key = self.chosen_key(main)
        if options.vertex_group:
            return {key: mask_sources.from_group(main, options.vertex_group)}
        if options.color_attribute:
            return {key: mask_sources.from_colours(main, options.color_attribute)}
        if options.image not in bpy.data.images:
            raise FacewrightError(f'There is no image "{options.image}"')
        return {key: mask_sources.from_image(main, bpy.data.images[options.image])}


class ExportMasks(HeadWorkflow):
    def read(self, context: Context) -> None:
        main, options = require_main_mesh(context), self.options
        if not options.directory:
            raise FacewrightError("Choose a folder")
        if not any(mask_name(key) in main.vertex_groups for key in key_names(main)):
            raise FacewrightError(f'"{main.name}" has no masks: Make Masks makes them')
        folder, suffix = full_path(options.directory), f".{options.file_format.lower()}"
        masks = read_masks(read_head([main]), key_names(main)).values
        self.files = {mask_path(folder, key, suffix): mask for key, mask in masks.items()}
        if not options.overwrite and (taken := next((path for path in self.files if path.exists()), None)):
            raise FacewrightError(f"{taken} exists: choose another folder, or turn on Overwrite")
        self.layout = mask_sources.uv_layout(main) if options.file_format == "PNG" else None

    def solve(self) -> Steps[None]:
        """The pictures are too large to hold, so each is saved as it is painted. They appear together at the end."""
        self.lossy: list[str] = []  # those that would not read back as they are
        layout, size = self.layout, self.options.size
        painter = layout.painter(size) if layout else None
        with all_or_nothing():
            for done, (path, mask) in enumerate(self.files.items(), 1):
                if layout and painter is not None:
                    picture = (painter @ mask).reshape(size, size)
                    save_png(path, picture[..., None].repeat(3, axis=2))
                    if (abs(layout.sampled(picture) - mask) > _WRONG_VALUE).sum() > _WRONG_SHARE * (mask > 0).sum():
                        self.lossy.append(path.name)
                else:
                    write_mask(path, mask)
                yield Progress("Writing the masks", done / len(self.files))

    def write(self, context: Context) -> Report:
        return {
            "summary": f"Wrote {len(self.files)} masks to {self.options.directory}",
            "files": list(map(str, self.files)),
            "warnings": listed("The UVs overlap or are too small for these images to hold their masks", self.lossy),
        }
