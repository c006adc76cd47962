"""Import and export masks."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..bridge.records.scan_state import head_mesh, key_names, mask_name
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready
from .masks import NewMasks, ReplacesPainted
from .runner import FileJobOperator, Report
from .scan_operator import HeadOperator, KeyOperator, full_path

if TYPE_CHECKING:
    from ..solver.arrays import Floats

_ONCE: Any = {"SKIP_SAVE"}
# An image may get this share of a mask's vertices wrong by this much before that is worth a warning.
_WRONG_SHARE, _WRONG_VALUE = 0.02, 0.25


class FACEWRIGHT_OT_import_masks(ReplacesPainted, FileJobOperator, KeyOperator):
    """Read masks from a folder of KEY.png or KEY.npy files, or one key's mask from a file, image, group or colour"""

    bl_idname = "facewright.import_masks"
    bl_label = "Import Masks"

    directory: StringProperty(
        name="Folder", description="Read every KEY.png and KEY.npy in this folder", subtype="DIR_PATH", options=_ONCE
    )
    filepath: StringProperty(
        name="File", description="Read the key's mask from this image or .npy file", subtype="FILE_PATH", options=_ONCE
    )
    image: StringProperty(name="Image", description="Read the key's mask from this open image", options=_ONCE)
    vertex_group: StringProperty(name="Vertex Group", description="Copy the key's mask from this group", options=_ONCE)
    color_attribute: StringProperty(
        name="Color Attribute", description="Read the key's mask from this attribute's brightness", options=_ONCE
    )

    def draw(self, context: Context | None) -> None:
        self.layout.label(text="Choose no file to read the folder")
        self.layout.prop(self, "replace_painted")

    def read(self, context: Context) -> Steps[NewMasks]:
        from ..bridge.mesh.masks import over_head
        from ..bridge.mesh.meshes import read_head

        main = head_mesh(context)
        head = read_head([main])
        return ready(NewMasks(head, main.name, over_head(head, main, self._masks(context, main))))

    def write(self, context: Context, result: NewMasks) -> Report:
        return self.write_new_masks(result, "Imported", automatic=False)

    def _masks(self, context: Context, main: Object) -> dict[str, "Floats"]:
        from ..bridge.mesh import mask_sources

        # The file browser fills in both the folder and the file.
        path = full_path(self.filepath or self.directory) if self.filepath or self.directory else None
        if sum(map(bool, (path, self.image, self.vertex_group, self.color_attribute))) != 1:
            raise FacewrightError("Choose one source: a folder, a file, an image, a vertex group or a color attribute")
        if path and (path.is_dir() or not self.filepath):
            return mask_sources.from_folder(main, path, key_names(main))
        if path:
            key = path.stem if path.stem in key_names(main) and not self.key else self.chosen_key(context)
            return {key: mask_sources.from_file(main, path)}
        key = self.chosen_key(context)
        if self.vertex_group:
            return {key: mask_sources.from_group(main, self.vertex_group)}
        if self.color_attribute:
            return {key: mask_sources.from_colours(main, self.color_attribute)}
        if self.image not in bpy.data.images:
            raise FacewrightError(f'There is no image "{self.image}"')
        return {key: mask_sources.from_image(main, bpy.data.images[self.image])}


class FACEWRIGHT_OT_export_masks(FileJobOperator, HeadOperator):
    """Save the head's masks in a folder, one file for each key"""

    bl_idname = "facewright.export_masks"
    bl_label = "Export Masks"
    bl_options: Any = {"REGISTER"}

    directory: StringProperty(name="Folder", description="Write the files in this folder", subtype="DIR_PATH")
    file_format: EnumProperty(
        name="Format",
        description="Choose the kind of file",
        items=(("NPY", "NumPy", "Write the exact value of each vertex"), ("PNG", "PNG", "Paint images over the UVs")),
    )
    size: IntProperty(name="Size", description="Make images this many pixels wide", default=1024, min=16, max=4096)
    overwrite: BoolProperty(name="Overwrite", description="Replace files of the same names", options=_ONCE)

    def read(self, context: Context) -> Steps[dict[Path, "Floats"]]:
        from ..bridge.mesh.masks import read_masks
        from ..bridge.mesh.meshes import read_head
        from ..formats.mask_files import mask_path

        main = head_mesh(context)
        if not self.directory:
            raise FacewrightError("Choose a folder")
        if not any(mask_name(key) in main.vertex_groups for key in key_names(main)):
            raise FacewrightError(f'"{main.name}" has no masks: Make Masks makes them')
        folder, suffix = full_path(self.directory), f".{self.file_format.lower()}"
        masks = read_masks(read_head([main]), key_names(main)).values
        files = {mask_path(folder, key, suffix): mask for key, mask in masks.items()}
        if not self.overwrite and (taken := next((path for path in files if path.exists()), None)):
            raise FacewrightError(f"{taken} exists: choose another folder, or turn on Overwrite")
        return ready(files)

    def write(self, context: Context, result: dict[Path, "Floats"]) -> Report:
        from ..formats.files import all_or_nothing
        from ..formats.mask_files import write_mask

        with all_or_nothing():
            lossy = self._write_images(context, result) if self.file_format == "PNG" else []
            for path, mask in result.items() if self.file_format == "NPY" else ():
                write_mask(path, mask)
        warning = f"The UVs overlap or are too small for these images to hold their masks: {', '.join(lossy)}"
        return {
            "summary": f"Wrote {len(result)} masks to {self.directory}",
            "files": list(map(str, result)),
            "warnings": [warning] if lossy else [],
        }

    def _write_images(self, context: Context, files: dict[Path, "Floats"]) -> list[str]:
        """Returns the names of those that would not read back as they are."""
        from ..bridge.files.pictures import save_png
        from ..bridge.mesh.mask_sources import uv_layout

        layout, lossy = uv_layout(head_mesh(context)), []
        painter = layout.painter(self.size)
        for path, mask in files.items():
            picture = (painter @ mask).reshape(self.size, self.size)
            save_png(path, picture[..., None].repeat(3, axis=2))
            if (abs(layout.sampled(picture) - mask) > _WRONG_VALUE).sum() > _WRONG_SHARE * (mask > 0).sum():
                lossy.append(path.name)
        return lossy


CLASSES = (FACEWRIGHT_OT_import_masks, FACEWRIGHT_OT_export_masks)
